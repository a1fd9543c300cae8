//! Prague's XML, as each of its five inputs would read it.

use std::sync::{Arc, LazyLock};

use timepoint::inputs::{SideFiles, prague_reports};

use crate::town::{self, NOW, TIMETABLE};

static SIDE: LazyLock<Arc<SideFiles>> =
    LazyLock::new(|| Arc::new(SideFiles { data: town::side_data(), ..SideFiles::default() }));

pub fn run(bytes: &[u8]) -> bool {
    town::take(&TIMETABLE, &prague_reports(bytes, TIMETABLE.clone(), SIDE.clone(), NOW)).is_some()
}
