//! How far the published predictions were from the arrivals, by the engine's own scoring.

use serde_json::Value;
use timepoint_engine::Tally;

use super::{Measure, RouteDay, decimal};
use crate::scores::HOUR_SECS;

#[derive(Default)]
pub struct Accuracy(Tally);

impl Measure for Accuracy {
    const COLUMNS: &[&str] =
        &["predictions", "mean_error_secs", "timetable_error_secs", "benchmark_pct"];

    fn add(day: &mut RouteDay<'_, Self>) {
        let sheet = day.sheet;
        for (cell, tally) in sheet.scores() {
            if day.query.takes(cell.direction)
                && let Some(row) =
                    day.row(cell.stop as usize, sheet.at(cell.hour as i32 * HOUR_SECS))
            {
                row.0 += &tally;
            }
        }
    }

    fn cells(&self) -> Vec<Value> {
        let Tally { published, timetable } = &self.0;
        let figures = [published.mean_secs(), timetable.mean_secs(), published.benchmark_pct()];
        [published.count.into()]
            .into_iter()
            .chain(figures.map(|it| it.map(decimal).into()))
            .collect()
    }
}
