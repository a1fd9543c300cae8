//! `trips.txt`. Its rows are drafts until `stop_times.txt` shows which of them can run.

use std::sync::Arc;

use index_vec::define_index_type;

use super::shapes::Shapes;
use super::values::{self, Shared};
use super::{Files, LoadError, Problems};
use crate::{ById, Route, RouteIdx, Service, ServiceIdx, ShapeIdx, TripDetails};

pub const FILE: &str = "trips.txt";

define_index_type! { pub struct DraftIdx = u32; }

/// A refused row keeps its id, with no draft, so that its stop times add no further problems.
pub type Drafts = ById<DraftIdx, Option<Draft>>;

pub struct Draft {
    pub line: u32,
    pub route: RouteIdx,
    pub service: ServiceIdx,
    pub shape: Option<ShapeIdx>,
    pub block_id: Option<Arc<str>>,
    pub details: Arc<TripDetails>,
    pub on_demand: bool,
}

pub fn read(
    files: &mut Files<'_>,
    routes: &ById<RouteIdx, Route>,
    services: &ById<ServiceIdx, Service>,
    shapes: &Shapes,
    problems: &mut Problems,
) -> Result<Drafts, LoadError> {
    let columns = ["trip_id", "route_id", "service_id"];
    let table = files.required(FILE, &columns)?;
    let [id, route, service] = table.columns(columns);
    let [shape, block, direction] = table.columns(["shape_id", "block_id", "direction_id"]);
    let [headsign, short_name, wheelchair] =
        table.columns(["trip_headsign", "trip_short_name", "wheelchair_accessible"]);
    let [bikes, exceptional, icons] =
        table.columns(["bikes_allowed", "exceptional", "headsign_icons"]);
    let mut drafts = Drafts::default();
    let (mut texts, mut shared) = (Shared::<str>::default(), Shared::<TripDetails>::default());
    problems.each_row(table, |row, problems| {
        let id: Arc<str> = problems.public_id(row, id)?.into();
        let index = drafts.add(id.clone(), None)?;
        let route = values::reference(row, route, routes)?;
        let service = values::reference(row, service, services)?;
        let shape_id = row.text(shape).map(|text| texts.share(text));
        let shape = match values::optional_reference(row, shape, shapes) {
            // A feed with no shapes at all has made a choice, not a mistake in each trip.
            Ok(None) if !shapes.is_empty() => Err("it has no shape_id".into()),
            shape => shape,
        };
        let shape = shape.unwrap_or_else(|cause| {
            problems.add(FILE, row.line, tracked_without_shape(&id, &cause));
            None
        });
        let details = TripDetails {
            shape_id,
            direction: problems.optional(row, values::code(row, direction, 1)),
            headsign: row.text(headsign).map(|text| texts.share(text)),
            short_name: row.text(short_name).map(|text| texts.share(text)),
            wheelchair_accessible: problems.optional(row, values::yes_or_no(row, wheelchair)),
            bikes_allowed: problems.optional(row, values::yes_or_no(row, bikes)),
            is_exceptional: row.text(exceptional) == Some("1"),
            headsign_icons: row.text(icons).map(|text| texts.share(text)),
            frequencies: Vec::new(),
            licence: None,
            duties: Vec::new(),
        };
        drafts.rows_mut()[index] = Some(Draft {
            line: row.line as u32,
            route,
            service,
            shape,
            block_id: row.text(block).map(|text| texts.share(text)),
            details: shared.share(details),
            on_demand: false,
        });
        Ok(())
    })?;
    if drafts.iter().all(Option::is_none) {
        return Err(problems.no_usable_row(FILE));
    }
    Ok(drafts)
}

pub fn tracked_without_shape(trip_id: &str, cause: &str) -> String {
    format!("trip {trip_id:?}: {cause}; it is tracked from stop to stop")
}
