//! The demo's past: a last stretch that the engine really follows, and a made-up week before it.

use std::sync::Arc;

use foldhash::HashMap;
use timepoint_engine::lifecycle::RunId;
use timepoint_engine::{Engine, Event, EventKind, LiveRun, StopVisit};
use timepoint_performance::Filing;
use timepoint_sim::{FIX_EVERY_SECS, Fleet, past_runs};
use timepoint_store::Facts;
use timepoint_timetable::{DatedTrip, ServiceDate, UnixTime};
use tokio::task::block_in_place;

use super::SEED;
use crate::server::{Hub, Live};
use crate::timetables::Opened;

/// Long enough for a few runs to end, which can then be played back.
const RECENT_SECS: i64 = 1800;
/// A larger fleet gets a shorter stretch, so that the start stays quick.
const RECENT_REPORTS: usize = 5000;
const DAYS: i32 = 7;
/// A larger timetable gets fewer days.
const VISITS_LIMIT: usize = 3_000_000;

/// Stores what a server would have, from which this one then recovers. Returns the fleet, ready for
/// the second of `until`, and when it set out.
pub async fn record_recent(
    new_fleet: impl Fn() -> Fleet,
    opened: &Opened,
    until: UnixTime,
    hub: &Hub,
) -> anyhow::Result<(Fleet, UnixTime)> {
    let (timetable, mut sample) = (&opened.timetable, new_fleet());
    let size: usize = (0..FIX_EVERY_SECS).map(|second| sample.reports(until + second).len()).sum();
    let from = until - RECENT_SECS.min(FIX_EVERY_SECS * (RECENT_REPORTS / size.max(1)) as i64);
    let (mut fleet, mut engine) = (new_fleet(), Engine::new(timetable.clone(), SEED));
    let (mut facts, mut beginnings) = (Facts::default(), Beginnings::default());
    for now in (from.0..until.0).map(UnixTime) {
        engine.tick(now);
        let (reports, mut events) = (fleet.reports(now), Vec::new());
        if now == from {
            beginnings.unseen = fleet.journeys().map(|(trip, it)| (trip, it.to_vec())).collect();
        }
        for report in reports {
            let outcome = engine.report(&report, now)?;
            facts.add_report(&report, now, &outcome, timetable);
            if let Some(run) = &outcome.run {
                events.extend(beginnings.make_up(run, &report.vehicle_id));
            }
        }
        events.extend(engine.drain_events().map(|event| beginnings.renumber(event)));
        for event in events {
            hub.archive.note(&event, timetable);
            facts.add_event(event, now.timestamp(), timetable, &opened.version.id);
        }
    }
    hub.store.commit(facts).await?;
    Ok((fleet, from))
}

/// The fleet sets out in the middle of its trips. These are the visits that it would have made before.
#[derive(Default)]
struct Beginnings {
    unseen: HashMap<DatedTrip, Vec<(UnixTime, UnixTime)>>,
    lengths: HashMap<RunId, usize>,
}

impl Beginnings {
    /// Only a run's first fix gives any.
    fn make_up(&mut self, run: &LiveRun, vehicle_id: &Arc<str>) -> Vec<Event> {
        let Some(times) = self.unseen.remove(&run.trip) else { return Vec::new() };
        self.lengths.insert(run.id, run.call);
        let events = times[..run.call].iter().enumerate().map(|(call, &(arrival, departure))| {
            let visit = StopVisit { call, arrival, departure, skipped: false };
            let kind = EventKind::Visit { ordinal: call, visit };
            Event { run: run.id, vehicle_id: vehicle_id.clone(), trip: run.trip, kind }
        });
        events.collect()
    }

    fn renumber(&self, mut event: Event) -> Event {
        if let EventKind::Visit { ordinal, .. } | EventKind::Rewound { kept: ordinal } =
            &mut event.kind
        {
            *ordinal += self.lengths.get(&event.run).unwrap_or(&0);
        }
        event
    }
}

/// It holds the archive meanwhile, so that nobody reads a part of the week.
pub async fn make_up_week(hub: Arc<Hub>, live: Arc<Live>, until: UnixTime) -> anyhow::Result<()> {
    let snapshot = live.snapshot();
    let (timetable, turn) = (&*snapshot.timetable, hub.archive.turn(&snapshot, until).await);
    let (today, mut visit_count) = (ServiceDate::at(until, &timetable.zone), 0);
    for date in today.plus_days(-DAYS).through(today).rev() {
        let mut filing = Filing::new(timetable, date);
        block_in_place(|| {
            filing.plan(None, UnixTime(0), until);
            for (run, visits) in past_runs(timetable, date, until, SEED) {
                filing.add_run(&run, &visits).is_made_up = true;
                visit_count += visits.len();
            }
        });
        turn.save(filing, until).await?;
        if visit_count >= VISITS_LIMIT {
            break;
        }
    }
    Ok(())
}
