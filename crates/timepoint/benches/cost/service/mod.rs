//! One server's life in service. Its fleet reports at the real pace all the while.

mod crowds;
mod endpoints;
mod freshness;
mod reload;
mod requests;

use std::time::Duration;

use anyhow::ensure;
use requests::Requests;
use tokio::time::sleep;

use crate::Part;
use crate::network::{FIX_EVERY_SECS, Network};
use crate::peers::{Golemio, Mosquitto};
use crate::rig::{Devices, Server, Traffic, batch, send};
use crate::table::{row, row_beside};

pub const PARTS: [Part; 6] =
    [Part::Inputs, Part::Pace, Part::Endpoints, Part::Freshness, Part::Crowds, Part::Reload];

/// The fleet's first minutes are sent at once, so that the model has learned enough to be used.
const WARM_UP_SECS: usize = 120;
/// Of those, one fix in this many is sent, so that a large fleet soon catches up with the clock.
const WARM_UP_THINNED: i64 = 4;
const IDLE: Duration = Duration::from_secs(5);
const MEASURED: Duration = Duration::from_secs(15);

struct Service<'a> {
    network: &'a Network,
    server: Server,
    traffic: Traffic,
    requests: Requests,
    /// Of a core, which other figures leave out.
    ingest_share: f64,
}

pub async fn measure(
    network: &Network,
    golemio: Option<&Golemio>,
    is_wanted: impl Fn(Part) -> bool,
) -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let server = Server::start(network, data.path(), network.start)?;
    row("Starting", server.process.meter().before_secs(), "s");
    row("Starting, by the clock", server.starting.as_secs_f64(), "s");
    if is_wanted(Part::Pace) {
        sleep(Duration::from_secs(1)).await;
        let meter = server.process.meter();
        sleep(IDLE).await;
        row("An idle server", 100.0 * meter.share(), "% of a core");
    }

    let mosquitto = Mosquitto::start()?;
    let own = Devices::connect(server.port("mqtt")?, network.vehicles)?;
    let brokers = vec![own, mosquitto.devices(network.vehicles)?];
    let mut seconds = network.seconds_from(network.start - WARM_UP_SECS as i64);
    let mut due =
        server.ready.checked_sub(Duration::from_secs(WARM_UP_SECS as u64)).unwrap_or(server.ready);
    while !due.elapsed().is_zero() {
        let (time, reports) = seconds.next().unwrap_or_default();
        if time.0 / FIX_EVERY_SECS as i64 % WARM_UP_THINNED == 0 {
            send(reports.chunks(1000).map(|part| server.telemetry(batch(part))), 2).await?;
        }
        due += Duration::from_secs(1);
    }
    let traffic = Traffic::start(seconds, due, brokers);
    sleep(Duration::from_secs(FIX_EVERY_SECS as u64)).await;

    let (earlier, meter, limit) =
        (traffic.state().sent, server.process.meter(), mosquitto.process.meter());
    sleep(MEASURED).await;
    let (count, ingest_share) = (traffic.state().sent - earlier, meter.share());
    let (micros, limit) = (meter.micros_each(count, 0.0), limit.micros_each(count, 0.0));
    row_beside(
        "The whole server, for each MQTT position at the real pace",
        micros,
        "µs",
        ("Mosquitto", limit),
    );
    row("The whole server", 100.0 * ingest_share, "% of a core");
    row("The whole server: memory", server.process.memory_mb(), "MB");
    row("The whole server: peak memory", server.process.peak_mb(), "MB");
    traffic.state().brokers.truncate(1);
    drop(mosquitto);

    if is_wanted(Part::Inputs) {
        polled(network, &server).await?;
    }

    let requests = Requests::draw(network, &server.client, &server.url).await?;
    let service = Service { network, server, traffic, requests, ingest_share };
    if is_wanted(Part::Endpoints) {
        endpoints::measure(&service, golemio).await?;
    }
    if is_wanted(Part::Freshness) {
        freshness::measure(&service).await?;
    }
    if is_wanted(Part::Reload) {
        reload::new_timetable(&service).await?;
    }
    if is_wanted(Part::Crowds) {
        crowds::measure(&service).await?;
    }
    let refused = service.server.metric("timepoint_reports_refused").await?;
    ensure!(refused == 0.0, "some reports were refused");
    if is_wanted(Part::Reload) {
        reload::restart(service, data.path()).await?;
    }
    Ok(())
}

/// The input that is left: a second server polls the first one's feed.
async fn polled(network: &Network, first: &Server) -> anyhow::Result<()> {
    let (data, feed) =
        (tempfile::tempdir()?, format!("{}/feed/realtime/vehicle_positions.pb", first.url));
    let now = network.start + first.ready.elapsed().as_secs() as i64 + 30;
    let server = Server::start_with(network, data.path(), now, &["--positions", &feed])?;
    // Between two polls, once the first has begun every run.
    let interval = Duration::from_secs(FIX_EVERY_SECS as u64);
    sleep(interval * 3 / 2).await;
    let (earlier, meter) = (server.accepted().await?, server.process.meter());
    sleep(interval * 2).await;
    let count = server.accepted().await? - earlier;
    row("A position from a polled feed, at the real pace", meter.micros_each(count, 0.0), "µs");
    Ok(())
}
