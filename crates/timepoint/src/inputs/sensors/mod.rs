//! Polls the registry's sensors that are tracking services with a URL.

mod mapping;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use foldhash::{HashMap, HashSet};
use futures_util::{StreamExt, stream};
pub use mapping::Mapping;
use reqwest::Url;
use timepoint_engine::Fix;
use tokio::time::MissedTickBehavior;

use super::contract::Checked;
use crate::fetch::Fetcher;
use crate::fields::{Document, flag, text};
use crate::outage::Outage;
use crate::registry::Registry;
use crate::registry::kinds::{EQUIPMENT, SENSOR, VEHICLE};
use crate::server::{Hub, Input, Live};

/// The interval and the time-out are Databús's.
const EVERY: Duration = Duration::from_secs(10);
const TIMEOUT: Duration = Duration::from_secs(5);
/// Room for a list of ten thousand vehicles. All that are being polled may be this large together.
const BODY_LIMIT_BYTES: usize = 4 << 20;
const AT_ONCE: usize = 64;
const FAILURES_NAMED: usize = 5;

pub fn is_polled(sensor: &Document) -> bool {
    text(sensor, "status") == Some("ACTIVE")
        && flag(sensor, "provides_position")
        && matches!(text(sensor, "source_type"), Some("http" | "both"))
}

/// What is remembered of a sensor between polls.
#[derive(Default)]
struct Memory {
    /// Each vehicle's latest reading.
    readings: HashMap<Arc<str>, (Option<timepoint_timetable::UnixTime>, Option<Fix>)>,
}

pub async fn poll(hub: Arc<Hub>, live: Arc<Live>) -> anyhow::Result<()> {
    let (mut fetcher, mut memories) = (None, HashMap::<Arc<str>, Memory>::default());
    let mut outage = Outage::default();
    let mut ticks = tokio::time::interval(EVERY);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        ticks.tick().await;
        let registry = hub.registrar.current();
        let polled = registry.all(&SENSOR).filter(|(_, sensor)| is_polled(sensor));
        let polled: HashSet<Arc<str>> = polled.map(|(id, _)| id.clone()).collect();
        memories.retain(|id, _| polled.contains(id));
        if polled.is_empty() {
            continue;
        }
        // Made only when needed, since it reads the system's certificates.
        let fetcher = match &mut fetcher {
            Some(fetcher) => &*fetcher,
            none => none.insert(Fetcher::new(TIMEOUT, BODY_LIMIT_BYTES)?),
        };
        let (registry, live) = (&*registry, &*live);
        let answers = stream::iter(polled)
            .map(|id| async move { (fetch(fetcher, &id, registry, live).await, id) });
        let mut answers = answers.buffer_unordered(AT_ONCE).boxed();
        let mut failures = BTreeMap::new();
        while let Some((answer, id)) = answers.next().await {
            match answer {
                Ok(mut reports) => {
                    let memory = memories.entry(id).or_default();
                    reports.retain(|checked| memory.is_news(checked, registry));
                    hub.send(Input::Sensor, reports).await;
                }
                Err(error) => {
                    hub.front.metrics.count_failed_poll();
                    failures.insert(id, error);
                }
            }
        }
        outage.note("poll every sensor", summary(&failures));
    }
}

/// A whole fleet's sensors may be at one service, and fail together.
fn summary(failures: &BTreeMap<Arc<str>, anyhow::Error>) -> Result<(), String> {
    let named =
        failures.iter().take(FAILURES_NAMED).map(|(id, error)| format!("{id:?}: {error:#}"));
    let rest = failures.len().saturating_sub(FAILURES_NAMED);
    let causes: Vec<_> = named.chain((rest > 0).then(|| format!("and {rest} more"))).collect();
    if causes.is_empty() { Ok(()) } else { Err(causes.join("; ")) }
}

async fn fetch(
    fetcher: &Fetcher,
    id: &str,
    registry: &Registry,
    live: &Live,
) -> anyhow::Result<Vec<Checked>> {
    let sensor = registry.get(&SENSOR, id).context("it is gone")?;
    let equipment = text(sensor, "equipment").and_then(|id| registry.get(&EQUIPMENT, id));
    let vehicle_id = equipment.and_then(|it| text(it, "vehicle")).context("it has no vehicle")?;
    let url: Url = text(sensor, "source_http_url").context("it has no URL")?.parse()?;
    let mapping = sensor.get("source_json_mapping").context("it has no mapping")?;
    let mapping = Mapping::read(mapping).map_err(anyhow::Error::msg)?;
    let body = fetcher.get(&url).await?;
    mapping.reports(&body, vehicle_id, &live.snapshot().timetable.zone).map_err(anyhow::Error::msg)
}

impl Memory {
    /// A service may list others' vehicles too, and it repeats a dead tracker's last reading.
    fn is_news(&mut self, checked: &Checked, registry: &Registry) -> bool {
        let Ok(report) = checked else { return true };
        let reading = (report.timestamp, report.fix);
        registry.get(&VEHICLE, &report.vehicle_id).is_some()
            && self.readings.insert(report.vehicle_id.clone(), reading) != Some(reading)
    }
}
