//! What a GTFS-Realtime feed must satisfy. The codes are those of the standard validator.

use std::collections::HashSet;
use std::ops::Range;

use prost::Message;
use timepoint_timetable::{DatedTrip, ServiceDate, ServiceTime, Timetable, Trip};
use timepoint_views::gtfs_realtime::proto::trip_descriptor::ScheduleRelationship as OfTrip;
use timepoint_views::gtfs_realtime::proto::trip_update::stop_time_update::ScheduleRelationship as OfStop;
use timepoint_views::gtfs_realtime::proto::{
    FeedMessage, TripDescriptor, TripUpdate, VehiclePosition,
};

const YEARS_2005_TO_2032: Range<i64> = 1_104_537_600..1_988_150_400;

/// The first rule that is broken.
type Verdict<T = ()> = Result<T, &'static str>;

fn rule(holds: bool, name: &'static str) -> Verdict {
    holds.then_some(()).ok_or(name)
}

pub fn check(feed: &[u8], timetable: &Timetable) {
    let feed = FeedMessage::decode(feed).unwrap();
    let now = feed.header.timestamp.unwrap();
    let (mut ids, mut trips) = (HashSet::new(), HashSet::new());
    for entity in &feed.entity {
        let mut verdict = || {
            rule(ids.insert(&entity.id), "E052 or an entity twice")?;
            if let Some(vehicle) = &entity.vehicle {
                position(vehicle, now, timetable)?;
            }
            if let Some(update) = &entity.trip_update {
                let name = format!("{:?} {:?}", update.trip, update.trip_properties);
                rule(trips.insert(name), "one update for each trip")?;
                trip_update(update, now, timetable)?;
            }
            Ok(())
        };
        assert_eq!(verdict(), Ok::<_, &str>(()), "at {now}: {entity:?}");
    }
}

fn position(vehicle: &VehiclePosition, now: u64, timetable: &Timetable) -> Verdict {
    rule(vehicle.timestamp.ok_or("W001")? <= now, "E012")?;
    let place = vehicle.position.as_ref().ok_or("a position")?;
    rule(place.latitude.abs() <= 90.0 && place.longitude.abs() <= 180.0, "E026")?;
    rule((0.0..=360.0).contains(&place.bearing()), "E027")?;
    let Some(trip) = &vehicle.trip else { return Ok(()) };
    rule(timetable.routes.find(trip.route_id()).is_some(), "E004")?;
    if trip.trip_id.is_none() || trip.schedule_relationship() == OfTrip::Duplicated {
        return Ok(());
    }
    let row = &timetable.trips[dated_trip(trip, timetable)?.trip];
    call(row, vehicle.current_stop_sequence, vehicle.stop_id.as_deref(), timetable).map(drop)
}

fn dated_trip(trip: &TripDescriptor, timetable: &Timetable) -> Verdict<DatedTrip> {
    let index = timetable.trips.find(trip.trip_id()).ok_or("E003")?;
    let (row, relationship) = (&timetable.trips[index], trip.schedule_relationship());
    rule(*timetable.route_of(row).id == *trip.route_id(), "E035")?;
    let date: ServiceDate = trip.start_date().parse().map_err(|_| "E021")?;
    let start: ServiceTime = trip.start_time().parse().map_err(|_| "E020")?;
    match relationship {
        OfTrip::Duplicated => rule(!row.keeps_headway(), "a copy of a timed trip")?,
        OfTrip::Canceled => rule(row.may_start_at(start), "E019 or E023")?,
        _ => {
            rule(row.may_start_at(start), "E019 or E023")?;
            rule(row.keeps_headway() == (relationship == OfTrip::Unscheduled), "E013")?;
        }
    }
    let runs = relationship == OfTrip::Duplicated || timetable.runs_on(index, date);
    rule(runs, "a trip that runs that day")?;
    Ok(DatedTrip { date, start, trip: index })
}

fn call(
    trip: &Trip,
    sequence: Option<u32>,
    stop_id: Option<&str>,
    timetable: &Timetable,
) -> Verdict<usize> {
    let calls = &timetable.patterns[trip.pattern].calls;
    let call = calls.iter().position(|it| Some(it.stop_sequence) == sequence).ok_or("E051")?;
    rule(stop_id.is_none_or(|id| *id == *timetable.stops[calls[call].stop].id), "E045")?;
    Ok(call)
}

fn trip_update(update: &TripUpdate, now: u64, timetable: &Timetable) -> Verdict {
    rule(update.timestamp.ok_or("W001")? <= now, "E012")?;
    let mut trip = update.trip.clone();
    if let Some(copy) = update.trip_properties.clone() {
        rule(timetable.trips.find(copy.trip_id()).is_none(), "E016")?;
        (trip.start_date, trip.start_time) = (copy.start_date, copy.start_time);
    }
    let (schedule, stops) =
        (timetable.schedule(dated_trip(&trip, timetable)?), &update.stop_time_update);
    rule(!stops.is_empty() || trip.schedule_relationship() == OfTrip::Canceled, "E041")?;
    rule(stops.is_sorted_by(|a, b| a.stop_sequence < b.stop_sequence), "E002")?;
    rule(stops.is_sorted_by(|a, b| a.stop_id.is_none() || a.stop_id != b.stop_id), "E037")?;
    let mut left = 0;
    for stop in stops {
        let call = call(schedule.trip, stop.stop_sequence, stop.stop_id.as_deref(), timetable)?;
        if matches!(stop.schedule_relationship(), OfStop::Skipped | OfStop::NoData) {
            rule(stop.arrival.is_none() && stop.departure.is_none(), "E042")?;
            continue;
        }
        let (arrival, departure) =
            stop.arrival.as_ref().zip(stop.departure.as_ref()).ok_or("E043")?;
        for (event, due) in
            [(arrival, schedule.arrival(call)), (departure, schedule.departure(call))]
        {
            let time = event.time.ok_or("E044")?;
            rule(YEARS_2005_TO_2032.contains(&time), "E001")?;
            let is_its_delay =
                |delay| !schedule.trip.keeps_headway() && due.0 + i64::from(delay) == time;
            rule(
                event.delay.is_none_or(is_its_delay),
                "the time is the timetable's and the delay",
            )?;
        }
        rule(left < arrival.time(), "E022")?;
        rule(arrival.time() <= departure.time(), "E025")?;
        left = departure.time();
    }
    Ok(())
}
