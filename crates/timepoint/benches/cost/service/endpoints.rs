//! Each endpoint and feed, beside nginx sending the same replies.

use bytes::Bytes;

use super::{Requests, Service};
use crate::peers::{Golemio, nginx_micros};
use crate::rig::{TOKEN, hammer};
use crate::table::{golemios_row, row, row_beside};

/// How many of a kind's replies nginx is given.
const SAMPLES: usize = 50;
const FEEDS: [(&str, &str); 5] = [
    ("trip_updates.pb", "identity"),
    ("trip_updates.pb", "gzip"),
    ("vehicle_positions.pb", "identity"),
    ("vehicle_positions.pb", "gzip"),
    ("vehicle_positions.json", "gzip"),
];

pub async fn measure(service: &Service<'_>, golemio: Option<&Golemio>) -> anyhow::Result<()> {
    let Service { network, server, requests, ingest_share, .. } = service;
    let mut golemios = Vec::new();
    if let Some(golemio) = golemio {
        golemio.refresh().await?;
        golemios = Requests::draw(network, &server.client, Golemio::URL).await?.kinds;
    }
    let kinds =
        requests.kinds.iter().map(|(name, paths)| ((*name).into(), paths.clone(), "identity"));
    let gzipped =
        requests.kinds.iter().filter(|(name, _)| name.contains("box") || name.starts_with("All"));
    let gzipped = gzipped.map(|(name, paths)| (format!("{name}, gzipped"), paths.clone(), "gzip"));
    let feeds = FEEDS.map(|(file, coding)| {
        let name = format!("`{file}`{}", if coding == "gzip" { ", gzipped" } else { "" });
        (name, vec![format!("/v2/vehiclepositions/gtfsrt/{file}")], coding)
    });
    for (name, paths, coding) in kinds.chain(gzipped).chain(feeds) {
        let replies = samples(&server.client, &server.url, &paths, coding).await?;
        let meter = server.process.meter();
        let micros = meter.micros_each(hammer(&server.url, &paths, coding, 1)?, *ingest_share);
        let bytes = replies.iter().map(Bytes::len).sum::<usize>() / replies.len().max(1);
        eprint!("{:>9.1} kB", bytes as f64 / 1e3);
        row_beside(&name, micros, "µs", ("nginx", nginx_micros(&replies)?));

        let Some(golemio) = golemio.filter(|_| coding == "identity") else { continue };
        let paths = golemios.iter().find(|(kind, _)| *kind == name).map_or(&paths, |(_, it)| it);
        golemio.refresh().await?;
        // It has no such endpoint, or it ignores these parameters and sends something else.
        let theirs = samples(&server.client, Golemio::URL, paths, coding).await?;
        let their_bytes = theirs.iter().map(Bytes::len).sum::<usize>() / theirs.len().max(1);
        if theirs.len() * 5 >= replies.len() * 4 && (bytes / 3..=bytes * 3).contains(&their_bytes) {
            let meter = golemio.meter();
            let theirs = meter.micros_each(hammer(Golemio::URL, paths, coding, 4)?, 0.0);
            golemios_row(&name, theirs, micros);
        }
    }
    row("Peak memory under all those requests", server.process.peak_mb(), "MB");
    Ok(())
}

/// The good replies to the first few different paths.
async fn samples(
    client: &reqwest::Client,
    url: &str,
    paths: &[String],
    coding: &str,
) -> anyhow::Result<Vec<Bytes>> {
    let (mut paths, mut replies) = (paths.to_vec(), Vec::new());
    paths.dedup();
    for path in paths.iter().take(SAMPLES) {
        let request = client.get(format!("{url}{path}")).header("accept-encoding", coding);
        let reply = request.bearer_auth(TOKEN).send().await?;
        if reply.status().is_success() {
            replies.push(reply.bytes().await?);
        }
    }
    Ok(replies)
}
