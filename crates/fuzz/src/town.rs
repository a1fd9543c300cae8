//! The small town, in Prague's conventions, that the targets work on. It is the first GTFS seed.

use std::sync::{Arc, LazyLock};

use timepoint::inputs::contract::Checked;
use timepoint_engine::{Engine, Snapshot};
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{Timetable, UnixTime};
use timepoint_views::alerts::Alerts;
use timepoint_views::golemio::side_data::SideData;
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};

/// 08:06 on 2026-05-04, in Prague.
pub const NOW: UnixTime = UnixTime(1_777_874_760);

pub static TIMETABLE: LazyLock<Arc<Timetable>> = LazyLock::new(|| {
    let feed = include_str!("../seeds/gtfs.txt").split("\n\n").next().unwrap();
    Arc::new(crate::gtfs::load(feed.as_bytes()).unwrap())
});

pub fn side_data() -> SideData {
    let mut side = SideData::default();
    for node in 1..=5 {
        side.cis_stops.insert(61_000 + node, vec![(node, 1), (node, 2)]);
        side.cis_stops.insert(5_400_000 + node, vec![(node, 301)]);
    }
    let circuit = Position { latitude: 50.075, longitude: 14.428 };
    side.track_circuits.insert(("B".into(), "5201".into()), circuit);
    side.not_public.trams.insert("5500".into());
    side
}

/// Gives reports to a new engine, and writes its feeds. `None` if it took no report.
pub fn take(timetable: &Arc<Timetable>, reports: &[Checked]) -> Option<Snapshot> {
    let mut reports = reports.iter().flatten().peekable();
    reports.peek()?;
    let mut engine = Engine::new(timetable.clone(), 0);
    let taken = reports.filter(|report| engine.report(report, NOW).is_ok()).count();
    for kind in [FeedKind::VehiclePositions, FeedKind::TripUpdates] {
        FeedWriter::new(kind, Format::Protobuf).write(engine.snapshot(), &Alerts::default(), NOW);
    }
    (taken > 0).then(|| engine.snapshot().clone())
}
