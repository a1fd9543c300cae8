//! How long after a fix is sent it shows. Each probe is a new vehicle beside one of the fleet's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use mqtt5_protocol::QoS;
use timepoint_engine::Report;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Service;
use crate::rig::{p99_ms, position_packet};
use crate::table::row;

const PROBES: usize = 200;
const GIVE_UP: Duration = Duration::from_secs(10);

/// The ids of the probes in the latest feed.
type Listed = watch::Receiver<Vec<String>>;

pub async fn measure(service: &Service<'_>) -> anyhow::Result<()> {
    let Service { server, traffic, requests, .. } = service;
    let ((tell, listed), mut probes) = (watch::channel(Vec::new()), JoinSet::new());
    let feed = format!("{}/feed/realtime/vehicle_positions.pb", server.url);
    let _polling = tokio::spawn(poll(server.client.clone(), feed, tell));
    for number in 0..PROBES {
        let model = traffic.state().latest.clone().context("the fleet is silent")?;
        let report = Report { vehicle_id: format!("probe-{number:03}").into(), ..model };
        let position = report.fix.context("no fix")?.position;
        let area = requests.box_around([position.longitude, position.latitude]);
        let stream = format!("{}/v2/stream/vehiclepositions?boundingBox={area}", server.url);
        let stream = server.client.get(stream).send().await?.error_for_status()?;
        // At a random moment, so that it keeps no step with the server's own timers.
        sleep(Duration::from_millis(fastrand::u64(50..150))).await;
        let (packet, sent) = (position_packet(&report, QoS::AtMostOnce)?, Instant::now());
        traffic.state().brokers[0].publish(&report, &packet)?;
        let detail =
            format!("{}/v2/public/vehiclepositions/{}?scopes=info", server.url, report.vehicle_id);
        let shown =
            shown(report.vehicle_id, server.client.get(detail), stream, listed.clone(), sent);
        probes.spawn(timeout(GIVE_UP, shown));
    }
    // One whose model had just ended its trip gets no run, and is never shown.
    let waits =
        probes.join_all().await.into_iter().flatten().collect::<anyhow::Result<Vec<_>>>()?;
    anyhow::ensure!(waits.len() * 2 > PROBES, "only {} probes were shown", waits.len());
    for (place, name) in ["boards and look-ups", "a stream", "a feed"].into_iter().enumerate() {
        let work = format!("From a fix to {name}, at p99");
        row(&work, p99_ms(waits.iter().map(|it| it[place]).collect()), "ms");
    }
    Ok(())
}

/// Boards are made from the same snapshot as the look-up, in which one fix is easier to tell.
async fn shown(
    id: Arc<str>,
    look_up: reqwest::RequestBuilder,
    mut stream: reqwest::Response,
    mut listed: Listed,
    sent: Instant,
) -> anyhow::Result<[Duration; 3]> {
    let looked_up = async {
        while !look_up.try_clone().context("a streamed body")?.send().await?.status().is_success() {
            let pause = if sent.elapsed() < Duration::from_secs(1) { 3 } else { 200 };
            sleep(Duration::from_millis(pause)).await;
        }
        anyhow::Ok(sent.elapsed())
    };
    let streamed = async {
        let mut text = Vec::new();
        while !String::from_utf8_lossy(&text).contains(&*id) {
            text.drain(..text.len().saturating_sub(id.len()));
            text.extend(stream.chunk().await?.context("the stream ended")?);
        }
        drop(stream);
        anyhow::Ok(sent.elapsed())
    };
    let fed = async {
        listed.wait_for(|ids| ids.iter().any(|it| **it == *id)).await?;
        anyhow::Ok(sent.elapsed())
    };
    Ok(tokio::try_join!(looked_up, streamed, fed)?.into())
}

async fn poll(
    client: reqwest::Client,
    url: String,
    tell: watch::Sender<Vec<String>>,
) -> anyhow::Result<()> {
    let (ids, mut tag) = (regex::bytes::Regex::new(r"probe-\d{3}")?, None);
    while !tell.is_closed() {
        let known = tag.iter().cloned().map(|tag| (reqwest::header::IF_NONE_MATCH, tag));
        let reply = client.get(&url).headers(known.collect()).send().await?;
        if reply.status().is_success() {
            tag = reply.headers().get("etag").cloned();
            let feed = reply.bytes().await?;
            let found =
                ids.find_iter(&feed).map(|it| String::from_utf8_lossy(it.as_bytes()).into());
            tell.send_replace(found.collect());
        }
        sleep(Duration::from_millis(5)).await;
    }
    Ok(())
}
