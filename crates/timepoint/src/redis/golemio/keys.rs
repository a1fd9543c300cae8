//! How every key and channel of Golemio's is spelt, without the prefix.
//!
//! Where there are two spellings, the first is its manual's and the second its code's.

pub use crate::redis::keys::static_file;

pub const FEEDS: &str = "files:gtfsRt";
pub const NOT_PUBLIC: &str = "config:notPublicVehicles";

// Each names a family of sets, and the channel on which the newest is announced.
pub const VEHICLES: &str = "vpPublicCache";
pub const STOPS: &str = "gtfsStopsCache";
pub const INFOTEXTS: &str = "jisCache";

pub const STOPS_PARTS: [&str; 3] = ["aswNodeToGtfsStops", "cisToAswNode", "staticData"];
pub const INFOTEXTS_PARTS: [&str; 2] = ["infotexts", "stops-infotexts"];

pub fn feed_field(feed: &str) -> String {
    format!("{feed}.pb")
}

pub fn feed_times(feed: &str) -> [String; 2] {
    [format!("{FEEDS}_{feed}_timestamp"), format!("{FEEDS}:{feed}_timestamp")]
}

pub fn run(line: &str, number: u32) -> String {
    format!("gtfsRunSchedule:{line}_{number}")
}

pub fn block(block_id: &str) -> String {
    format!("gtfsBlockSchedule:{block_id}")
}

pub fn delay_computation(trip_id: &str) -> [String; 2] {
    [format!("gtfsDelayComputation:{trip_id}"), format!("gtfsTripDelayComputation:{trip_id}")]
}

pub fn regional_bus(unit: &str) -> String {
    format!("vpRegionalBusCisLookup:{unit}")
}

pub fn regional_trip(licence: u32, number: u32) -> String {
    format!("vpRegionalBusGtfsLookup:{licence}_{number}")
}

/// What names a working within a key.
pub fn pair(vehicle_id: &str, trip_id: &str) -> String {
    [vehicle_id, "-", trip_id].concat()
}

pub fn stop_times(vehicle_id: &str, trip_id: &str) -> String {
    format!("vpPublicStopTimeCache:{}", pair(vehicle_id, trip_id))
}

pub fn departures(stop_id: &str) -> String {
    format!("gtfsPublicDepartureCache:{stop_id}")
}

pub fn trip_stops(trip_id: &str) -> String {
    format!("gtfsTripStopsCache:{trip_id}")
}

pub fn active_set(family: &str) -> String {
    format!("{family}:activeSetName")
}

pub fn set(family: &str, id: u32) -> String {
    format!("{family}:{id:08x}")
}

// The keys within a set begin with its name, which has the prefix.

pub fn part(set: &str, part: &str) -> String {
    [set, ":", part].concat()
}

pub fn vehicle(set: &str, vehicle_id: &str) -> String {
    [set, ":vehicle-", vehicle_id].concat()
}

pub fn trip(set: &str, trip_id: &str) -> String {
    [set, ":trip-", trip_id].concat()
}

pub fn future_vehicle(set: &str, pair: &str) -> String {
    [set, ":future-vehicle-", pair].concat()
}

pub fn future_trip(set: &str, trip_id: &str) -> String {
    [set, ":future-trip-", trip_id].concat()
}

pub fn cancelled_trip(set: &str, trip_id: &str) -> String {
    [set, ":canceled-trips-", trip_id].concat()
}

// The rest are our own.

/// A file, until all of it is there.
pub const PARTIAL_FILE: &str = "timepoint:golemio:partial";

/// The last set that we wrote, since the active one may be another program's.
pub fn own_set(family: &str) -> String {
    format!("timepoint:golemio:{family}")
}

/// The rebuilds that a lane has been asked for.
pub fn requests(lane: &str) -> String {
    format!("timepoint:{lane}requests")
}
