//! Makes an engine from the store: at a start, after a failed commit, and for a new timetable.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use timepoint_engine::Engine;
use timepoint_engine::lifecycle::Actor;
use timepoint_store::{Facts, Recall, RunFilter, RunRecord, Step, Store, TripRecord};
use timepoint_timetable::{Succession, Timetable, UnixTime};

use super::Desk;
use crate::timetables::Version;

/// Moves the live runs to `new` from the timetable that was in force until now.
pub async fn succeed(
    store: &Store,
    old: &Timetable,
    new: &mut Timetable,
    version: &Version,
    now: UnixTime,
) -> anyhow::Result<()> {
    let runs = live_runs(store).await?;
    Ok(store.commit(carry(&runs, old, new, version, now)).await?)
}

/// The same at a start, when the timetables that runs are on have to be loaded again.
pub async fn succeed_stored(
    store: &Store,
    new: &mut Timetable,
    version: &Version,
    now: UnixTime,
) -> anyhow::Result<()> {
    let runs = live_runs(store).await?;
    let others: BTreeSet<_> =
        runs.iter().map(|run| &run.trip.timetable_id).filter(|id| **id != version.id).collect();
    for id in others {
        let own: Vec<_> = runs.iter().filter(|run| run.trip.timetable_id == *id).cloned().collect();
        match Version::stored(store, id, version.text).await {
            Ok((_, old)) => store.commit(carry(&own, &old, new, version, now)).await?,
            Err(error) => tracing::warn!(
                "cannot load the timetable that {} runs began on: {error:#}",
                own.len()
            ),
        }
    }
    Ok(())
}

async fn live_runs(store: &Store) -> timepoint_store::Result<Vec<RunRecord>> {
    store.runs(RunFilter { is_live: Some(true), ..RunFilter::default() }).await
}

/// A run with no counterpart stays on record under its old timetable, which is kept for it.
fn carry(
    runs: &[RunRecord],
    old: &Timetable,
    new: &mut Timetable,
    version: &Version,
    now: UnixTime,
) -> Facts {
    let mut succession = Succession::new(old, new);
    succession.keep_last_night(now);
    let carried: Vec<_> = runs
        .iter()
        .filter_map(|run| Some((run.id, succession.carry(run.trip.find_in(old)?))))
        .collect();
    let mut facts = Facts::default();
    for (run, dated) in carried.into_iter().filter(|(_, dated)| !new.trips[dated.trip].is_retired) {
        facts.carry(run, TripRecord::new(dated, new, &version.id));
    }
    facts
}

pub async fn rebuild(
    store: &Store,
    timetable: Arc<Timetable>,
    version: Arc<Version>,
    now: Timestamp,
) -> anyhow::Result<Desk> {
    let Recall { vehicles, stranded } = store.recall(&timetable, now.into()).await?;
    let mut engine = Engine::new(timetable.clone(), getrandom::u64()?);
    for vehicle in vehicles {
        engine.recollect(&vehicle, now.into());
    }
    let mut facts = Facts::default();
    for (run, end) in stranded.iter().filter_map(|run| Some((run.id, run.state.abandoned()?))) {
        facts.add_step(Step::new(run, end, Actor::System, now));
    }
    Ok(Desk { engine, facts, timetable, version, now })
}
