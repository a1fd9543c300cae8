//! Service changes: what an operator or a dispatcher says is different about some days' trips.
//!
//! A [`ServiceChange`] is as it was given, in outside ids. [`Changes`] is all of them placed on one
//! timetable, and [`TripChanges`] is what they come to for one dated trip.

mod placed;
mod placing;
mod trip;

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

pub use placed::{COPY_REACH_SECS, Changes, Diversion};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DatedTrip, ServiceDate, ServiceTime, Timetable};
pub use trip::TripChanges;

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceChange {
    pub id: Arc<str>,
    pub dates: RangeInclusive<ServiceDate>,
    /// The part of each day, by the timetable's time at the stop concerned.
    pub hours: Range<ServiceTime>,
    pub trips: Trips,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trips {
    /// With its start, where that is not the timetable's one start.
    One(String, Option<ServiceTime>),
    OfRoute(String),
    All,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ChangeKind {
    Cancel,
    /// A copy of the trip, at another start.
    Add,
    Platform {
        stop_id: String,
        platform: Arc<str>,
    },
    Close {
        stop_ids: Vec<String>,
    },
    /// The trip ends at this stop, and the vehicle may join another trip there.
    ShortTurn {
        stop_id: String,
        stop_sequence: Option<u32>,
        onto_trip_id: Option<String>,
    },
    /// `way` runs from where it leaves the route to where it rejoins.
    Detour {
        stop_ids: Vec<String>,
        replacement_stop_ids: Vec<String>,
        way: Vec<Position>,
    },
    Assign {
        vehicle_id: Arc<str>,
    },
    Release {
        vehicle_id: Arc<str>,
    },
}

impl ServiceChange {
    /// The one trip that it names, on its first date, whether or not that runs.
    pub fn named_trip(&self, timetable: &Timetable) -> Option<DatedTrip> {
        self.trip_on(*self.dates.start(), timetable)
    }

    pub fn trip_on(&self, date: ServiceDate, timetable: &Timetable) -> Option<DatedTrip> {
        let Trips::One(id, given) = &self.trips else { return None };
        let (trip, own_start) = timetable.trip_or_copy(id)?;
        let start = given.unwrap_or(own_start);
        // A retired trip comes before a new one that has taken its id.
        timetable.dated_trip(id, date, start).or_else(|| {
            // A new timetable may have moved the trip.
            let is_chosen =
                self.kind == ChangeKind::Add || !timetable.trips[trip].frequencies.is_empty();
            Some(DatedTrip { date, start: if is_chosen { start } else { own_start }, trip })
        })
    }

    /// Whether it alters any trip of this timetable.
    pub fn applies_to(&self, timetable: &Timetable) -> bool {
        !Changes::new(std::slice::from_ref(self), timetable).is_empty()
    }
}
