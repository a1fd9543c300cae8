//! The Telmax units of regional buses.

use timepoint_timetable::Route;

use super::batch::{Batch, KMH, Traits};
use super::xml;
use crate::inputs::contract::Value;

pub fn buses(batch: &mut Batch, bytes: &[u8]) {
    batch.translate(xml::messages(bytes, "V").1, |batch, message| {
        let bus = &message[0];
        let (time, id) =
            (batch.time_of(bus)?, format!("service-{}-{}", Route::BUS, bus.required("imei")?));
        bus.required("events")?;
        let has_ended = ["line", "conn"].iter().any(|name| bus.number(name) == Some(0));
        batch.report(
            &id,
            time,
            &Traits { fleet_number: bus.text("evc"), ..Traits::default() },
            |name| match name {
                "latitude" => bus.value("lat"),
                "longitude" => bus.value("lng"),
                "speed" => bus.value("rych").times(KMH),
                "bearing" => bus.value("smer"),
                "line" if !has_ended => bus.value("line"),
                "trip_number" if !has_ended => bus.value("conn"),
                "trip_ended" => Value::Flag(has_ended),
                _ => Value::Absent,
            },
        );
        Ok(())
    });
}
