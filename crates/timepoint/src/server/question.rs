//! What riders' interfaces need to know of the past.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use timepoint_engine::lifecycle::RunId;
use timepoint_store::{ReportFilter, RunFilter, StoreError};
use timepoint_timetable::ServiceDate;

use super::{Hub, Pending};

#[derive(Serialize, Deserialize)]
pub enum Question {
    /// A run's fixes, each after its time.
    Trail(RunId),
    /// By trip id, the state of each of a route's trips that has had a run on a day.
    TripStates(String, ServiceDate),
}

impl Question {
    pub async fn answer(self, hub: &Hub) -> Result<Value, StoreError> {
        match self {
            Self::Trail(id) => {
                hub.flush(Pending::Anything).await;
                let Some(run) = hub.store.run(id).await? else { return Ok(json!([])) };
                let filter = ReportFilter {
                    is_wanted: |it| it.stop.is_some(),
                    ..ReportFilter::of_run(&run)
                };
                let reports = hub.store.reports(filter).await?;
                Ok(reports
                    .iter()
                    .filter_map(|it| Some(json!([it.time(), it.past.report.fix?])))
                    .collect())
            }
            Self::TripStates(route_id, date) => {
                hub.flush(Pending::Transitions).await;
                let filter = RunFilter {
                    route_id: Some(route_id),
                    start_date: Some(date),
                    ..RunFilter::default()
                };
                let mut runs = hub.store.runs(filter).await?;
                // A trip's live run speaks for it, and failing that its latest.
                runs.sort_by_key(|run| (!run.state.is_final(), run.changed));
                let states: BTreeMap<_, _> =
                    runs.iter().map(|run| (&*run.trip.trip_id, run.state.name())).collect();
                Ok(json!(states))
            }
        }
    }
}
