//! Stops that vehicles have gone round. One vehicle may have lost its way; two in a row are a detour.

use std::collections::BTreeMap;
use std::sync::Arc;

use rpds::RedBlackTreeMapSync;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DatedTrip, PatternIdx, Timetable, UnixTime};

use super::{Concern, Trouble};
use crate::lifecycle::RunId;
use crate::{Event, EventKind, Snapshot};

/// Long enough to span the wait between two buses on an hourly line.
const REMEMBERED_SECS: i64 = 3 * 3600;

/// By pattern and call: the latest runs in a row that have bypassed it.
#[derive(Clone, Debug, Default)]
pub struct Bypasses(RedBlackTreeMapSync<(PatternIdx, usize), Streak>);

#[derive(Clone, Debug)]
struct Streak {
    latest: Sighting,
    before: Option<Sighting>,
}

#[derive(Clone, Debug)]
struct Sighting {
    run: RunId,
    vehicle_id: Arc<str>,
    trip: DatedTrip,
    time: UnixTime,
    way: Arc<[Position]>,
}

#[derive(Debug)]
pub struct Bypass {
    pub calls: Vec<usize>,
    /// As the latest vehicle drove it.
    pub way: Arc<[Position]>,
}

impl Bypasses {
    pub(crate) fn note(
        &mut self,
        event: &Event,
        way: impl FnOnce() -> Arc<[Position]>,
        timetable: &Timetable,
    ) {
        let EventKind::Visit { visit, .. } = event.kind else { return };
        let place = (timetable.trips[event.trip.trip].pattern, visit.call);
        let known = self.0.get(&place).map(|streak| streak.latest.clone());
        if visit.skipped {
            let Event { run, trip, .. } = *event;
            let latest = Sighting {
                run,
                vehicle_id: event.vehicle_id.clone(),
                trip,
                time: visit.departure,
                way: way(),
            };
            let before =
                known.filter(|it| it.run != run && latest.time - it.time <= REMEMBERED_SECS);
            self.0.insert_mut(place, Streak { latest, before });
        } else if known.is_some() {
            self.0.remove_mut(&place);
        }
    }

    /// Those that no service change has dealt with yet.
    pub(super) fn repeated(&self, snapshot: &Snapshot, now: UnixTime) -> Vec<Concern> {
        let mut by_run = BTreeMap::<_, (_, _, Vec<_>)>::new();
        for (&(_, call), Streak { latest, before }) in &self.0 {
            let is_open = now - latest.time <= REMEMBERED_SECS
                && !snapshot.changes_to(latest.trip).skips(call);
            if let Some(before) = before.as_ref().filter(|_| is_open) {
                by_run
                    .entry((latest.run, Arc::as_ptr(&latest.way)))
                    .or_insert((latest, before, Vec::new()))
                    .2
                    .push(call);
            }
        }
        let mut found: Vec<_> = by_run.into_values().collect();
        found.sort_by_key(|(latest, _, calls)| (latest.trip, calls[0]));
        let concerns = found.into_iter().map(|(latest, before, calls)| Concern {
            bypass: Some(Arc::new(Bypass { calls, way: latest.way.clone() })),
            ..Concern::new(
                Trouble::Detour,
                latest.trip,
                &[&latest.vehicle_id, &before.vehicle_id],
                None,
            )
        });
        concerns.collect()
    }
}
