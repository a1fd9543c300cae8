//! Makes an engine from the store: at a start, after a failed commit, and for a new timetable.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use timepoint_engine::lifecycle::Actor;
use timepoint_engine::{Checkpoint, Engine};
use timepoint_store::{Facts, Recall, RunRecord, Step, Store, TripRecord};
use timepoint_timetable::{ServiceDate, Succession, Timetable, UnixTime};

use super::{Desk, Hub};
use crate::timetables::Version;

/// Moves the runs to `new` from the timetable that was in force until now.
pub async fn succeed(
    store: &Store,
    old: &Timetable,
    new: &mut Timetable,
    version: &Version,
    now: UnixTime,
) -> anyhow::Result<()> {
    let runs = runs_to_carry(store, new, now).await?;
    Ok(store.commit(carry(&runs, old, new, version, now)).await?)
}

/// The same at a start, when earlier timetables have to be loaded again: those that runs are on,
/// and the one whose night trips run into this one's first day.
pub async fn succeed_stored(
    store: &Store,
    new: &mut Timetable,
    version: &Version,
    now: UnixTime,
) -> anyhow::Result<()> {
    let (runs, today) = (runs_to_carry(store, new, now).await?, ServiceDate::at(now, &new.zone));
    let (stored, is_first_day) =
        (store.timetables().await?, new.service_days().is_some_and(|days| *days.start() == today));
    let predecessor =
        stored.iter().take_while(|it| it.id != version.id).last().filter(|_| is_first_day);
    for earlier in stored.iter().rev().filter(|it| it.id != version.id) {
        let own: Vec<_> =
            runs.iter().filter(|run| run.trip.timetable_id == earlier.id).cloned().collect();
        if own.is_empty() && predecessor != Some(earlier) {
            continue;
        }
        match Version::stored(store, &earlier.id, &version.reading).await {
            Ok((_, old)) => store.commit(carry(&own, &old, new, version, now)).await?,
            Err(error) => tracing::warn!(
                "cannot load the timetable that {} runs began on: {error:#}",
                own.len()
            ),
        }
    }
    Ok(())
}

/// Live runs, and each vehicle's last ended one if `new` does not know its trip: a board or an
/// unchanged hint must not take that trip for one still to come.
async fn runs_to_carry(
    store: &Store,
    new: &Timetable,
    now: UnixTime,
) -> timepoint_store::Result<Vec<RunRecord>> {
    let (mut runs, ended): (Vec<_>, Vec<_>) =
        store.recent_runs(now).await?.into_iter().partition(|run| !run.state.is_final());
    let last: BTreeMap<_, _> = ended.into_iter().map(|run| (run.vehicle_id.clone(), run)).collect();
    runs.extend(last.into_values().filter(|run| run.trip.find_in(new).is_none()));
    Ok(runs)
}

/// A run with no counterpart stays on record under its old timetable, which is kept while it is live.
fn carry(
    runs: &[RunRecord],
    old: &Timetable,
    new: &mut Timetable,
    version: &Version,
    now: UnixTime,
) -> Facts {
    let mut succession = Succession::new(old, new);
    succession.keep_last_night(now);
    let carried = runs.iter().filter_map(|run| {
        let was = run.trip.find_in(old)?;
        Some((
            run.id,
            if run.state.is_final() { succession.counterpart(was)? } else { succession.carry(was) },
        ))
    });
    let carried: Vec<_> = carried.collect();
    let mut facts = Facts::default();
    for (run, dated) in carried.into_iter().filter(|(_, dated)| !new.trips[dated.trip].is_retired) {
        facts.carry(run, TripRecord::new(dated, new, &version.id));
    }
    facts
}

pub async fn rebuild(
    Hub { store, archive, .. }: &Hub,
    timetable: Arc<Timetable>,
    version: Arc<Version>,
    learned: Option<Checkpoint>,
    now: Timestamp,
) -> anyhow::Result<Desk> {
    let Recall { vehicles, stranded } = store.recall(&timetable, now.into()).await?;
    let mut engine = Engine::new(timetable.clone(), getrandom::u64()?);
    if let Some(learned) = &learned {
        engine.restore(learned);
    }
    for vehicle in vehicles {
        engine.recollect(&vehicle, now.into());
    }
    let mut facts = Facts::default();
    for (run, end) in stranded.iter().filter_map(|run| Some((run.id, run.state.abandoned()?))) {
        facts.add_step(Step::new(run, end, Actor::System, now));
    }
    Ok(Desk { engine, facts, archive: archive.clone(), timetable, version, now })
}
