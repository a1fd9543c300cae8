//! How every key is spelt, without the prefix.

use timepoint_engine::lifecycle::RunId;

/// Who writes a lane.
pub fn writer(lane: &str) -> String {
    format!("timepoint:{lane}writer")
}

/// Every key that a lane has claimed.
pub fn written(lane: &str) -> String {
    format!("timepoint:{lane}keys")
}

/// What replicas follow.
pub const LEADER: &str = "timepoint:leader";
pub const NEWS: &str = "timepoint:news";
pub const VEHICLES: &str = "timepoint:vehicles";
pub const TRIPS: &str = "timepoint:trips";
pub const RESOURCES: &str = "timepoint:resources";
pub const RETIRED: &str = "timepoint:retired_trips";
pub const QUESTIONS: &str = "timepoint:questions";

pub fn answer(question: u64) -> String {
    format!("timepoint:answer:{question:x}")
}

pub fn static_file(name: &str) -> String {
    format!("files:gtfsStatic:{name}")
}

pub const TRACKING: &str = "runs:tracking";
pub const IN_PROGRESS: &str = "runs:in_progress";

pub fn position(vehicle_id: &str) -> String {
    format!("vehicle:{vehicle_id}:position")
}

pub fn occupancy(vehicle_id: &str) -> String {
    format!("vehicle:{vehicle_id}:occupancy")
}

pub fn metadata(vehicle_id: &str) -> String {
    format!("vehicle:{vehicle_id}:metadata")
}

pub fn vehicle_claim(vehicle_id: &str) -> String {
    format!("vehicle:{vehicle_id}:current_run")
}

pub fn operator_claim(operator_id: &str) -> String {
    format!("operator:{operator_id}:current_run")
}

pub fn trip_claim(trip_id: &str) -> String {
    format!("trip:{trip_id}:current_run")
}

pub fn run(RunId(id): RunId) -> String {
    format!("run:{id}")
}

pub fn trip(RunId(id): RunId) -> String {
    format!("run:{id}:trip")
}

pub fn stop_status(RunId(id): RunId) -> String {
    format!("run:{id}:vehicle_stop_status")
}

pub fn congestion(RunId(id): RunId) -> String {
    format!("run:{id}:congestion_level")
}

pub fn stop_time_updates(RunId(id): RunId) -> String {
    format!("run:{id}:stop_time_updates")
}

pub fn last_seen(RunId(id): RunId) -> String {
    format!("runs:last_seen:{id}")
}
