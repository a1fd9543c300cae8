//! The tables of a loaded timetable.

use std::ops::{Deref, RangeInclusive};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use index_vec::{IndexVec, define_index_type};
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::geometry::{Path, Position};
use crate::origins::Origins;
use crate::{ById, Connections, Duty, Nodes, Service, ServiceDate, ServiceTime};

define_index_type! { pub struct StopIdx = u32; }
define_index_type! { pub struct RouteIdx = u32; }
define_index_type! { pub struct TripIdx = u32; }
define_index_type! { pub struct PatternIdx = u32; }
define_index_type! { pub struct TimingIdx = u32; }
define_index_type! { pub struct ServiceIdx = u32; }
define_index_type! { pub struct BlockIdx = u32; }
define_index_type! { pub struct DutyIdx = u32; }
define_index_type! { pub struct NodeIdx = u32; }
define_index_type! { pub struct ShapeIdx = u32; }

/// One GTFS feed. It never changes: live data is laid over it.
#[derive(Debug)]
pub struct Timetable {
    pub zone: TimeZone,
    pub(crate) origins: Origins,
    /// `feed_version` in `feed_info.txt`.
    pub version: Option<String>,
    /// The first agency's, such as `cs`.
    pub language: Option<String>,
    pub stops: ById<StopIdx, Stop>,
    pub nodes: Nodes,
    pub routes: ById<RouteIdx, Route>,
    pub trips: ById<TripIdx, Trip>,
    pub services: ById<ServiceIdx, Service>,
    /// Each block's trips, of every service, by start time.
    pub blocks: ById<BlockIdx, Vec<TripIdx>>,
    /// From a runs file, by `route_id/run_number`. Without one, blocks are the duties.
    pub duties: ById<DutyIdx, Duty>,
    /// Trips by the number that their crews know them by.
    pub(crate) numbered: HashMap<u32, Vec<TripIdx>>,
    pub shapes: ById<ShapeIdx, Option<Arc<Path>>>,
    pub patterns: IndexVec<PatternIdx, Pattern>,
    /// Running times, shared by all trips that differ only in when they start.
    pub timings: IndexVec<TimingIdx, Box<[CallTimes]>>,
    pub transfers: Vec<Transfer>,
    pub connections: Connections,
    /// Whether the feed has icons of its own for any stop or headsign.
    pub has_icons: bool,
    /// The latest that any trip ends, which bounds how many earlier days a query must look at.
    pub latest_end: ServiceTime,
    /// Trips of an earlier timetable, each kept for one day by a [`Succession`](crate::Succession).
    pub(crate) retired: HashMap<Arc<str>, Vec<(ServiceDate, TripIdx)>>,
}

impl Timetable {
    pub fn stop_time_count(&self) -> usize {
        self.trips.iter().map(|trip| self.timings[trip.timing].len()).sum()
    }

    pub fn route_of(&self, trip: &Trip) -> &Route {
        &self.routes[self.patterns[trip.pattern].route]
    }

    /// The first and last date on which a trip of the feed itself runs.
    pub fn service_days(&self) -> Option<RangeInclusive<ServiceDate>> {
        let own = self.trips.iter().filter(|trip| !trip.is_retired);
        let used: HashSet<ServiceIdx> = own.map(|trip| trip.service).collect();
        let days = || used.iter().filter_map(|&service| self.services[service].days());
        Some(days().map(|days| *days.start()).min()?..=days().map(|days| *days.end()).max()?)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stop {
    pub id: Arc<str>,
    pub name: Box<str>,
    /// Only the nodes and boarding areas inside a station may lack one.
    pub position: Option<Position>,
    /// 0 is a stop or platform, 1 a station; higher numbers are parts of a station.
    pub location_type: u8,
    pub parent: Option<StopIdx>,
    pub children: Vec<StopIdx>,
    pub node: NodeIdx,
    /// Its number within its node. From 100 on, it is a platform of the metro or a railway.
    pub post: u32,
    pub code: Option<Box<str>>,
    pub platform_code: Option<Box<str>>,
    pub zone_id: Option<Box<str>>,
    pub level_id: Option<Box<str>>,
    pub wheelchair_boarding: Option<bool>,
    /// Every pattern that calls here, with the place of the call in it.
    pub calls: Vec<(PatternIdx, usize)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Route {
    pub id: Arc<str>,
    /// What riders call it: the short name, else the long one.
    pub name: Box<str>,
    /// A basic GTFS route type; extended types are folded into these.
    pub route_type: u16,
    pub is_night: bool,
    pub is_regional: bool,
    pub is_substitute: bool,
    pub agency_id: Box<str>,
    /// Who runs it.
    pub operator: Box<str>,
    /// Its numbers in a national register of lines.
    pub licences: Vec<u32>,
    /// Each is empty if the feed does not give it.
    pub long_name: Box<str>,
    pub description: Box<str>,
    pub url: Box<str>,
    pub color: Box<str>,
    pub text_color: Box<str>,
}

impl Route {
    pub const TRAM: u16 = 0;
    pub const METRO: u16 = 1;
    pub const RAIL: u16 = 2;
    pub const BUS: u16 = 3;
    pub const FERRY: u16 = 4;
    pub const FUNICULAR: u16 = 7;
    pub const TROLLEYBUS: u16 = 11;

    /// Whether it has stations and tracks of its own, where street modes have kerbs.
    pub fn is_trunk(&self) -> bool {
        matches!(self.route_type, Self::METRO | Self::RAIL | Self::FERRY | Self::FUNICULAR)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trip {
    pub id: Arc<str>,
    pub pattern: PatternIdx,
    pub timing: TimingIdx,
    pub service: ServiceIdx,
    pub block: Option<BlockIdx>,
    /// The first arrival. A frequency trip starts at the times in `frequencies` instead.
    pub start: ServiceTime,
    /// What its crew knows it by.
    pub number: Option<u32>,
    /// It is left over from an earlier timetable, so readers of this one do not know its id.
    pub is_retired: bool,
    #[serde(flatten)]
    pub(crate) details: Arc<TripDetails>,
}

impl Deref for Trip {
    type Target = TripDetails;
    fn deref(&self) -> &TripDetails {
        &self.details
    }
}

/// The fields of a trip that most trips have in common with many others, and so share.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TripDetails {
    pub frequencies: Vec<Frequency>,
    pub direction: Option<u8>,
    pub headsign: Option<Arc<str>>,
    pub short_name: Option<Arc<str>>,
    pub shape_id: Option<Arc<str>>,
    pub wheelchair_accessible: Option<bool>,
    pub bikes_allowed: Option<bool>,
    pub is_exceptional: bool,
    pub headsign_icons: Option<Arc<str>>,
    /// The licence of the line that its number counts within.
    pub licence: Option<u32>,
    /// The duties of a runs file that it is in, each on the days of a service.
    pub(crate) duties: Vec<(DutyIdx, ServiceIdx)>,
}

impl Trip {
    /// Whether the timetable promises only a headway (`exact_times=0`), so that there is no delay.
    pub fn keeps_headway(&self) -> bool {
        self.frequencies.iter().any(|frequency| !frequency.exact_times)
    }

    pub fn may_start_at(&self, start: ServiceTime) -> bool {
        self.keeps_headway() || self.starts().any(|exact| exact == start)
    }

    /// Each time of day at which the trip starts; nominal times if it only keeps a headway.
    pub fn starts(&self) -> impl Iterator<Item = ServiceTime> {
        let once = self.frequencies.is_empty().then_some(self.start);
        once.into_iter().chain(self.frequencies.iter().flat_map(Frequency::starts))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Frequency {
    pub start: ServiceTime,
    pub end: ServiceTime,
    pub headway_secs: u32,
    pub exact_times: bool,
}

impl Frequency {
    pub(crate) fn starts(&self) -> impl ExactSizeIterator<Item = ServiceTime> + use<> {
        (self.start.0..self.end.0).step_by(self.headway_secs as usize).map(ServiceTime)
    }
}

/// A route's stop sequence with its shape, shared by many trips.
#[derive(Debug)]
pub struct Pattern {
    pub route: RouteIdx,
    /// At least two, and never going back along the path.
    pub calls: Box<[Call]>,
    pub path: Arc<Path>,
    /// False when the path is only straight lines from stop to stop.
    pub has_shape: bool,
    /// Every start of every trip, of all services, in order of time.
    pub starts: Vec<(ServiceTime, TripIdx)>,
    /// For each call, the soonest arrival and the latest departure of any trip, from its start.
    pub reach_secs: Box<[(i32, i32)]>,
}

impl Pattern {
    pub fn first(&self) -> &Call {
        &self.calls[0]
    }

    pub fn last(&self) -> &Call {
        &self.calls[self.calls.len() - 1]
    }

    /// How many calls come before a point of the path.
    pub fn calls_before(&self, along_m: f64) -> usize {
        // Stops are spaced fairly evenly, so a walk from a guess reads less memory than a bisection.
        let count = self.calls.len();
        let guess = ((along_m / self.last().along_m * count as f64) as usize).min(count);
        let (before, after) = self.calls.split_at(guess);
        guess + after.iter().take_while(|call| call.along_m < along_m).count()
            - before.iter().rev().take_while(|call| call.along_m >= along_m).count()
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub stop: StopIdx,
    pub position: Position,
    pub stop_sequence: u32,
    pub along_m: f64,
    #[serde(flatten)]
    pub(crate) style: Arc<CallStyle>,
}

impl Deref for Call {
    type Target = CallStyle;
    fn deref(&self) -> &CallStyle {
        &self.style
    }
}

/// How a trip serves a stop. Few calls differ in this, so they share it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallStyle {
    pub pickup_type: u8,
    pub drop_off_type: u8,
    /// The timetable gives its times as exact.
    pub is_timepoint: bool,
    pub headsign: Option<Arc<str>>,
    /// Prague's two-letter codes for what riders can change to: here, and at the headsign.
    pub stop_icons: Option<Arc<str>>,
    pub headsign_icons: Option<Arc<str>>,
}

impl Call {
    const NOT_AVAILABLE: u8 = 1;

    pub fn picks_up(&self) -> bool {
        self.pickup_type != Self::NOT_AVAILABLE
    }

    pub fn drops_off(&self) -> bool {
        self.drop_off_type != Self::NOT_AVAILABLE
    }
}

/// A call's times, in seconds from the start of its trip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct CallTimes {
    pub arrival: i32,
    pub departure: i32,
    /// The feed left the times blank, and they were filled in by distance.
    pub interpolated: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Transfer {
    pub from: TransferEnd,
    pub to: TransferEnd,
    pub transfer_type: u8,
    pub min_transfer_secs: Option<u32>,
    pub max_wait_secs: Option<u32>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct TransferEnd {
    pub stop: Option<StopIdx>,
    pub route: Option<RouteIdx>,
    pub trip: Option<TripIdx>,
}
