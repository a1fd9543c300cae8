//! The demo's past: a last stretch that the engine really follows, and a made-up week before it.

use std::sync::Arc;

use timepoint_engine::Engine;
use timepoint_performance::Filing;
use timepoint_sim::{Fleet, past_runs};
use timepoint_store::Facts;
use timepoint_timetable::{ServiceDate, UnixTime};
use tokio::task::block_in_place;

use super::SEED;
use crate::server::{Hub, Live};
use crate::timetables::Opened;

/// Long enough for a few runs to end, which can then be played back.
const RECENT_SECS: i64 = 1800;
/// A larger fleet gets a shorter stretch, so that the start stays quick.
const RECENT_REPORTS: usize = 5000;
/// The fleet's trackers each report once in this time.
const ROUND_SECS: i64 = 5;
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
    let size: usize = (0..ROUND_SECS).map(|second| sample.reports(until + second).len()).sum();
    let from = until - RECENT_SECS.min(ROUND_SECS * (RECENT_REPORTS / size.max(1)) as i64);
    let (mut fleet, mut engine) = (new_fleet(), Engine::new(timetable.clone(), SEED));
    let mut facts = Facts::default();
    for now in (from.0..until.0).map(UnixTime) {
        engine.tick(now);
        for report in fleet.reports(now) {
            facts.add_report(&report, now, &engine.report(&report, now)?, timetable);
        }
        for event in engine.drain_events() {
            hub.archive.note(&event, timetable);
            facts.add_event(event, now.timestamp(), timetable, &opened.version.id);
        }
    }
    hub.store.commit(facts).await?;
    Ok((fleet, from))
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
