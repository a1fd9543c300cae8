//! `timepoint demo`: a server, and a simulated fleet that reports to it over MQTT.

mod past;

use std::future::pending;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use futures_util::TryFutureExt;
use jiff::tz::TimeZone;
use rumqttc::{AsyncClient, MqttOptions, PublishOptions, QoS};
use timepoint_engine::Report;
use timepoint_sim::{Fleet, Town, Troubles, busy_time};
use timepoint_store::Store;
use timepoint_timetable::{ServiceDate, Timetable, UnixTime};

use super::banner;
use crate::access::tokens;
use crate::cli::{DemoOptions, Retention};
use crate::console::Streets;
use crate::golemio::side_files;
use crate::inputs::json;
use crate::server::leading::Term;
use crate::server::{Clock, Server};
use crate::timetables::{Keeper, Source};

const SEED: u64 = 1;
const KEEP: Retention = Retention { keep_reports: 1, keep_runs: 8 };
/// When this many messages are waiting to be sent, the fleet waits too.
const OUTBOX_LENGTH: usize = 1024;
/// After a pause longer than this, such as a laptop's sleep, the fleet starts afresh.
const CATCH_UP_SECS: i64 = 60;

pub async fn run(mut options: DemoOptions) -> anyhow::Result<()> {
    let is_token_given = options.server.admin_token.is_some();
    let token = options.server.admin_token.take().map_or_else(tokens::secret, Ok)?;
    options.server.admin_token = Some(token.clone());
    options.server.is_demo = true;
    if options.gtfs.is_none() {
        // The town is on no real map.
        options.server.streets.get_or_insert(Streets::OFF);
    }
    let data = tempfile::Builder::new().prefix("timepoint-demo-").tempdir()?;
    let store = Store::open_for_server(data.path()).await?;
    let (mut server, inbox) =
        Server::listen(&options.server, store.clone(), Term::default()).await?;
    side_files::follow(&options.reading, &mut server).await?;
    let source = options.gtfs.clone().map_or_else(|| town(&options), Ok)?;
    let opened =
        Keeper::open(source, &options.reading, &store, |timetable| match options.server.now {
            Some(now) => now.clock(&timetable.zone),
            None => Ok(busy_clock(timetable)),
        });
    let opened = opened.await?;
    let (timetable, now) = (opened.timetable.clone(), opened.clock.now());
    let size_limit = options.vehicles.map_or(usize::MAX, |count| count as usize);
    let troubles = Troubles::at(now, &timetable);
    let new_fleet = move || Fleet::new(timetable.clone(), size_limit, SEED).with_troubles(troubles);
    let (fleet, set_out) = past::record_recent(&new_fleet, &opened, now, &server.hub).await?;
    let live = server.start(inbox, opened, KEEP).await?;
    server.spawn(
        past::make_up_week(server.hub.clone(), live.clone(), set_out).and_then(|()| pending()),
    );
    server.spawn(drive((fleet, now), new_fleet, live.clock(), server.mqtt.plain, token.clone()));
    server.run(|server| banner::print(server, &live, (!is_token_given).then_some(&token))).await
}

/// The town keeps this machine's time, so that its boards match the clock on the wall.
fn town(options: &DemoOptions) -> anyhow::Result<Source> {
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
    Ok(Source::Made(town.zip()?))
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
    (mut fleet, mut second): (Fleet, UnixTime),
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
