//! What an operator's tools call.

use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use serde_json::json;
use timepoint_store::TimetableRecord;

use super::{Call, Failure, Office, Reply};
use crate::timetables::Keeper;

pub async fn health(_: Call) -> Reply {
    Ok("alive\n".into_response())
}

pub async fn ready(call: Call) -> Reply {
    call.live()?;
    if call.front().term.is_certain() {
        return Ok("ready\n".into_response());
    }
    let cause = match call.app.office {
        Office::Here(..) => "This server may no longer lead.",
        Office::Elsewhere(_) => "This replica does not hear from a leader.",
    };
    Err(Failure::new(StatusCode::SERVICE_UNAVAILABLE, cause))
}

pub async fn metrics(call: Call) -> Reply {
    const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    let text = call.front().metrics.text(call.live().ok()).map_err(Failure::internal)?;
    Ok(([(header::CONTENT_TYPE, OPEN_METRICS)], text).into_response())
}

pub async fn timetable(call: Call) -> Reply {
    let status = keeper(&call)?.status.load_full();
    let mut timetables = status.timetables.iter().map(|TimetableRecord { id, source, days }| {
        let (first, last) =
            days.map(|(first, last)| (first.civil().to_string(), last.civil().to_string())).unzip();
        json!({"id": id, "source": source, "first_day": first, "last_day": last})
    });
    let in_force = timetables.next();
    super::json(
        json!({"in_force": in_force, "waiting": timetables.collect::<Vec<_>>(), "error": status.error}),
    )
}

pub async fn reload(call: Call) -> Reply {
    // A task of its own, so that a caller who hangs up does not leave the change half made.
    let reloading = tokio::spawn(async move {
        let reloaded = keeper(&call)?.reload(call.hub()?, call.live()?).await;
        reloaded.map_err(|cause| Failure::new(StatusCode::UNPROCESSABLE_ENTITY, cause))?;
        timetable(call).await
    });
    reloading.await.map_err(Failure::internal)?
}

fn keeper(call: &Call) -> Result<&Keeper, Failure> {
    call.hub()?.keeper.get().ok_or_else(Failure::loading)
}
