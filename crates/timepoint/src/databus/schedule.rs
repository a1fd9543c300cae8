//! The schedule resources: the timetable's own files, row by row and read-only.

use std::sync::Arc;

use serde_json::{Value, json};
use timepoint_timetable::gtfs::Sheet;
use tokio::task::block_in_place;

use super::escaped;
use super::lists::{self, Page};
use crate::http::{self, Call, Failure, Reply, Route};

struct Resource {
    name: &'static str,
    file: &'static str,
    /// The first tells the header from other rows.
    filters: &'static str,
    /// These and the filters are in every object, as null if the file lacks them.
    columns: &'static str,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Rows,
    Points,
    Lines,
}

const STOP_COLUMNS: &str = "stop_code stop_name stop_desc stop_lat stop_lon zone_id stop_url location_type parent_station wheelchair_boarding platform_code";

#[rustfmt::skip]
static RESOURCES: [Resource; 12] = [
    rows("agency", "agency.txt", "agency_name agency_id", "agency_url agency_timezone agency_lang agency_phone agency_email"),
    rows("stops", "stops.txt", "stop_id stop_code stop_name stop_lat stop_lon stop_url", STOP_COLUMNS),
    Resource { form: Form::Points, ..rows("geo-stops", "stops.txt", "stop_id location_type zone_id parent_station wheelchair_boarding", STOP_COLUMNS) },
    rows("routes", "routes.txt", "route_id route_type", "agency_id route_short_name route_long_name route_desc route_url route_color route_text_color"),
    rows("trips", "trips.txt", "trip_id route_id service_id shape_id direction_id", "trip_headsign trip_short_name block_id wheelchair_accessible bikes_allowed"),
    rows("shapes", "shapes.txt", "shape_id", "shape_dist_traveled"),
    Resource { form: Form::Lines, ..rows("geo-shapes", "shapes.txt", "shape_id", "") },
    rows("calendars", "calendar.txt", "service_id", ""),
    rows("calendar-dates", "calendar_dates.txt", "service_id", ""),
    rows("fare-attributes", "fare_attributes.txt", "fare_id", "transfers agency_id transfer_duration"),
    rows("fare-rules", "fare_rules.txt", "fare_id route_id origin_id destination_id", "contains_id"),
    rows("feed-info", "feed_info.txt", "feed_publisher_name", "feed_start_date feed_end_date feed_version"),
];

const fn rows(
    name: &'static str,
    file: &'static str,
    filters: &'static str,
    columns: &'static str,
) -> Resource {
    Resource { name, file, filters, columns, form: Form::Rows }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    RESOURCES.iter().map(|resource| resource.name)
}

pub fn routes() -> impl Iterator<Item = Route> {
    let routes = RESOURCES.iter().flat_map(|resource| {
        let Resource { name, file, filters, form, .. } = resource;
        let all = Route::new(&format!("GET /api/{name}/"), format!("List {file}"), |call| {
            list(call, resource)
        });
        let one = Route::new(
            &format!("GET /api/{name}/{{id}}/"),
            format!("A row of {file}, counting from 1"),
            |call| read(call, resource),
        );
        [
            Some(all.query(filters.split(' ')).query(lists::PAGING)),
            (*form != Form::Lines).then_some(one),
        ]
    });
    routes.flatten().map(Route::for_riders)
}

async fn list(call: Call, resource: &'static Resource) -> Reply {
    let (table, page) = (Table::open(&call, resource).await?, Page::of(&call)?);
    // The first search of a column sorts it.
    let rows = block_in_place(|| table.matching(&call));
    match resource.form {
        Form::Rows => lists::array(&page.take(rows), |&row| table.object(row)),
        Form::Points => lists::feature_collection(&page.take(rows), |&row| table.object(row)),
        Form::Lines => block_in_place(|| table.lines(rows, page)),
    }
}

async fn read(call: Call, resource: &'static Resource) -> Reply {
    let table = Table::open(&call, resource).await?;
    let number = call
        .parameter
        .parse::<usize>()
        .ok()
        .filter(|number| (1..=table.sheet.row_count()).contains(number));
    http::json(table.object(number.ok_or_else(Failure::not_found)? - 1))
}

struct Table {
    resource: &'static Resource,
    sheet: Arc<Sheet>,
    url: String,
    feed: String,
}

impl Table {
    async fn open(call: &Call, resource: &'static Resource) -> Result<Self, Failure> {
        let (version, key) =
            (call.live()?.version(), resource.filters.split(' ').next().unwrap_or_default());
        let sheet = version.sheet(resource.file, key).await.map_err(Failure::internal)?;
        Ok(Self {
            resource,
            sheet,
            url: format!("{}/api/{}/", call.origin(), resource.name),
            feed: version.id.clone(),
        })
    }

    fn matching(&self, call: &Call) -> Vec<usize> {
        let wanted: Vec<_> = self
            .resource
            .filters
            .split(' ')
            .filter_map(|column| Some((column, call.text(column)?)))
            .collect();
        let mut rows = match wanted.iter().find(|(column, _)| !is_number(column)) {
            Some((column, text)) => self.sheet.find(column, text),
            None => (0..self.sheet.row_count()).collect(),
        };
        for (column, text) in wanted {
            let wanted = typed(column, Some(text));
            rows.retain(|&row| self.value(row, column) == wanted);
        }
        rows
    }

    fn value(&self, row: usize, column: &str) -> Value {
        typed(column, self.sheet.cell(row, column))
    }

    fn object(&self, row: usize) -> Value {
        let Resource { filters, columns, form, .. } = self.resource;
        let mut object = json!({});
        let own = self.sheet.header().iter().map(String::as_str).filter(|title| !title.is_empty());
        for column in filters.split(' ').chain(columns.split_whitespace()).chain(own) {
            object[column] = self.value(row, column);
        }
        object["url"] = format!("{}{}/", self.url, row + 1).into();
        object["feed"] = self.feed.as_str().into();
        if *form == Form::Rows {
            return object;
        }
        let point = self
            .coordinates(row, "stop_lon", "stop_lat")
            .map(|it| json!({"type": "Point", "coordinates": it}));
        json!({"type": "Feature", "geometry": point, "properties": object})
    }

    fn lines(&self, mut rows: Vec<usize>, page: Page) -> Reply {
        let shape_id = |row: usize| self.sheet.cell(row, "shape_id").unwrap_or_default();
        rows.sort_by_cached_key(|&row| {
            (shape_id(row), self.value(row, "shape_pt_sequence").as_i64())
        });
        lists::feature_collection(
            &page.take(rows.chunk_by(|&a, &b| shape_id(a) == shape_id(b))),
            |points| {
                let line: Vec<_> = points
                    .iter()
                    .filter_map(|&row| self.coordinates(row, "shape_pt_lon", "shape_pt_lat"))
                    .collect();
                let id = shape_id(points[0]);
                json!({
                    "type": "Feature",
                    "geometry": {"type": "LineString", "coordinates": line},
                    "properties": {"url": format!("{}?shape_id={}", self.url, escaped(id)), "feed": self.feed, "shape_id": id},
                })
            },
        )
    }

    fn coordinates(&self, row: usize, longitude: &str, latitude: &str) -> Option<[f64; 2]> {
        Some([self.value(row, longitude).as_f64()?, self.value(row, latitude).as_f64()?])
    }
}

const DAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

fn is_number(column: &str) -> bool {
    let endings = [
        "_lat",
        "_lon",
        "_type",
        "_sequence",
        "_order",
        "_traveled",
        "_boarding",
        "_accessible",
        "_allowed",
        "_duration",
    ];
    let is_code =
        endings.iter().any(|ending| column.ends_with(ending)) && column != "currency_type";
    is_code || ["direction_id", "price", "payment_method", "transfers"].contains(&column)
}

/// A cell as JSON. One that is not what its column should hold stays text.
fn typed(column: &str, cell: Option<&str>) -> Value {
    let Some(text) = cell else {
        return if matches!(column, "location_type" | "wheelchair_boarding") {
            0.into()
        } else {
            Value::Null
        };
    };
    let value = if is_number(column) {
        let number =
            text.replacen(',', ".", 1).parse::<f64>().ok().filter(|number| number.is_finite());
        number
            .map(|number| if number.fract() == 0.0 { json!(number as i64) } else { json!(number) })
    } else if DAYS.contains(&column) {
        crate::fields::yes_or_no(text).map(Value::from)
    } else if column == "date" || column.ends_with("_date") {
        text.parse::<jiff::civil::Date>().ok().map(|date| date.to_string().into())
    } else {
        None
    };
    value.unwrap_or_else(|| text.into())
}
