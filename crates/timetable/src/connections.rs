//! Guaranteed connections: one trip waits at a stop, up to a limit, for another that is late.

use foldhash::HashMap;

use crate::{DAY_SECS, DatedTrip, Schedule, Timetable, TransferEnd, TripIdx, UnixTime};

/// The `transfer_type` at which the departing vehicle is to wait.
const TIMED: u8 = 1;

#[derive(Clone, Copy, Debug)]
pub struct Connection {
    pub feeder: TripIdx,
    pub feeder_call: usize,
    pub waiter: TripIdx,
    pub waiter_call: usize,
    /// Counted from the waiter's scheduled departure.
    pub max_wait_secs: i64,
    /// The waiter's service day, less the feeder's. It is 0 except across the night.
    days_apart: i32,
}

impl Connection {
    pub fn waits_until(&self, arrival: UnixTime, waiter: &Schedule<'_>) -> bool {
        arrival < waiter.departure(self.waiter_call) + self.max_wait_secs
    }
}

#[derive(Debug, Default)]
pub struct Connections {
    by_feeder: HashMap<TripIdx, Vec<Connection>>,
    by_waiter: HashMap<TripIdx, Vec<Connection>>,
}

impl Connections {
    /// Only a transfer that names both its trips is a promise that can be kept.
    pub(crate) fn find(timetable: &Timetable, usual_wait_secs: u32) -> Self {
        let mut connections = Self::default();
        for transfer in
            timetable.transfers.iter().filter(|transfer| transfer.transfer_type == TIMED)
        {
            let Some(((feeder, feeder_call, arrives), (waiter, waiter_call, leaves))) =
                place(&transfer.from, true, timetable).zip(place(&transfer.to, false, timetable))
            else {
                continue;
            };
            let connection = Connection {
                feeder,
                feeder_call,
                waiter,
                waiter_call,
                max_wait_secs: transfer.max_wait_secs.unwrap_or(usual_wait_secs).into(),
                days_apart: (arrives - leaves + DAY_SECS / 2).div_euclid(DAY_SECS) as i32,
            };
            connections.by_feeder.entry(feeder).or_default().push(connection);
            connections.by_waiter.entry(waiter).or_default().push(connection);
        }
        connections
    }
}

/// An end's trip, its call there, and that call's time of day.
fn place(
    end: &TransferEnd,
    is_arrival: bool,
    timetable: &Timetable,
) -> Option<(TripIdx, usize, i64)> {
    let index = end.trip?;
    let trip = Some(&timetable.trips[index]).filter(|trip| trip.frequencies.is_empty())?;
    let calls = &timetable.patterns[trip.pattern].calls;
    let is_there = |&call: &usize| {
        end.stop.is_none_or(|stop| {
            stop == calls[call].stop || Some(stop) == timetable.stops[calls[call].stop].parent
        })
    };
    // With no stop named, it is from the feeder's end to the waiter's start.
    let call = match (is_arrival, end.stop) {
        (true, None) => calls.len() - 1,
        (true, Some(_)) => (1..calls.len()).find(is_there)?,
        (false, _) => (0..calls.len() - 1).find(is_there)?,
    };
    Some((index, call, trip.start.secs() + i64::from(timetable.timings[trip.timing][call].arrival)))
}

impl Timetable {
    /// The trips that this one waits for.
    pub fn feeders(&self, waiter: DatedTrip) -> impl Iterator<Item = (&Connection, DatedTrip)> {
        let all = self.connections.by_waiter.get(&waiter.trip).into_iter().flatten();
        all.filter_map(move |it| Some((it, self.on(it.feeder, waiter, -it.days_apart)?)))
    }

    /// The trips that wait for this one.
    pub fn waiters(&self, feeder: DatedTrip) -> impl Iterator<Item = (&Connection, DatedTrip)> {
        let all = self.connections.by_feeder.get(&feeder.trip).into_iter().flatten();
        all.filter_map(move |it| Some((it, self.on(it.waiter, feeder, it.days_apart)?)))
    }

    fn on(&self, trip: TripIdx, other: DatedTrip, days_later: i32) -> Option<DatedTrip> {
        let date = other.date.plus_days(days_later);
        (self.runs_on(trip, date) && other.start == self.trips[other.trip].start)
            .then(|| self.as_timetabled(trip, date))
    }
}
