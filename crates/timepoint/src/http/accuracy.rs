//! The server's score of its own predictions.

use serde_json::{Value, json};
use timepoint_engine::Score;

use super::{Call, Reply};

pub async fn scoreboard(call: Call) -> Reply {
    call.live()?;
    let scoreboard = call.hub()?.at_desk(|desk| desk.scoreboard().clone()).await?;
    let mut latest = score(&scoreboard.latest);
    latest["service_date"] = json!(scoreboard.latest_day().map(|day| day.civil().to_string()));
    super::json(json!({"latest_day": latest, "total": score(&scoreboard.total)}))
}

fn score(score: &Score) -> Value {
    let tenths = |value: Option<f64>| value.map(|value| (value * 10.0).round() / 10.0);
    let mut figures = json!({
        "predictions": score.predictions(),
        "coverage_pct": tenths(score.coverage_pct()),
        "within_uncertainty_pct": tenths(score.within_uncertainty_pct()),
    });
    for (method, accuracy) in score.methods() {
        figures[method] = json!({
            "mean_error_s": tenths(accuracy.mean_error_secs()),
            "median_error_s": accuracy.median_error_secs(),
            "eta_benchmark_pct": tenths(accuracy.benchmark_pct()),
        });
    }
    figures
}
