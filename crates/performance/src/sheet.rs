//! The stored form of one route's day. Fields may be added, and their numbers never reused.

use prost::Message;
use timepoint_engine::lifecycle::RunId;
use timepoint_timetable::UnixTime;
use uuid::Uuid;

#[derive(Clone, Message)]
pub struct Sheet {
    /// The instant that the day's times count from.
    #[prost(int64, tag = "1")]
    pub(crate) origin: i64,
    /// It has the trips that were due to start by this instant.
    #[prost(int64, tag = "2")]
    pub(crate) planned_until: i64,
    #[prost(string, repeated, tag = "3")]
    pub stop_ids: Vec<String>,
    #[prost(message, repeated, tag = "4")]
    pub(crate) plans: Vec<Plan>,
    #[prost(message, repeated, tag = "5")]
    pub(crate) planned: Vec<PlannedTrip>,
    #[prost(message, repeated, tag = "6")]
    pub runs: Vec<Run>,
    /// For each visit of each run: its place in the plan, its delay at arrival, and how long it
    /// stood, which is [`SKIPPED`] where the vehicle went another way.
    #[prost(uint32, repeated, tag = "7")]
    pub(crate) calls: Vec<u32>,
    #[prost(sint32, repeated, tag = "8")]
    pub(crate) delays_secs: Vec<i32>,
    #[prost(sint32, repeated, tag = "9")]
    pub(crate) dwells_secs: Vec<i32>,
    #[prost(bytes, tag = "10")]
    pub(crate) scores: Vec<u8>,
    /// The next trips after those planned, which a new timetable could move to before them.
    #[prost(message, repeated, tag = "11")]
    pub(crate) upcoming: Vec<PlannedTrip>,
}

/// Stops and running times, shared by the trips that differ only in when they start.
#[derive(Clone, PartialEq, Eq, Message)]
pub struct Plan {
    #[prost(message, repeated, tag = "1")]
    pub calls: Vec<Call>,
    #[prost(uint32, optional, tag = "2")]
    pub direction: Option<u32>,
    /// The timetable promises only a headway, so the trip is never early or late.
    #[prost(bool, tag = "3")]
    pub keeps_headway: bool,
    /// The trip's timetable was gone when its run was filed, so only the calls it made are known.
    #[prost(bool, tag = "4")]
    pub is_partial: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Message)]
pub struct Call {
    /// A place in the sheet's `stop_ids`.
    #[prost(uint32, tag = "1")]
    pub stop: u32,
    #[prost(uint32, tag = "2")]
    pub stop_sequence: u32,
    /// Seconds from the start of the trip.
    #[prost(int32, tag = "3")]
    pub(crate) arrival: i32,
    #[prost(int32, tag = "4")]
    pub(crate) departure: i32,
    #[prost(uint32, tag = "5")]
    pub(crate) along_m: u32,
    #[prost(bool, tag = "6")]
    pub is_timepoint: bool,
}

#[derive(Clone, Message)]
pub(crate) struct PlannedTrip {
    #[prost(string, tag = "1")]
    pub trip_id: String,
    #[prost(int32, tag = "2")]
    pub start: i32,
    /// A place in the sheet's `plans`.
    #[prost(uint32, tag = "3")]
    pub plan: u32,
    #[prost(bool, tag = "4")]
    pub is_cancelled: bool,
    /// What each later timetable has called it, if it was moved or renumbered.
    #[prost(message, repeated, tag = "5")]
    pub later_names: Vec<TripName>,
}

#[derive(Clone, Message)]
pub(crate) struct TripName {
    #[prost(string, tag = "1")]
    pub trip_id: String,
    #[prost(int32, tag = "2")]
    pub start: i32,
}

#[derive(Clone, Message)]
pub struct Run {
    #[prost(fixed64, tag = "1")]
    pub(crate) id_high: u64,
    #[prost(fixed64, tag = "2")]
    pub(crate) id_low: u64,
    #[prost(string, tag = "3")]
    pub vehicle_id: String,
    #[prost(string, optional, tag = "4")]
    pub operator_id: Option<String>,
    #[prost(string, tag = "5")]
    pub trip_id: String,
    #[prost(int32, tag = "6")]
    pub(crate) start: i32,
    #[prost(uint32, tag = "7")]
    pub(crate) plan: u32,
    /// Its part of the sheet's visits.
    #[prost(uint32, tag = "8")]
    pub(crate) first_visit: u32,
    #[prost(uint32, tag = "9")]
    pub(crate) visit_count: u32,
    #[prost(string, optional, tag = "10")]
    pub shape_id: Option<String>,
    /// It is of the demo's past, and on no other record.
    #[prost(bool, tag = "11")]
    pub is_made_up: bool,
}

pub(crate) const SKIPPED: i32 = -1;

/// At one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    pub arrival: UnixTime,
    pub departure: UnixTime,
}

impl Sheet {
    pub fn plan_of(&self, run: &Run) -> &Plan {
        &self.plans[run.plan as usize]
    }

    pub fn start_of(&self, run: &Run) -> UnixTime {
        self.at(run.start)
    }

    pub(crate) fn at(&self, secs: i32) -> UnixTime {
        UnixTime(self.origin + i64::from(secs))
    }

    /// Each call that a run passed, by its place in the plan, with no times if it was skipped.
    pub fn visits<'a>(&'a self, run: &'a Run) -> impl Iterator<Item = (usize, Option<Times>)> + 'a {
        let (calls, start) = (&self.plan_of(run).calls, self.start_of(run));
        (run.first_visit as usize..).take(run.visit_count as usize).map(move |visit| {
            let (call, delay_secs, dwell_secs) =
                (self.calls[visit], self.delays_secs[visit], self.dwells_secs[visit]);
            let arrival = calls[call as usize].due(start).arrival + i64::from(delay_secs);
            let times = Times { arrival, departure: arrival + i64::from(dwell_secs) };
            (call as usize, (dwell_secs != SKIPPED).then_some(times))
        })
    }
}

impl Call {
    pub fn due(&self, start: UnixTime) -> Times {
        Times {
            arrival: start + i64::from(self.arrival),
            departure: start + i64::from(self.departure),
        }
    }
}

impl Run {
    pub fn id(&self) -> RunId {
        RunId(Uuid::from_u64_pair(self.id_high, self.id_low))
    }

    /// Whether it got as far as leaving a stop.
    pub fn has_visits(&self) -> bool {
        self.visit_count > 0
    }
}
