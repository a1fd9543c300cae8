//! Sends each stored transition to AMQP, in order, and marks it sent only once the broker has it.
//!
//! A failure between the two sends it again, under the same message id.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use lapin::options::{BasicPublishOptions, ConfirmSelectOptions, ExchangeDeclareOptions};
use lapin::types::FieldTable;
use lapin::uri::AMQPUri;
use lapin::{BasicProperties, Channel, Connection, ConnectionProperties, ExchangeKind};
use serde_json::{Value, json};
use timepoint_store::{RunRecord, Step};
use tokio::time::timeout;

use super::{iso, lifecycle};
use crate::outage::Outage;
use crate::server::Hub;

const EXCHANGE: &str = "databus.events";
const BATCH: usize = 500;
const TIMEOUT: Duration = Duration::from_secs(20);
const RETRY: Duration = Duration::from_secs(2);
const PERSISTENT: u8 = 2;

/// The error leaves the URL out, since it holds a password.
pub fn address(url: &str) -> anyhow::Result<AMQPUri> {
    let mut uri: AMQPUri =
        url.parse().ok().context("--amqp must be a URL such as amqp://user:password@host:5672")?;
    // Python's clients, and so Databús's settings, mean the default virtual host by a bare slash.
    if uri.vhost.is_empty() {
        uri.vhost = "/".into();
    }
    Ok(uri)
}

pub async fn publish(uri: AMQPUri, hub: Arc<Hub>) -> anyhow::Result<()> {
    let work = format!("send events to {}:{}", uri.authority.host, uri.authority.port);
    let (mut outage, mut link) = (Outage::default(), None);
    loop {
        let sent = timeout(TIMEOUT, send_batch(&uri, &mut link, &hub))
            .await
            .context("it does not answer")
            .flatten();
        hub.front.metrics.set_events_failing(sent.is_err());
        match outage.note(&work, sent) {
            Some(0) => hub.transitions.notified().await,
            Some(_) => {}
            None => {
                link = None;
                tokio::time::sleep(RETRY).await;
            }
        }
    }
}

/// Returns how many it sent.
async fn send_batch(
    uri: &AMQPUri,
    link: &mut Option<(Connection, Channel)>,
    hub: &Hub,
) -> anyhow::Result<usize> {
    let (_, channel) = match link {
        Some(link) => link,
        none => none.insert(connect(uri).await?),
    };
    let (unsent, mut confirms) = (hub.store.unsent(BATCH).await?, Vec::new());
    for (serial, step, run) in &unsent {
        let key = format!("runs.lifecycle.{}", lifecycle::event_name(step.event));
        let properties = BasicProperties::default()
            .with_content_type("application/json".into())
            .with_delivery_mode(PERSISTENT)
            .with_message_id(format!("{}/{serial}", run.id.0).into());
        let body = envelope(step, run).to_string();
        confirms.push(
            channel
                .basic_publish(
                    EXCHANGE.into(),
                    key.into(),
                    BasicPublishOptions::default(),
                    body.as_bytes(),
                    properties,
                )
                .await?,
        );
    }
    for confirm in confirms {
        ensure!(confirm.await?.is_ack(), "it refused a message");
    }
    if let Some(&(serial, ..)) = unsent.last() {
        hub.store.mark_sent(serial).await?;
    }
    Ok(unsent.len())
}

async fn connect(uri: &AMQPUri) -> lapin::Result<(Connection, Channel)> {
    let connection = Connection::connect_uri(uri.clone(), ConnectionProperties::default()).await?;
    let channel = connection.create_channel().await?;
    channel.confirm_select(ConfirmSelectOptions::default()).await?;
    let durable = ExchangeDeclareOptions { durable: true, ..ExchangeDeclareOptions::default() };
    channel
        .exchange_declare(EXCHANGE.into(), ExchangeKind::Topic, durable, FieldTable::default())
        .await?;
    Ok((connection, channel))
}

fn envelope(step: &Step, run: &RunRecord) -> Value {
    json!({
        "event": lifecycle::event_name(step.event),
        "version": 1,
        "occurred_at": iso(step.time, &TimeZone::UTC),
        "producer": "databus",
        "run_id": run.id.0.to_string(),
        "from_state": step.from.name(),
        "to_state": step.to.name(),
        "data": {"vehicle_id": *run.vehicle_id, "trip_id": run.trip.trip_id, "route_id": run.trip.route_id},
    })
}
