//! A timetable on disk, with a simulated fleet to work it.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use timepoint_engine::Report;
use timepoint_sim::{Fleet, Town, busy_time};
use timepoint_timetable::gtfs::{self, LoadOptions};
use timepoint_timetable::{ServiceDate, Timetable, UnixTime};

/// A Monday at noon.
const NOON: UnixTime = UnixTime(1_714_996_800);

pub struct Network {
    pub path: PathBuf,
    pub timetable: Arc<Timetable>,
    /// A time when much of it is running.
    pub start: UnixTime,
    pub seed: u64,
}

impl Network {
    pub fn town(vehicles: usize, seed: u64, folder: &Path) -> anyhow::Result<Self> {
        let today = ServiceDate::at(NOON, &jiff::tz::TimeZone::UTC);
        let path = folder.join(format!("town-for-{vehicles}.zip"));
        std::fs::write(&path, Town { vehicles, zone: "UTC".into(), today, seed }.zip()?)?;
        Self::open(path, seed)
    }

    pub fn open(path: PathBuf, seed: u64) -> anyhow::Result<Self> {
        let feed = std::fs::read(&path)?.into();
        let timetable = Arc::new(gtfs::load(&feed, LoadOptions::default())?.timetable);
        Ok(Self { path, start: busy_time(&timetable, NOON), timetable, seed })
    }

    /// Each second from the start, with the reports sent in it.
    pub fn seconds(&self) -> impl Iterator<Item = (UnixTime, Vec<Report>)> + use<> {
        self.seconds_from(self.start)
    }

    pub fn seconds_from(
        &self,
        start: UnixTime,
    ) -> impl Iterator<Item = (UnixTime, Vec<Report>)> + use<> {
        let mut fleet = Fleet::new(self.timetable.clone(), usize::MAX, self.seed);
        (0..).map(move |second| (start + second, fleet.reports(start + second)))
    }
}

impl fmt::Display for Network {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.path.file_name().unwrap_or_default().display();
        let vehicles = self.seconds().take(5).flat_map(|(_, reports)| reports).count();
        write!(f, "{name}: {} stop times, {vehicles} vehicles", self.timetable.stop_time_count())
    }
}
