//! GTFS rows. Whatever loads has times and distances in order, and its trips can be driven.

use std::io::{Cursor, Write};
use std::sync::Arc;

use timepoint_engine::{Fix, Hints, Report};
use timepoint_timetable::Timetable;
use timepoint_timetable::gtfs::{self, LoadOptions};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use crate::town;

pub fn run(bytes: &[u8]) -> bool {
    let Some(timetable) = load(bytes) else { return false };
    let mut reports = Vec::new();
    for trip in timetable.trips.iter() {
        let (pattern, times) = (&timetable.patterns[trip.pattern], &timetable.timings[trip.timing]);
        assert!(times.len() >= 2 && times.len() == pattern.calls.len());
        assert!(times.iter().flat_map(|it| [it.arrival, it.departure]).is_sorted());
        assert!(pattern.calls.iter().map(|it| it.along_m).is_sorted());
        assert!(pattern.last().along_m.is_finite());
        let position = pattern.calls[1].position;
        reports.push(Ok(Report {
            vehicle_id: format!("V{}", reports.len()).into(),
            timestamp: None,
            fix: Some(Fix { position, speed_mps: None, bearing: None, odometer_m: None }),
            occupancy: None,
            hints: Hints { trip_id: Some(trip.id.clone()), ..Hints::default() },
        }));
    }
    town::take(&Arc::new(timetable), &reports).is_some()
}

/// A feed as one text, in which `#` and a name begin each file. A zip would fail its checksums.
pub fn load(bytes: &[u8]) -> Option<Timetable> {
    let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
    let stored = SimpleFileOptions::default().compression_method(CompressionMethod::Stored);
    for file in bytes.split(|&byte| byte == b'#').skip(1) {
        let mut parts = file.splitn(2, |&byte| byte == b'\n');
        zip.start_file(String::from_utf8_lossy(parts.next()?), stored).ok()?;
        zip.write_all(parts.next()?).ok()?;
    }
    let zip = zip.finish().ok()?.into_inner().into();
    Some(gtfs::load(&zip, LoadOptions::default()).ok()?.timetable)
}
