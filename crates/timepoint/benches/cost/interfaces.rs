//! The server's inputs and outputs, driven from outside.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use rumqttc::{AsyncClient, MqttOptions, PublishOptions, QoS};
use timepoint::inputs::json;
use timepoint_engine::Report;
use tokio::task::JoinSet;

use crate::binary::{Server, TOKEN};
use crate::network::Network;
use crate::{riders, row};

/// The server's clock runs at the real pace. The fleet's is faster, so it starts this far behind,
/// and ends less than a minute ahead.
const SECONDS_BEHIND: i64 = 120;
const SECONDS_EACH: usize = 35;
pub const CONNECTIONS: usize = 16;
const BATCH: usize = 100;

pub async fn measure(network: &Network) -> anyhow::Result<()> {
    let data = tempfile::tempdir()?;
    let server = Server::start(network, data.path(), network.start + SECONDS_BEHIND)?;
    row("loading the timetable and starting", server.metric("process_cpu_seconds").await?, "s");
    row("peak memory by then", server.peak_memory_mb().unwrap_or(f64::NAN), "MB");
    let mut seconds = network.seconds();
    let mut next = || -> Vec<Report> {
        seconds.by_ref().take(SECONDS_EACH).flat_map(|(_, reports)| reports).collect()
    };
    post(&server, &next(), BATCH).await?;

    let (mut devices, mut connections) = (HashMap::new(), JoinSet::new());
    for (name, qos) in [("QoS 0", QoS::AtMostOnce), ("QoS 1", QoS::AtLeastOnce)] {
        let reports = next();
        for Report { vehicle_id, .. } in &reports {
            if !devices.contains_key(vehicle_id) {
                devices.insert(
                    vehicle_id.clone(),
                    connect(&server, vehicle_id, &mut connections).await?,
                );
            }
        }
        let name = format!("an MQTT position, {name}, a connection a vehicle");
        server.cost(&name, publish(&server, &devices, &reports, qos)).await?;
    }
    server.cost("an HTTP report, alone", post(&server, &next(), 1)).await?;
    server.cost("an HTTP report, one of 100", post(&server, &next(), BATCH)).await?;

    riders::measure(network, &server).await?;
    ensure!(server.metric("timepoint_reports_refused").await? == 0.0, "some reports were refused");
    Ok(())
}

async fn connect(
    server: &Server,
    vehicle_id: &str,
    connections: &mut JoinSet<()>,
) -> anyhow::Result<AsyncClient> {
    let mut options =
        MqttOptions::new(vehicle_id, ("127.0.0.1", server.mqtt_port.context("no broker")?));
    // The client sets memory aside for each message that it may have in flight.
    options.set_credentials(vehicle_id, TOKEN).set_outgoing_inflight_upper_limit(4);
    let (client, mut connection) = AsyncClient::builder(options).capacity(1).build();
    connection.poll().await?;
    connections.spawn(async move { while connection.poll().await.is_ok() {} });
    Ok(client)
}

async fn publish(
    server: &Server,
    devices: &HashMap<Arc<str>, AsyncClient>,
    reports: &[Report],
    qos: QoS,
) -> anyhow::Result<usize> {
    let wanted = server.metric("timepoint_reports_accepted").await? + reports.len() as f64;
    for report in reports {
        let topic = format!("transit/vehicle/{}/position", report.vehicle_id);
        devices[&report.vehicle_id]
            .publish(topic, json::write(report).to_string(), PublishOptions::new(qos))
            .await?;
    }
    let all_taken = async {
        loop {
            tokio::time::sleep(Duration::from_millis(100)).await;
            if server.metric("timepoint_reports_accepted").await? >= wanted {
                return Ok(reports.len());
            }
        }
    };
    tokio::time::timeout(Duration::from_mins(1), all_taken).await?
}

async fn post(server: &Server, reports: &[Report], batch: usize) -> anyhow::Result<usize> {
    let requests = reports.chunks(batch).map(|reports| {
        let body: serde_json::Value = reports.iter().map(json::write).collect();
        server.telemetry(body.to_string())
    });
    // Few enough at a time that no vehicle's fix overtakes its last.
    send(requests, (reports.len() / SECONDS_EACH / batch).clamp(1, CONNECTIONS)).await?;
    Ok(reports.len())
}

pub async fn send(
    requests: impl Iterator<Item = reqwest::RequestBuilder>,
    at_a_time: usize,
) -> anyhow::Result<()> {
    let mut sent = JoinSet::new();
    for request in requests {
        if sent.len() == at_a_time {
            sent.join_next().await.transpose()?.transpose()?;
        }
        sent.spawn(async { request.send().await?.error_for_status()?.bytes().await });
    }
    Ok(sent.join_all().await.into_iter().try_for_each(|reply| reply.map(drop))?)
}
