//! `/v2/gtfs/*`: the timetable itself. Where Golemio's schema allows no null, a missing text is empty.

mod stops;
mod trips;

pub use stops::{stop, stops};
use timepoint_timetable::{Route, Service, ServiceDate, ShapeIdx, Timetable};
pub use trips::{stop_times, trip, trips};

use super::json::{self, Encode, km, list, object};
use super::params::Params;
use super::{ApiError, Reply, Request, Scene};

const ROWS_LIMIT: usize = 10_000;

fn page<T>(
    params: &Params<'_>,
    rows: impl IntoIterator<Item = T>,
) -> Result<impl Iterator<Item = T>, ApiError> {
    let (offset, limit) = params.page(ROWS_LIMIT, ROWS_LIMIT)?;
    Ok(rows.into_iter().skip(offset).take(limit))
}

fn date(params: &Params<'_>) -> Result<Option<ServiceDate>, ApiError> {
    params.parse("date", "a date such as 2024-01-31")
}

pub fn services(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let params = Params::new(request.query);
    let date = date(&params)?;
    let running = scene
        .timetable()
        .services
        .named()
        .filter(|(_, it)| date.is_none_or(|date| it.runs_on(date)));
    json::reply(&list(page(&params, running)?, |(id, it)| service_object(id, it)))
}

/// A service of single dates runs on no weekday, between its first and its last.
fn service_object<'a>(id: &'a str, service: &Service) -> impl Encode + use<'a> {
    let [monday, tuesday, wednesday, thursday, friday, saturday, sunday] =
        service.weekly.as_ref().map(|week| week.from_monday.map(u8::from)).unwrap_or_default();
    let dates = service.weekly.as_ref().map(|week| week.dates.clone()).or_else(|| service.days());
    let (start, end) =
        dates.map(|dates| (dates.start().to_string(), dates.end().to_string())).unwrap_or_default();
    object! {
        service_id: id, start_date: start, end_date: end,
        monday: monday, tuesday: tuesday, wednesday: wednesday, thursday: thursday, friday: friday,
        saturday: saturday, sunday: sunday,
    }
}

pub fn routes(scene: Scene<'_>, request: Request<'_>) -> Reply {
    json::reply(&list(
        page(&Params::new(request.query), scene.timetable().routes.named())?,
        |(_, it)| route_object(it),
    ))
}

pub fn route(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let routes = &scene.timetable().routes;
    json::reply(&route_object(
        &routes[routes.find(request.id).ok_or_else(|| ApiError::not_found("route"))?],
    ))
}

fn route_object(route: &Route) -> impl Encode {
    object! {
        route_id: &*route.id,
        agency_id: &*route.agency_id,
        route_short_name: &*route.name,
        route_long_name: &*route.long_name,
        route_desc: Some(&*route.description).filter(|text| !text.is_empty()),
        route_type: route.route_type,
        route_url: &*route.url,
        route_color: &*route.color,
        route_text_color: &*route.text_color,
        is_night: route.is_night,
        is_regional: route.is_regional,
        is_substitute_transport: route.is_substitute,
    }
}

pub fn shape(scene: Scene<'_>, request: Request<'_>) -> Reply {
    let (params, timetable) = (Params::new(request.query), scene.timetable());
    let shape = timetable.shapes.find(request.id).ok_or_else(|| ApiError::not_found("shape"))?;
    json::reply(&json::collection(page(&params, shape_points(shape, timetable))?.collect()))
}

fn shape_points(shape: ShapeIdx, timetable: &Timetable) -> impl Iterator<Item = impl Encode> {
    let (id, points) =
        (timetable.shapes.id(shape), timetable.shapes[shape].iter().flat_map(|path| path.points()));
    (1_u32..).zip(points).map(move |(sequence, (position, along_m))| {
        json::feature(
            position,
            object! { shape_dist_traveled: km(along_m), shape_id: id, shape_pt_sequence: sequence },
        )
    })
}
