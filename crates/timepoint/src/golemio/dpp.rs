//! Prague's own trams, buses and metro.

use timepoint_engine::{Fault, Refusal};
use timepoint_timetable::{Route, ServiceDate};

use super::batch::{Batch, Traits, excluded};
use super::xml::{self, Element};
use crate::inputs::contract::Value;

/// A metro train's deviation is negative when it is late.
const DEVIATION_SECS: std::ops::RangeInclusive<i64> = -4 * 3600..=3600;
const METRO_NEAR_SECS: i64 = 4 * 3600;
const TROLLEYBUS_ROUTES: std::ops::RangeInclusive<u32> = 50..=69;
/// Works, training and heritage trams.
const SPECIAL_TRAM_ROUTES: std::ops::RangeInclusive<u32> = 50..=89;
const FIRST_SPECIAL_TRAM_RUN: u32 = 80;

pub fn trams(batch: &mut Batch, bytes: &[u8]) {
    batch.translate(xml::messages(bytes, "V").1, |batch, message| {
        road(batch, &message[0], Route::TRAM)
    });
}

pub fn buses(batch: &mut Batch, bytes: &[u8]) {
    batch.translate(xml::messages(bytes, "V").1, |batch, message| {
        road(batch, &message[0], Route::BUS)
    });
}

fn road(batch: &mut Batch, vehicle: &Element, mode: u16) -> Result<(), Refusal> {
    let (time, number) = (batch.time_of(vehicle)?, vehicle.required("evc")?);
    let (route, run) = vehicle.text("turnus").and_then(|it| it.split_once('/')).unwrap_or_default();
    let (route_number, run_number) =
        (route.trim().parse::<u32>().ok(), run.trim().parse::<u32>().ok());
    let is_trolleybus =
        mode == Route::BUS && route_number.is_some_and(|it| TROLLEYBUS_ROUTES.contains(&it));
    let scheduled = vehicle.time("tjr");
    let is_listed = batch.side.data.not_public.has(mode, number, vehicle.text("line"));
    if !is_listed {
        let (route_number, run_number) = route_number.zip(run_number).ok_or(excluded("turnus"))?;
        let is_special = match mode {
            Route::TRAM => {
                SPECIAL_TRAM_ROUTES.contains(&route_number) || run_number >= FIRST_SPECIAL_TRAM_RUN
            }
            _ => scheduled.map(|_| route_number < 100 && !is_trolleybus)?,
        };
        if is_special {
            return Err(excluded("turnus"));
        }
    }
    // The runs file has the route's id; a block has only its number.
    let ids = route_number.map(|number| [number.to_string(), format!("L{number}")]);
    let today = ServiceDate::at(time, &batch.timetable.zone);
    let has_trips = |id: &&String| {
        let on = |date| {
            run_number.is_some_and(|run| !batch.timetable.run_trips(id, run, date).is_empty())
        };
        today.plus_days(-1).through(today).any(on)
    };
    let known = ids.iter().flatten().find(has_trips);
    // A listed vehicle on a run with no trips has left the public's service.
    let is_off_duty = is_listed && known.is_none();
    let route_id = known.or(ids.iter().flatten().last());
    let id = format!("service-{}-{number}", if is_trolleybus { Route::TROLLEYBUS } else { mode });
    let traits = Traits {
        fleet_number: Some(number),
        is_low_floor: vehicle.text("np").map(|it| it == "ano"),
        operator: None,
    };
    batch.report(&id, time, &traits, |name| match name {
        "latitude" => vehicle.value("lat"),
        "longitude" => vehicle.value("lng"),
        "route_id" | "run_number" if is_off_duty => Value::Absent,
        "route_id" => route_id.map_or(Value::Absent, |id| Value::Text(id)),
        "run_number" => run_number.map_or(Value::Absent, |run| Value::Integer(run.into())),
        "line" => vehicle.value("line"),
        "scheduled_time" => scheduled.map_or(Value::Absent, |time| Value::Integer(time.0)),
        "trip_ended" => Value::Flag(
            is_off_duty || vehicle.text("events").is_some_and(|events| events.contains('V')),
        ),
        _ => Value::Absent,
    });
    Ok(())
}

/// A train says only which track circuit it is on.
pub fn metro(batch: &mut Batch, bytes: &[u8]) {
    let (head, trains) = xml::messages(bytes, "vlak");
    let root = head.as_ref().ok().and_then(|elements| elements.last());
    batch.translate(trains, |batch, message| {
        let (root, train) = (root.ok_or(xml::MALFORMED)?, &message[0]);
        let (time, line, number) =
            (batch.time_of(root)?, root.required("linka")?, train.required("cv")?);
        let circuit =
            batch.side.data.track_circuits.get(&(line.into(), train.required("ko")?.into()));
        let position = *circuit.ok_or(Refusal { field: "ko", fault: Fault::OutOfRange })?;
        let deviation = train.number("odch").filter(|secs| DEVIATION_SECS.contains(secs));
        let deviation = deviation.ok_or(Refusal { field: "odch", fault: Fault::OutOfRange })?;

        // The planned run that the train reports is unreliable, so the timetable's is used if it has one.
        let timetable = &batch.timetable;
        let trips = |number| {
            timetable.nearest_day(time, METRO_NEAR_SECS, |date| {
                timetable.numbered_trips(Some(line), number, date)
            })
        };
        let duty =
            number.parse().ok().and_then(|number| timetable.duty_of(trips(number).first()?.dated));
        let planned = duty.map_or_else(
            || train.text("csp").unwrap_or_default().into(),
            |duty| duty.run_number.to_string(),
        );
        let id = format!("metro-{line}-{planned}-{}", train.text("csr").unwrap_or_default());
        batch.report(&id, time, &Traits::default(), |name| match name {
            "latitude" => Value::Number(position.latitude),
            "longitude" => Value::Number(position.longitude),
            "line" => Value::Text(line),
            "trip_number" => Value::Text(number),
            "scheduled_time" => Value::Integer(time.0 + deviation),
            _ => Value::Absent,
        });
        Ok(())
    });
}
