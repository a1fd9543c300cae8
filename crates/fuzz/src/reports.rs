//! Reports as a JSON batch, an MQTT message, Traccar's three forms and a tracking service's reply.

use std::sync::LazyLock;

use serde_json::json;
use timepoint::inputs::traccar::Sender;
use timepoint::inputs::{Mapping, json};

use crate::town::{self, TIMETABLE};

static MAPPING: LazyLock<Mapping> = LazyLock::new(|| {
    let paths = json!({"lat": "gps.0.y", "lon": "gps.0.x", "timestamp": "at", "speed": "kmh", "odometer": "km"});
    Mapping::read(&json!({"paths": paths, "units": {"speed": "kmh", "odometer": "km"}})).unwrap()
});

pub fn run(bytes: &[u8]) -> bool {
    let mut reports = json::batch(bytes).unwrap_or_default();
    for report in reports.iter().flatten() {
        let written = format!("[{}]", json::write(report));
        assert_eq!(json::batch(written.as_bytes()), Ok(vec![Ok(report.clone())]));
    }
    for topic in ["transit/vehicle/V1/position", "transit/vehicle/V1/occupancy"] {
        // Any object at all passes for an occupancy that is unknown.
        let is_something = |report: &timepoint_engine::Report| {
            report.fix.is_some() || report.occupancy.is_some_and(|it| it.percentage.is_some())
        };
        reports
            .extend(json::message(topic, bytes).filter(|it| it.as_ref().is_ok_and(is_something)));
    }
    let sender = Sender { vehicle_id: None, zone: &TIMETABLE.zone };
    let form: Vec<_> = form_urlencoded::parse(bytes).collect();
    reports.push(sender.parameters(|name| Some(&*form.iter().find(|(key, _)| key == name)?.1)));
    reports.extend(sender.json(bytes));
    reports.extend(MAPPING.reports(bytes, "V1", &TIMETABLE.zone).unwrap_or_default());
    town::take(&TIMETABLE, &reports).is_some()
}
