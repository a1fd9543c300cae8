//! Prometheus metrics. Labels come from fixed sets, never from a vehicle or a trip.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Mutex, PoisonError};

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::{Metric, Registry};
use timepoint_engine::lifecycle::RunState;
use timepoint_engine::{Reason, Refusal};

use super::score_metrics::ScoreMetrics;
use super::{Input, Live};

type Counters<const LABELS: usize, Value = &'static str> =
    Family<[(&'static str, Value); LABELS], Counter>;

pub struct Metrics {
    registry: Registry,
    accepted: Counters<2>,
    refused: Counters<2, String>,
    unauthorized: Counters<1>,
    transitions: Counters<1>,
    failed_polls: Counter,
    store_failing: Gauge,
    timetable_failing: Gauge,
    events_failing: Gauge,
    broker_failing: Gauge,
    redis_failing: Gauge,
    failing_lanes: Mutex<BTreeMap<&'static str, bool>>,
    vehicles: Gauge,
    trips: Gauge,
    pub(super) score: ScoreMetrics,
    cpu_secs: Counter<f64, AtomicU64>,
}

pub(super) fn add<M: Metric + Clone + Default>(
    registry: &mut Registry,
    name: &str,
    help: &str,
) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

impl Metrics {
    pub(super) fn new() -> Self {
        let mut registry = Registry::default();
        let cpu_secs = add(&mut registry, "process_cpu_seconds", "User and system CPU time");
        let own = registry.sub_registry_with_prefix("timepoint");
        Self {
            accepted: add(
                own,
                "reports_accepted",
                "Reports taken, by what the engine made of them",
            ),
            refused: add(own, "reports_refused", "Reports refused, by reason"),
            unauthorized: add(
                own,
                "unauthorized",
                "Connections and requests without a valid token",
            ),
            transitions: add(own, "run_transitions", "Changes of a run's state, by the new state"),
            failed_polls: add(
                own,
                "failed_polls",
                "Polls of the positions URL or a sensor that failed",
            ),
            store_failing: add(own, "store_failing", "1 while the latest commit has failed"),
            timetable_failing: add(
                own,
                "timetable_failing",
                "1 while the source's timetable cannot be used, or has run out",
            ),
            events_failing: add(own, "events_failing", "1 while events cannot be sent to AMQP"),
            broker_failing: add(own, "broker_failing", "1 while the outside broker cannot be used"),
            redis_failing: add(
                own,
                "redis_failing",
                "1 while Redis cannot be written, or followed",
            ),
            vehicles: add(own, "live_vehicles", "Vehicles that are being heard from"),
            trips: add(own, "live_trips", "Dated trips with a prediction"),
            score: ScoreMetrics::new(own),
            cpu_secs,
            failing_lanes: Mutex::default(),
            registry,
        }
    }

    pub(super) fn count_accepted(&self, input: Input, reason: Reason) {
        self.accepted.get_or_create(&[("input", input.name()), ("outcome", reason.name())]).inc();
    }

    pub fn count_refused(&self, input: Input, refusal: Refusal) {
        self.refused
            .get_or_create(&[("input", input.name().into()), ("reason", refusal.to_string())])
            .inc();
    }

    pub(super) fn count_transition(&self, to: RunState) {
        self.transitions.get_or_create(&[("state", to.name())]).inc();
    }

    pub(super) fn set_store_failing(&self, is_failing: bool) {
        self.store_failing.set(is_failing.into());
    }

    pub fn set_timetable_failing(&self, is_failing: bool) {
        self.timetable_failing.set(is_failing.into());
    }

    pub fn set_broker_failing(&self, is_failing: bool) {
        self.broker_failing.set(is_failing.into());
    }

    pub fn set_events_failing(&self, is_failing: bool) {
        self.events_failing.set(is_failing.into());
    }

    pub fn set_redis_failing(&self, lane: &'static str, is_failing: bool) {
        let mut lanes = self.failing_lanes.lock().unwrap_or_else(PoisonError::into_inner);
        lanes.insert(lane, is_failing);
        self.redis_failing.set(lanes.values().any(|&is_failing| is_failing).into());
    }

    pub fn failing(&self) -> Vec<&'static str> {
        let gauges = [
            ("store", &self.store_failing),
            ("timetable", &self.timetable_failing),
            ("events", &self.events_failing),
            ("broker", &self.broker_failing),
            ("redis", &self.redis_failing),
        ];
        gauges.into_iter().filter(|(_, gauge)| gauge.get() > 0).map(|(name, _)| name).collect()
    }

    pub fn count_unauthorized(&self, input: Input) {
        self.unauthorized.get_or_create(&[("input", input.name())]).inc();
    }

    pub fn count_failed_poll(&self) {
        self.failed_polls.inc();
    }

    pub fn text(&self, live: Option<&Live>) -> Result<String, std::fmt::Error> {
        if let Some(live) = live {
            let (snapshot, now) = live.now();

            self.vehicles.set(snapshot.vehicles(now).count() as i64);
            self.trips.set(snapshot.trips(now).count() as i64);
        }
        if let Ok(cpu) = cpu_time::ProcessTime::try_now() {
            let bits = cpu.as_duration().as_secs_f64().to_bits();
            self.cpu_secs.inner().store(bits, std::sync::atomic::Ordering::Relaxed);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.registry)?;
        Ok(text)
    }
}
