//! A working is a vehicle on one of its trips: the one that its run is on, or a later one.

use timepoint_engine::{
    LiveCall, LiveRun, LiveTrip, LiveVehicle, Snapshot, Stage, StopStatus, Whereabouts,
};
use timepoint_timetable::{Route, Schedule};

/// This long before its departure, a vehicle at its first stop is there for riders.
const BOARDING_SECS: i64 = 120;

#[derive(Clone, Copy)]
pub struct Working<'a> {
    pub vehicle: &'a LiveVehicle,
    pub schedule: Schedule<'a>,
    pub route: &'a Route,
    /// Absent for a later trip.
    pub run: Option<LiveRun>,
    /// Absent while the trip is too far off to predict.
    pub trip: Option<&'a LiveTrip>,
    pub is_cancelled: bool,
}

/// Where a working stands, as read from its run and tracking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Cancelled,
    /// The vehicle is on an earlier trip.
    Upcoming,
    Waiting,
    AtStop,
    OnRoute,
    OffRoute,
}

impl<'a> Working<'a> {
    /// The run's own first.
    pub fn all(vehicle: &'a LiveVehicle, snapshot: &'a Snapshot) -> impl Iterator<Item = Self> {
        let later = vehicle
            .trips
            .iter()
            .filter(|trip| trip.stage == Stage::Upcoming)
            .map(|trip| (trip.dated, None));
        vehicle.run.map(|run| (run.trip, Some(run))).into_iter().chain(later).map(
            move |(dated, run)| {
                let schedule = snapshot.timetable.schedule(dated);
                // What riders are shown of the trip, if it is this vehicle that they are shown.
                let shown = snapshot.trip(dated).filter(|trip| trip.vehicle() == Some(&vehicle.id));
                let trip = shown
                    .or_else(|| vehicle.trips.iter().find(|trip| trip.dated == dated))
                    .map(|trip| &**trip);
                let route = &snapshot.timetable.routes[schedule.pattern.route];
                Self {
                    vehicle,
                    schedule,
                    route,
                    run,
                    trip,
                    is_cancelled: snapshot.is_cancelled(dated),
                }
            },
        )
    }

    pub fn current(vehicle: &'a LiveVehicle, snapshot: &'a Snapshot) -> Option<Self> {
        vehicle.run.and_then(|_| Self::all(vehicle, snapshot).next())
    }

    /// A trip that is turned short shows where.
    pub fn headsign(&self, snapshot: &'a Snapshot) -> Option<&'a str> {
        let end = snapshot
            .changes_to(self.schedule.dated)
            .turn()
            .map(|(call, _)| self.schedule.pattern.calls[call].stop);
        end.map(|stop| &*snapshot.timetable.stops[stop].name).or(self
            .schedule
            .trip
            .headsign
            .as_deref())
    }

    pub fn standing(&self) -> Standing {
        match self.run.map(|run| (run.whereabouts, run.status)) {
            _ if self.is_cancelled => Standing::Cancelled,
            None => Standing::Upcoming,
            Some((Whereabouts::AtTerminal, StopStatus::StoppedAt))
                if self.vehicle.timestamp >= self.schedule.departure(0) - BOARDING_SECS =>
            {
                Standing::AtStop
            }
            Some((Whereabouts::Approaching | Whereabouts::AtTerminal, _)) => Standing::Waiting,
            Some((Whereabouts::OffRoute, _)) => Standing::OffRoute,
            Some((Whereabouts::OnRoute, StopStatus::StoppedAt)) => Standing::AtStop,
            Some((Whereabouts::OnRoute, _)) => Standing::OnRoute,
        }
    }

    /// Whether it is this vehicle that riders are shown for the trip.
    pub fn leads(&self, snapshot: &Snapshot) -> bool {
        snapshot.trip(self.schedule.dated).is_some_and(|it| it.vehicle() == Some(&self.vehicle.id))
    }

    /// The observed or predicted times, if the vehicle stops there.
    pub fn live_call(&self, call: usize) -> Option<&'a LiveCall> {
        self.trip.filter(|_| !self.is_cancelled)?.call(call).filter(|it| !it.skipped)
    }

    pub fn has_begun(&self) -> bool {
        self.run.is_some_and(|run| {
            matches!(run.whereabouts, Whereabouts::OnRoute | Whereabouts::OffRoute)
        })
    }

    /// Before the trip has begun, it is how late it will leave.
    pub fn delay_secs(&self) -> Option<i64> {
        match self.standing() {
            Standing::Cancelled => None,
            _ if self.schedule.trip.keeps_headway() => None,
            _ if !self.has_begun() => {
                Some(self.trip?.call(0)?.departure - self.schedule.departure(0))
            }
            _ => self.run?.delay_secs,
        }
    }

    /// The call that the vehicle is at, or last left.
    pub fn last_call(&self) -> Option<usize> {
        let run = self.run.filter(|_| !matches!(self.standing(), Standing::Waiting))?;
        if run.status == StopStatus::StoppedAt { Some(run.call) } else { run.call.checked_sub(1) }
    }

    pub fn next_call(&self) -> Option<usize> {
        Some(self.last_call().map_or(0, |call| call + 1))
            .filter(|&call| call <= self.schedule.last_call())
    }

    pub fn along_m(&self) -> Option<f64> {
        self.run.filter(|run| run.whereabouts != Whereabouts::Approaching).map(|run| run.along_m)
    }

    /// The tracker's own, or else the way that the route goes there.
    pub fn bearing(&self) -> Option<f64> {
        let on_route = self.along_m().filter(|_| self.standing() != Standing::OffRoute);
        self.vehicle
            .fix
            .bearing
            .or_else(|| Some(self.schedule.pattern.path.at(on_route?).1.bearing()))
    }
}
