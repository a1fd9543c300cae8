//! Keeps the right timetable in force.
//!
//! Each good one that the source publishes is stored. The one in force is the latest that has
//! reached its first service day, so a restart, with the source up or down, makes the same choice.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use arc_swap::ArcSwap;
use timepoint_store::{Store, StoreError, TimetableRecord};
use timepoint_timetable::{ServiceDate, Timetable};
use tokio::sync::Mutex;

use super::source::{self, Stamp};
use super::{Source, Version};
use crate::cli::ReadingOptions;
use crate::files::glance;
use crate::outage::Outage;
use crate::server::{Clock, Hub, Live, NotStored, succeed_stored};

/// How soon a URL that failed is asked again, and how soon a store that failed is tried again.
const RETRY: Duration = Duration::from_mins(5);
const STORE_RETRY: Duration = Duration::from_secs(15);
/// The specification asks that a published timetable be good for this long.
const NOTICE_DAYS: i32 = 7;

pub struct Keeper {
    source: Source,
    /// Held while a timetable is fetched or built, so that there is one at a time.
    turn: Mutex<Seen>,
    pub status: ArcSwap<Status>,
}

#[derive(Default)]
struct Seen {
    stamp: Stamp,
    outage: Outage,
    /// Set where it was the store that failed, and not what the source has.
    retry_at: Option<Instant>,
}

impl Seen {
    fn note(&mut self, work: &str, result: anyhow::Result<()>) {
        let is_ours =
            result.as_ref().is_err_and(|error| error.is::<StoreError>() || error.is::<NotStored>());
        self.retry_at = is_ours.then(|| Instant::now() + STORE_RETRY);
        self.outage.note(work, result);
    }
}

#[derive(Clone, Default)]
pub struct Status {
    /// The one in force, then those that wait.
    pub timetables: Vec<TimetableRecord>,
    /// Why the source's latest was not taken.
    pub error: Option<String>,
}

impl Status {
    /// Whether somebody must see to the source: what it has is unusable, or has run out.
    fn is_failing(&self, today: ServiceDate) -> bool {
        self.error.is_some() || self.timetables.iter().all(|it| has_ended(it, today))
    }
}

pub struct Opened {
    pub keeper: Keeper,
    pub version: Version,
    pub timetable: Arc<Timetable>,
    pub clock: Clock,
}

impl Keeper {
    /// The clock is made here, since `--now` may be in the timetable's zone.
    pub async fn open(
        source: Source,
        reading: &ReadingOptions,
        store: &Store,
        clock_for: impl Fn(&Timetable) -> anyhow::Result<Clock>,
    ) -> anyhow::Result<Opened> {
        let (mut seen, stored) = (Seen::default(), store.timetables().await?);
        // A mistyped source is not a source that is down, and another source is another agency's.
        let own: Vec<_> =
            stored.iter().filter(|it| it.source == source.to_string()).cloned().collect();
        let fetched = async {
            let (zip, stamp) = source.fetch().await?;
            let version = Version::new(zip, reading)?;
            seen.stamp = stamp;
            let timetable = version.load()?;
            let record = record(&source, &version, &timetable);
            if stored.last() != Some(&record) {
                check_dates(
                    &record,
                    &own,
                    ServiceDate::at(clock_for(&timetable)?.now(), &timetable.zone),
                )?;
                store.save_timetable(&record, &version.zip).await?;
            }
            anyhow::Ok((version, timetable))
        };
        let work = format!("load the timetable {source}");
        let (version, timetable) =
            match (fetched.await, stored.last().filter(|&latest| own.contains(latest))) {
                (Ok(fetched), _) => fetched,
                (Err(error), Some(latest)) => {
                    seen.note(&work, Err(error));
                    tracing::info!("starting with the last good timetable");
                    Version::stored(store, &latest.id, reading).await?
                }
                (Err(error), None) => return Err(error.context(format!("cannot {work}"))),
            };
        let clock = clock_for(&timetable)?;
        let today = ServiceDate::at(clock.now(), &timetable.zone);
        let timetables = from_in_force(store.timetables().await?, today);
        announce(&timetables, today);
        let (version, mut timetable) = match timetables.first().filter(|it| it.id != version.id) {
            Some(earlier) => {
                drop(timetable);
                Version::stored(store, &earlier.id, reading).await?
            }
            None => (version, timetable),
        };
        succeed_stored(store, &mut timetable, &version, clock.now()).await?;
        let status = Status { timetables, error: seen.outage.cause().map(String::from) };
        let keeper = Self { source, turn: Mutex::new(seen), status: ArcSwap::from_pointee(status) };
        Ok(Opened { keeper, version, timetable: Arc::new(timetable), clock })
    }

    /// Watches a file, asks a URL at each interval, and has a waiting timetable take over in time.
    pub async fn watch(
        hub: Arc<Hub>,
        live: Arc<Live>,
        url_interval: Duration,
    ) -> anyhow::Result<()> {
        let keeper = hub.keeper.wait().await;
        let (mut asked, mut glimpsed) = (Instant::now(), keeper.source.stamp());
        let runs_path = source::runs_path(&live.version().reading);
        let mut runs = runs_path.as_deref().map(glance);
        let (mut takeover, mut retry_at) = (Outage::default(), Instant::now());
        let mut today = live.today();
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            let seen = &mut *keeper.turn.lock().await;
            let interval =
                if seen.outage.cause().is_some() { RETRY.min(url_interval) } else { url_interval };
            let stamp = keeper.source.stamp();
            // Files that are still being written are left until they hold still.
            let is_still = std::mem::replace(&mut glimpsed, stamp.clone()) == stamp;
            let is_due = match keeper.source {
                Source::Url(_) => asked.elapsed() >= interval,
                _ => is_still && stamp != seen.stamp,
            };
            let has_new_runs =
                std::mem::replace(&mut runs, runs_path.as_deref().map(glance)) != runs;
            if has_new_runs {
                seen.stamp = Stamp::default();
            }
            if is_due || has_new_runs || seen.retry_at.is_some_and(|time| Instant::now() >= time) {
                asked = Instant::now();
                drop(keeper.look(seen, &hub, &live).await);
            }
            let timetables = keeper.status.load().timetables.clone();
            let in_force = from_in_force(timetables, live.today()).into_iter().next();
            if in_force.is_some_and(|it| it.id != live.version().id) && Instant::now() >= retry_at {
                let settled = keeper.settle(None, &hub, &live).await;
                if takeover.note("put the next timetable in force", settled).is_none() {
                    retry_at = Instant::now() + STORE_RETRY;
                }
            }
            if std::mem::replace(&mut today, live.today()) != today {
                announce(&keeper.status.load().timetables, today);
            }
            keeper.set_gauge(&hub, &live);
        }
    }

    /// Fetches the source now, whether or not it seems to have changed.
    pub async fn reload(&self, hub: &Hub, live: &Live) -> Result<(), String> {
        let seen = &mut *self.turn.lock().await;
        seen.stamp = Stamp::default();
        self.look(seen, hub, live).await
    }

    async fn look(&self, seen: &mut Seen, hub: &Hub, live: &Live) -> Result<(), String> {
        let taken = self.take(seen, hub, live).await;

        seen.note(&format!("load the timetable {}", self.source), taken);
        let error = seen.outage.cause().map(String::from);
        self.status.rcu(|status| Status { error: error.clone(), ..Status::clone(status) });
        self.set_gauge(hub, live);
        error.map_or(Ok(()), Err)
    }

    pub fn set_gauge(&self, hub: &Hub, live: &Live) {
        hub.front.metrics.set_timetable_failing(self.status.load().is_failing(live.today()));
    }

    async fn take(&self, seen: &mut Seen, hub: &Hub, live: &Live) -> anyhow::Result<()> {
        // A file that fails is left until it changes. A URL is asked again, without conditions.
        let known = std::mem::replace(&mut seen.stamp, self.source.stamp());
        let Some((zip, stamp)) = self.source.fetch_changed(&known).await? else {
            seen.stamp = known;
            return Ok(());
        };
        let version = Version::new(zip, &live.version().reading)?;
        let known = self.status.load_full();
        if known.timetables.last().is_none_or(|latest| latest.id != version.id) {
            let timetable = version.load()?;
            let (record, today) = (record(&self.source, &version, &timetable), live.today());
            check_dates(&record, &known.timetables, today)?;
            hub.store.save_timetable(&record, &version.zip).await?;
            self.settle(Some((version, timetable)), hub, live).await?;
        }
        seen.stamp = stamp;
        Ok(())
    }

    /// Puts the right one in force. `built` saves loading it again.
    async fn settle(
        &self,
        built: Option<(Version, Timetable)>,
        hub: &Hub,
        live: &Live,
    ) -> anyhow::Result<()> {
        let (current, today) = (live.version(), live.today());
        let timetables = from_in_force(hub.store.timetables().await?, today);
        let id = timetables.first().context("no timetable is stored")?.id.clone();
        if id != current.id {
            let (version, timetable) = match built.filter(|(version, _)| version.id == id) {
                Some(built) => built,
                None => Version::stored(&hub.store, &id, &current.reading).await?,
            };
            // Riders need the new timetable more than planners need the old one's last minutes.
            drop(hub.file_open_days(live).await);
            hub.change_timetable(version, timetable).await?;
            tracing::info!("a new timetable is in force");
        }
        announce(&timetables, today);
        self.status
            .rcu(|status| Status { timetables: timetables.clone(), ..Status::clone(status) });
        Ok(())
    }

    /// Deletes the timetables that have had their day.
    pub async fn tidy(&self, store: &Store, live: &Live) -> timepoint_store::Result<()> {
        let Ok(_turn) = self.turn.try_lock() else { return Ok(()) };
        store.drop_timetables_before(&live.version().id).await
    }
}

fn record(source: &Source, version: &Version, timetable: &Timetable) -> TimetableRecord {
    let days = timetable.service_days().map(std::ops::RangeInclusive::into_inner);
    TimetableRecord { id: version.id.clone(), source: source.to_string(), days }
}

fn check_dates(
    published: &TimetableRecord,
    known: &[TimetableRecord],
    today: ServiceDate,
) -> anyhow::Result<()> {
    let is_useful = !has_ended(published, today) || known.iter().all(|it| has_ended(it, today));
    ensure!(is_useful, "it has no trips today or later, and the one in force has");
    Ok(())
}

fn has_ended(record: &TimetableRecord, today: ServiceDate) -> bool {
    record.days.is_none_or(|(_, last)| last < today)
}

/// The one in force, and those published after it. One that has yet to begin waits, unless nothing
/// runs meanwhile.
fn from_in_force(mut published: Vec<TimetableRecord>, today: ServiceDate) -> Vec<TimetableRecord> {
    let first_day = |place: &usize| published[*place].days.map(|(first, _)| first);
    let begun = (0..published.len()).rfind(|place| first_day(place) <= Some(today));
    let soonest = (begun.map_or(0, |place| place + 1)..published.len()).rev().min_by_key(first_day);
    let running = begun.filter(|&place| !has_ended(&published[place], today));
    published.split_off(running.or(soonest).or(begun).unwrap_or(0))
}

/// Says what waits, and whether trips have run out or soon will.
fn announce(timetables: &[TimetableRecord], today: ServiceDate) {
    let mut days = timetables.iter().filter_map(|it| it.days);
    let end = days.clone().map(|(_, last)| last).max();
    let Some((first, last)) = days.next() else { return };
    if !(first..=last).contains(&today) {
        let (first, last, today) = (first.civil(), last.civil(), today.civil());
        tracing::warn!(
            "the timetable runs from {first} to {last}, so it has no trips today, {today}"
        );
    } else if let Some(end) = end.filter(|end| end.days_since(today) < NOTICE_DAYS) {
        tracing::warn!("the timetable ends on {}, and no newer one is waiting", end.civil());
    }
    for (first, _) in days {
        tracing::info!("a newer timetable waits for its first service day, {}", first.civil());
    }
}
