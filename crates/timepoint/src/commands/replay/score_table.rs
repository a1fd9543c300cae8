//! The score that a replay ends with.

use std::io::{self, Write};

use timepoint_engine::Score;

pub fn write(out: &mut impl Write, score: &Score) -> io::Result<()> {
    if score.predictions() == 0 {
        return writeln!(out, "No predicted arrival was observed, so there is no score.");
    }
    let figure = |value: Option<f64>, unit| value.map_or("-".into(), |it| format!("{it:.1}{unit}"));
    writeln!(out, "\nA sample of {} predictions up to 30 minutes ahead:", score.predictions())?;
    writeln!(out, "{:13}  mean error  median error  ETA benchmark", "")?;
    for (method, accuracy) in score.methods() {
        writeln!(
            out,
            "{:13}{:>12}{:>14}{:>15}",
            method.replace('_', " "),
            figure(accuracy.mean_error_secs(), " s"),
            figure(accuracy.median_error_secs(), " s"),
            figure(accuracy.benchmark_pct(), "%"),
        )?;
    }
    writeln!(out, "within the uncertainty: {}", figure(score.within_uncertainty_pct(), "%"))?;
    writeln!(out, "coverage: {}", figure(score.coverage_pct(), "%"))
}
