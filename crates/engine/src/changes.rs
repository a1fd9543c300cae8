//! Service changes: what an operator or a dispatcher says is different about one day's trip.

use std::sync::Arc;

use foldhash::HashMap;
use timepoint_timetable::{DatedTrip, ServiceDate, ServiceTime, Timetable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceChange {
    pub trip_id: String,
    pub date: ServiceDate,
    /// Needed only for a frequency trip.
    pub start: Option<ServiceTime>,
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Cancel,
    Platform { stop_id: String, platform: Arc<str> },
}

/// All that is changed about one dated trip.
#[derive(Debug, Default)]
pub struct TripChanges {
    pub is_cancelled: bool,
    /// By call.
    pub platforms: Vec<(usize, Arc<str>)>,
}

impl ServiceChange {
    pub fn dated_trip(&self, timetable: &Timetable) -> Option<DatedTrip> {
        let own_start =
            || timetable.trips.find(&self.trip_id).map(|trip| timetable.trips[trip].start);
        timetable.dated_trip(&self.trip_id, self.date, self.start.or_else(own_start)?)
    }
}

/// Later changes win. One that the timetable does not know changes nothing.
pub(crate) fn by_trip(
    changes: &[ServiceChange],
    timetable: &Timetable,
) -> HashMap<DatedTrip, TripChanges> {
    let mut by_trip = HashMap::<_, TripChanges>::default();
    for (dated, kind) in
        changes.iter().filter_map(|change| Some((change.dated_trip(timetable)?, &change.kind)))
    {
        let trip = by_trip.entry(dated).or_default();
        match kind {
            ChangeKind::Cancel => trip.is_cancelled = true,
            ChangeKind::Platform { stop_id, platform } => {
                let calls = timetable.schedule(dated).pattern.calls.iter().enumerate();
                let there = calls.filter(|(_, call)| *timetable.stops[call.stop].id == **stop_id);
                trip.platforms.splice(..0, there.map(|(call, _)| (call, platform.clone())));
            }
        }
    }
    by_trip
}
