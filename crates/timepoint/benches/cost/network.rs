//! A timetable on disk, with a simulated fleet to work it.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use jiff::Timestamp;
use tempfile::NamedTempFile;
use timepoint_engine::Report;
use timepoint_sim::{Fleet, Town, busy_time};
use timepoint_timetable::gtfs::{self, LoadOptions};
use timepoint_timetable::{DAY_SECS, ServiceDate, Timetable, UnixTime};

pub const FIX_EVERY_SECS: usize = timepoint_sim::FIX_EVERY_SECS as usize;
/// A Monday at noon.
const NOON: UnixTime = UnixTime(1_714_996_800);
/// A larger town runs for only a part of the day, which keeps it to 25 million stop times.
const WHOLE_DAY_VEHICLES: i64 = 20_100;

pub struct Network {
    name: String,
    pub zip: NamedTempFile,
    pub timetable: Arc<Timetable>,
    /// A time when much of it is running.
    pub start: UnixTime,
    /// How many are out then.
    pub vehicles: usize,
    size_limit: usize,
    pub seed: u64,
}

/// A second, with the reports sent in it.
pub type Second = (UnixTime, Vec<Report>);

impl Network {
    pub fn town(vehicles: usize, seed: u64) -> anyhow::Result<Self> {
        let today = ServiceDate::at(NOON, &jiff::tz::TimeZone::UTC);
        let span_secs = DAY_SECS.min(DAY_SECS * WHOLE_DAY_VEHICLES / vehicles.max(1) as i64);
        let town = Town { vehicles, zone: "UTC".into(), today, seed };
        Self::new("Town".into(), &town.zip_around_noon(span_secs as i32)?, NOON, vehicles, seed)
    }

    /// A zip or a folder. `is_today` is for a peer whose clock cannot be set.
    pub fn open(path: &Path, seed: u64, is_today: bool) -> anyhow::Result<Self> {
        let zip = if path.is_dir() { gtfs::zip_folder(path)? } else { std::fs::read(path)?.into() };
        let name = path.file_name().unwrap_or_default().display().to_string();
        let near = if is_today { Timestamp::now().into() } else { NOON };
        Self::new(name, &zip, near, usize::MAX, seed)
    }

    fn new(
        name: String,
        feed: &Bytes,
        near: UnixTime,
        size_limit: usize,
        seed: u64,
    ) -> anyhow::Result<Self> {
        let zip = NamedTempFile::with_suffix(".zip")?;
        std::fs::write(&zip, feed)?;
        let timetable = Arc::new(gtfs::load(feed, LoadOptions::default())?.timetable);
        let start = busy_time(&timetable, near);
        let network = Self { name, zip, timetable, start, vehicles: 0, size_limit, seed };
        let vehicles = network.seconds().take(FIX_EVERY_SECS).map(|(_, it)| it.len()).sum();
        Ok(Self { vehicles, ..network })
    }

    pub fn seconds(&self) -> impl Iterator<Item = Second> + use<> {
        self.seconds_from(self.start)
    }

    pub fn seconds_from(&self, start: UnixTime) -> impl Iterator<Item = Second> + use<> {
        let mut fleet = Fleet::new(self.timetable.clone(), self.size_limit, self.seed);
        (0..).map(move |second| (start + second, fleet.reports(start + second)))
    }

    /// How long the fleet takes to send so many fixes, within bounds.
    pub fn secs_for(&self, fixes: usize, least_secs: usize, most_secs: usize) -> usize {
        (fixes * FIX_EVERY_SECS / self.vehicles.max(1)).clamp(least_secs, most_secs)
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { name, vehicles, .. }, stop_times) = (self, self.timetable.stop_time_count());
        write!(f, "{name}: {vehicles} vehicles, {:.2} million stop times", stop_times as f64 / 1e6)
    }
}
