//! Writes `feeds/<time>/` at a fixed interval, whenever a run is live.

use std::path::{Path, PathBuf};
use std::{fs, io};

use timepoint_engine::Engine;
use timepoint_timetable::UnixTime;
use timepoint_views::alerts::Alerts;
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};

pub struct FeedFiles {
    folder: PathBuf,
    every_secs: i64,
    next: UnixTime,
    writers: [(FeedKind, FeedWriter); 2],
}

impl FeedFiles {
    pub fn new(out: &Path, every_secs: i64) -> Self {
        let kinds = [FeedKind::TripUpdates, FeedKind::VehiclePositions];
        let writers = kinds.map(|kind| (kind, FeedWriter::new(kind, Format::Protobuf)));
        Self { folder: out.join("feeds"), every_secs, next: UnixTime(0), writers }
    }

    /// Writes the feeds that fall due before the next report, which comes at `time`.
    pub fn write_before(&mut self, time: UnixTime, engine: &mut Engine) -> io::Result<()> {
        while self.next < time {
            engine.tick(self.next);
            if engine.snapshot().vehicles(self.next).all(|vehicle| vehicle.run.is_none()) {
                self.next = time + (-time.0).rem_euclid(self.every_secs);
                break;
            }
            let folder = self.folder.join(self.next.0.to_string());
            fs::create_dir_all(&folder)?;
            for (kind, writer) in &mut self.writers {
                fs::write(
                    folder.join(format!("{}.pb", kind.name())),
                    writer.write(engine.snapshot(), &Alerts::default(), self.next),
                )?;
            }
            self.next = self.next + self.every_secs;
        }
        Ok(())
    }
}
