//! Reports from somebody else's MQTT broker, which keeps them for us while no server listens.
//!
//! The broker does not say who published, so its access rules alone keep a device to its own topics.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use percent_encoding::percent_decode_str;
use reqwest::Url;
use rumqttc::{
    AckMode, AsyncClient, BrokerSessionResumePolicy, Event, EventLoop, MqttOptions, Packet,
    Publish, QoS, RetainForwardRule, SubscribeFilterInput, SubscribeReasonCode, Transport,
};
use tokio::sync::mpsc;

use super::json;
use super::mqtt::PACKET_LIMIT_BYTES;
use crate::outage::Outage;
use crate::server::{Hub, Input, Pace};

const TOPICS: [&str; 2] = ["transit/vehicle/+/position", "transit/vehicle/+/occupancy"];
/// As long as a report is worth taking.
const SESSION_SECS: u32 = 7 * 24 * 3600;
const KEEP_ALIVE_SECS: u16 = 10;
/// When this many messages are unacknowledged, the broker holds the rest.
const WINDOW: u16 = 8192;
/// Fewer messages than this wait a moment for others to share their commit.
const GATHERING: (usize, Duration) = (16, Duration::from_millis(25));
const RETRY: Duration = Duration::from_secs(1);

/// The error leaves the URL out, since it holds a password.
pub fn options(url: &str) -> anyhow::Result<MqttOptions> {
    let read = || {
        let url = Url::parse(url).ok()?;
        let (transport, port) = match url.scheme() {
            "mqtt" => (Transport::tcp(), 1883),
            "mqtts" => (Transport::tls_with_default_config(), 8883),
            _ => return None,
        };
        let id = url.query_pairs().find_map(|(name, id)| (name == "client_id").then_some(id));
        let address = (url.host_str()?.trim_matches(['[', ']']), url.port().unwrap_or(port));
        let mut options = MqttOptions::new(id.unwrap_or("timepoint".into()), address);
        options.set_transport(transport);
        if !url.username().is_empty() {
            let password: Vec<_> = percent_decode_str(url.password().unwrap_or_default()).collect();
            options
                .set_credentials(percent_decode_str(url.username()).decode_utf8().ok()?, password);
        }
        Some(options)
    };
    let mut options =
        read().context("--broker must be a URL such as mqtt://user:password@host:1883")?;
    options
        .set_clean_start(false)
        // The session may be an earlier leader's.
        .set_broker_session_resume_policy(BrokerSessionResumePolicy::AllowBrokerOnly)
        .set_session_expiry_interval(Some(SESSION_SECS))
        .set_keep_alive(KEEP_ALIVE_SECS)
        .set_receive_maximum(Some(WINDOW))
        .set_max_packet_size(Some(PACKET_LIMIT_BYTES as u32))
        .set_max_request_batch(WINDOW.into())
        .set_ack_mode(AckMode::Manual);
    Ok(options)
}

/// After any failure it connects afresh, and the broker sends again what was not acknowledged.
pub async fn subscribe(options: MqttOptions, hub: Arc<Hub>) -> anyhow::Result<()> {
    let (host, port) = options.broker().tcp_address().unwrap_or_default();
    let (work, mut outage) =
        (format!("take reports from the broker at {host}:{port}"), Outage::default());
    let mut note = |result: anyhow::Result<()>| {
        hub.front.metrics.set_broker_failing(result.is_err());
        outage.note(&work, result);
    };
    loop {
        // A second client with our id would evict the leader's.
        if hub.front.term.is_certain() {
            let (client, connection) = AsyncClient::builder(options.clone()).unbounded().build();
            let (arrived, waiting) = mpsc::channel(WINDOW.into());
            let ended = tokio::select! {
                ended = listen(&client, connection, arrived, || note(Ok(()))) => ended,
                ended = store(&client, waiting, &hub) => ended,
            };
            note(ended);
        }
        tokio::time::sleep(RETRY).await;
    }
}

async fn listen(
    client: &AsyncClient,
    mut connection: EventLoop,
    arrived: mpsc::Sender<Publish>,
    mut subscribed: impl FnMut(),
) -> anyhow::Result<()> {
    // A retained position is old news, and without a timestamp it would pass for new.
    let filter = |topic| {
        SubscribeFilterInput::new(topic, QoS::AtLeastOnce)
            .retain_forward_rule(RetainForwardRule::Never)
    };
    client.subscribe_many(TOPICS.map(filter)).await?;
    loop {
        match connection.poll().await? {
            Event::Incoming(Packet::Publish(message)) => arrived.send(message).await?,
            Event::Incoming(Packet::SubAck(answer)) => {
                let is_granted = |code| matches!(code, &SubscribeReasonCode::Success(_));
                ensure!(answer.return_codes.iter().all(is_granted), "it refuses the subscription");
                subscribed();
            }
            _ => {}
        }
    }
}

async fn store(
    client: &AsyncClient,
    mut waiting: mpsc::Receiver<Publish>,
    hub: &Hub,
) -> anyhow::Result<()> {
    let mut batch = Vec::new();
    while waiting.recv_many(&mut batch, WINDOW.into()).await > 0 {
        let reports = batch.iter().filter_map(|message| {
            json::message(str::from_utf8(&message.topic).ok()?, &message.payload)
        });
        hub.submit(Input::Mqtt, reports.collect(), Pace::Hurried).await?;
        for message in &batch {
            client.ack(message).await?;
        }
        if batch.drain(..).len() < GATHERING.0 {
            tokio::time::sleep(GATHERING.1).await;
        }
    }
    bail!("the connection has ended")
}
