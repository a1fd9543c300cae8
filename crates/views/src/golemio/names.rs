//! Golemio's names for modes, states, runs and vehicles.

use timepoint_timetable::{DatedTrip, Route, Timetable};

use crate::workings::{Standing, Working};

pub const MODES: [(&str, u16); 7] = [
    ("tram", Route::TRAM),
    ("metro", Route::METRO),
    ("train", Route::RAIL),
    ("bus", Route::BUS),
    ("ferry", Route::FERRY),
    ("funicular", Route::FUNICULAR),
    ("trolleybus", Route::TROLLEYBUS),
];

pub const CANCELLED: &str = "canceled";

pub fn mode(route: &Route) -> &'static str {
    MODES
        .iter()
        .find(|(_, number)| *number == route.route_type)
        .map_or("ext_miscellaneous", |(name, _)| name)
}

pub fn state(working: &Working<'_>) -> &'static str {
    match working.standing() {
        Standing::Cancelled => CANCELLED,
        Standing::Upcoming => "before_track_delayed",
        Standing::Waiting if working.delay_secs() > Some(0) => "before_track_delayed",
        Standing::Waiting => "before_track",
        Standing::AtStop => "at_stop",
        Standing::OnRoute => "on_track",
        Standing::OffRoute => "off_track",
    }
}

/// The route that a trip's run belongs to, which may not be the trip's own, and the run's number.
pub fn run(dated: DatedTrip, timetable: &Timetable) -> (&str, Option<u32>) {
    match timetable.duty_of(dated) {
        Some(duty) => {
            (line_number(&duty.route_id).unwrap_or(&duty.route_id), Some(duty.run_number))
        }
        None => (&timetable.route_of(&timetable.trips[dated.trip]).name, None),
    }
}

/// Prague's route ids are its line numbers after an `L`.
pub fn line_number(route_id: &str) -> Option<&str> {
    route_id.strip_prefix('L').filter(|rest| rest.parse::<u32>().is_ok())
}

/// The number on a vehicle's side: the end of an id such as `service-3-1001`, or the whole of any other.
pub fn fleet_number(vehicle_id: &str) -> &str {
    vehicle_id
        .strip_prefix("service-")
        .and_then(|rest| rest.split_once('-'))
        .map_or(vehicle_id, |(_, number)| number)
}

/// Displays on board have no glyph for the aeroplane.
pub fn plain_headsign(headsign: &str) -> String {
    headsign.replace('✈', "").trim().into()
}
