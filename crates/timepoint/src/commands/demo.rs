//! `timepoint demo`: a server, and a simulated fleet that reports to it over MQTT.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use jiff::tz::TimeZone;
use rumqttc::{AsyncClient, MqttOptions, PublishOptions, QoS};
use timepoint_engine::Report;
use timepoint_sim::{Fleet, Town, busy_time};
use timepoint_timetable::gtfs::{Feed, Loaded};
use timepoint_timetable::{ServiceDate, Timetable};

use super::banner;
use crate::cli::DemoOptions;
use crate::feed_source;
use crate::inputs::json;
use crate::server::{AdminToken, Clock, Server};

const SEED: u64 = 1;
/// When this many messages are waiting to be sent, the fleet waits too.
const OUTBOX_LENGTH: usize = 1024;
/// After a pause longer than this, such as a laptop's sleep, the fleet starts afresh.
const CATCH_UP_SECS: i64 = 60;

pub async fn run(options: DemoOptions) -> anyhow::Result<()> {
    let given = options.server.admin_token.clone();
    let token = given.clone().map_or_else(AdminToken::generate, Ok)?;
    let (mut server, inbox) = Server::listen(&options.server, AdminToken::new(&token)).await?;
    let (feed, loaded) = match &options.gtfs {
        Some(source) => source.load(options.text).await?,
        None => town(&options)?,
    };
    let clock = match options.server.now {
        Some(now) => now.clock(&loaded.timetable.zone)?,
        None => busy_clock(&loaded.timetable),
    };
    let live = server.start(inbox, feed, loaded, clock)?;
    let timetable = live.now().0.timetable.clone();
    let size_limit = options.vehicles.map_or(usize::MAX, |count| count as usize);
    server.spawn(drive(
        move || Fleet::new(timetable.clone(), size_limit, SEED),
        clock,
        server.mqtt,
        token.clone(),
    ));
    banner::print(&server, &live, given.is_none().then_some(&token))?;
    server.run().await
}

/// The town keeps this machine's time, so that its boards match the clock on the wall.
fn town(options: &DemoOptions) -> anyhow::Result<(Feed, Loaded)> {
    let zone = TimeZone::system()
        .iana_name()
        .and_then(|name| TimeZone::get(name).ok())
        .unwrap_or(TimeZone::UTC);
    let clock = options.server.now.map_or(Ok(Clock::default()), |now| now.clock(&zone))?;
    let town = Town {
        vehicles: options.vehicles.unwrap_or(0) as usize,
        zone: zone.iana_name().unwrap_or("UTC").into(),
        today: ServiceDate::at(clock.now(), &zone),
        seed: SEED,
    };
    let feed = Feed::Zip(town.zip()?);
    let loaded = feed_source::load(&feed, options.text)?;
    Ok((feed, loaded))
}

fn busy_clock(timetable: &Timetable) -> Clock {
    let now = Clock::default().now();
    let start = busy_time(timetable, now);
    if start == now {
        return Clock::default();
    }
    tracing::info!(
        "little or nothing runs now in this timetable, so the clock is set to a time when it does"
    );
    Clock::starting_at(start)
}

async fn drive(
    new_fleet: impl Fn() -> Fleet,
    clock: Clock,
    broker: SocketAddr,
    token: String,
) -> anyhow::Result<()> {
    let host = if broker.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { broker.ip() };
    let mut options = MqttOptions::new("timepoint-demo", (host.to_string(), broker.port()));
    options.set_credentials("demo", token).set_keep_alive(0).set_max_request_batch(OUTBOX_LENGTH);
    let (client, mut connection) = AsyncClient::builder(options).capacity(OUTBOX_LENGTH).build();
    let keep_connected = async {
        loop {
            connection.poll().await.context("the simulated fleet lost its connection")?;
        }
    };
    let report = async {
        let (mut fleet, mut second) = (new_fleet(), clock.now());
        loop {
            if (clock.now() - second).abs() > CATCH_UP_SECS {
                (fleet, second) = (new_fleet(), clock.now());
            }
            while second <= clock.now() {
                for (topic, payload) in fleet.reports(second).iter().flat_map(messages) {
                    client.publish(topic, payload, PublishOptions::new(QoS::AtMostOnce)).await?;
                }
                second = second + 1;
            }
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::select! {
        failed = keep_connected => failed,
        failed = report => failed,
    }
}

/// A report as a tracker would publish it.
fn messages(report: &Report) -> impl Iterator<Item = (String, String)> {
    let leaves = [report.fix.map(|_| "position"), report.occupancy.map(|_| "occupancy")];
    let topic = |leaf| format!("transit/vehicle/{}/{leaf}", report.vehicle_id);
    leaves.into_iter().flatten().map(move |leaf| (topic(leaf), json::write(report).to_string()))
}
