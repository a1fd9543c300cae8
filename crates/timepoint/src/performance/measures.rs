//! A measure of the service over a range of days, as JSON or CSV.

use axum::http::StatusCode;
use serde_json::Value;
use timepoint_performance::measures::{
    Accuracy, By, Delivery, Headways, Measure, Punctuality, Query, Rows, RunningTimes,
};
use timepoint_timetable::Timetable;
use tokio::task::block_in_place;

use super::csv_file::{CsvFile, download};
use crate::fields::Errors;
use crate::http::{self, Call, Failure, Reply};
use crate::server::Pending;

pub async fn answer(call: Call) -> Reply {
    match &*call.parameter {
        "punctuality" => measure::<Punctuality>(&call).await,
        "headways" => measure::<Headways>(&call).await,
        "running-times" => measure::<RunningTimes>(&call).await,
        "service-delivered" => measure::<Delivery>(&call).await,
        "prediction-accuracy" => measure::<Accuracy>(&call).await,
        _ => {
            let known = "The reports are punctuality, headways, running-times, service-delivered and prediction-accuracy.";
            Err(Failure::new(StatusCode::NOT_FOUND, known))
        }
    }
}

async fn measure<M: Measure>(call: &Call) -> Reply {
    let (hub, (snapshot, now), dates) = (call.hub()?, call.live()?.now(), super::dates(call)?);
    let is_csv = match call.text("format") {
        None | Some("json") => false,
        Some("csv") => true,
        Some(_) => return Err(Errors::of("format", "Expected json or csv.").into()),
    };
    let (timetable, route_id, stop_id) =
        (&*snapshot.timetable, call.text("route_id"), call.text("stop_id"));
    let query = Query {
        by: call.parse("by")?.unwrap_or(By::Route),
        direction: super::direction(call)?,
        stop_ids: stop_id.map(|id| with_platforms(id, timetable)),
        now,
    };
    hub.flush(Pending::Anything).await;
    let mut rows = Rows::<M>::new(query, timetable);
    for date in dates.start().through(*dates.end()) {
        let mut turn = hub.archive.turn(&snapshot, now).await;
        let sheets = turn.read(date, route_id).await?;
        block_in_place(|| rows.add(date, sheets));
    }
    block_in_place(|| {
        let object = |cells: Vec<Value>| Rows::<M>::columns().zip(cells).collect();
        let rows: Vec<Value> = rows.finish().into_iter().map(object).collect();
        // One that has left the timetable still has its past.
        if rows.is_empty() && route_id.is_some_and(|id| timetable.routes.find(id).is_none()) {
            Err(Errors::of("route_id", "There is no such route.").into())
        } else if rows.is_empty() && stop_id.is_some_and(|id| timetable.stops.find(id).is_none()) {
            Err(Errors::of("stop_id", "There is no such stop.").into())
        } else if is_csv {
            Ok(download(
                &call.parameter,
                &dates,
                csv::<M>(&rows).map_err(Failure::internal)?.into(),
            ))
        } else {
            http::json(rows)
        }
    })
}

fn csv<M: Measure>(rows: &[Value]) -> csv::Result<Vec<u8>> {
    let mut file = CsvFile::new(Rows::<M>::columns())?;
    rows.iter().try_for_each(|row| file.add(row))?;
    Ok(file.take()?)
}

fn with_platforms(stop_id: &str, timetable: &Timetable) -> Vec<String> {
    let stops = &timetable.stops;
    match stops.find(stop_id) {
        Some(stop) => timetable.with_children(stop).map(|it| stops.id(it).into()).collect(),
        None => vec![stop_id.into()],
    }
}
