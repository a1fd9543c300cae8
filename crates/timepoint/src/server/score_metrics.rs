//! The latest service day's score, for Prometheus. A figure that cannot be given yet has no series.

use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;
use timepoint_engine::Score;

use super::metrics::add;

type ByMethod = Family<[(&'static str, &'static str); 1], Gauge<f64, AtomicU64>>;

pub struct ScoreMetrics {
    mean_error: ByMethod,
    median_error: ByMethod,
    benchmark: ByMethod,
    coverage: ByMethod,
    within_uncertainty: ByMethod,
}

impl ScoreMetrics {
    pub fn new(registry: &mut Registry) -> Self {
        let own = registry.sub_registry_with_prefix("prediction");
        Self {
            mean_error: add(
                own,
                "mean_error_seconds",
                "Mean absolute error, up to 30 minutes ahead",
            ),
            median_error: add(
                own,
                "median_error_seconds",
                "Median of the arrival less the prediction",
            ),
            benchmark: add(own, "eta_benchmark_percent", "The ETA Accuracy Benchmark"),
            coverage: add(own, "coverage_percent", "Calls passed that had a live prediction"),
            within_uncertainty: add(
                own,
                "within_uncertainty_percent",
                "Arrivals within the uncertainty",
            ),
        }
    }

    pub fn set(&self, score: &Score) {
        let set = |family: &ByMethod, method, value: Option<f64>| match value {
            Some(value) => _ = family.get_or_create(&[("method", method)]).set(value),
            None => _ = family.remove(&[("method", method)]),
        };
        for (method, accuracy) in score.methods() {
            set(&self.mean_error, method, accuracy.mean_error_secs());
            set(&self.median_error, method, accuracy.median_error_secs());
            set(&self.benchmark, method, accuracy.benchmark_pct());
        }
        let [(own, _), ..] = score.methods();
        set(&self.coverage, own, score.coverage_pct());
        set(&self.within_uncertainty, own, score.within_uncertainty_pct());
    }
}
