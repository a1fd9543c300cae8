//! Prague's inputs without a server around them, for the fuzz targets.

use std::sync::Arc;

use timepoint_timetable::{Timetable, UnixTime};

use super::batch::Batch;
use super::side_files::SideFiles;
use super::{dpp, mpvnet, telmax, xml};
use crate::inputs::contract::Checked;

/// What each of the five inputs makes of one document.
pub fn prague_reports(
    bytes: &[u8],
    timetable: Arc<Timetable>,
    side: Arc<SideFiles>,
    now: UnixTime,
) -> Vec<Checked> {
    let mut batch = Batch::at(timetable, side, now);
    for translator in [dpp::trams, dpp::buses, dpp::metro, telmax::buses] {
        translator(&mut batch, bytes);
    }
    batch.translate(xml::messages(bytes, "spoj").1, mpvnet::translate);
    batch.reports
}
