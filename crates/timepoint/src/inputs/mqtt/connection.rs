//! One client's side of the protocol, from its CONNECT to its will.
//!
//! Any error ends the connection. That is also how a report that could not be stored goes
//! unacknowledged, which makes its device send it again.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use mqtt5_protocol::packet::connack::ConnAckPacket;
use mqtt5_protocol::packet::connect::ConnectPacket;
use mqtt5_protocol::packet::disconnect::DisconnectPacket;
use mqtt5_protocol::packet::pingresp::PingRespPacket;
use mqtt5_protocol::packet::puback::PubAckPacket;
use mqtt5_protocol::packet::pubcomp::PubCompPacket;
use mqtt5_protocol::packet::publish::PublishPacket;
use mqtt5_protocol::packet::pubrec::PubRecPacket;
use mqtt5_protocol::packet::suback::{SubAckPacket, SubAckReasonCode};
use mqtt5_protocol::packet::subscribe::{SubscribePacket, TopicFilter};
use mqtt5_protocol::packet::unsuback::{UnsubAckPacket, UnsubAckReasonCode};
use mqtt5_protocol::packet::unsubscribe::UnsubscribePacket;
use mqtt5_protocol::{Packet, QoS, ReasonCode, is_valid_topic_filter, is_valid_topic_name};
use timepoint_engine::Snapshot;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::gate::{Gate, Verdict};
use super::relay::{Seat, Session};
use super::terms::{Terms, VERSION_3_1_1, VERSION_5};
use super::wire::{Socket, Wire};
use super::{Broker, TOPIC_LIMIT_BYTES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

struct Connection<'a, S> {
    broker: &'a Arc<Broker>,
    wire: Wire<S>,
    gate: Gate,
    seat: Arc<Seat>,
    terms: Terms,
    /// Messages that subscribers get once they are stored.
    unrelayed: Vec<PublishPacket>,
    /// The ids of QoS 2 messages that have come with those.
    unreleased: Vec<u16>,
}

pub async fn serve(broker: &Arc<Broker>, socket: impl Socket, is_local: bool) {
    // Boxed, so that a connection does not keep the room that its first moments took.
    let admitted =
        Box::pin(timeout(CONNECT_TIMEOUT, Connection::admit(broker, Wire::new(socket), is_local)));
    let Ok(Ok(mut connection)) = admitted.await else { return };
    drop(connection.run().await);
    Box::pin(connection.leave()).await;
}

impl<'a, S: Socket> Connection<'a, S> {
    async fn admit(
        broker: &'a Arc<Broker>,
        mut wire: Wire<S>,
        is_local: bool,
    ) -> anyhow::Result<Self> {
        let connect = loop {
            match wire.packet(VERSION_5)? {
                Some(Packet::Connect(connect)) => break connect,
                Some(_) => bail!("not a CONNECT"),
                None => wire.receive().await?,
            }
        };
        let gate = Gate::open(connect.password.as_deref(), is_local, &broker.hub).await;
        let terms = Terms::of(&connect);
        match Self::seat(broker, &connect, gate) {
            Ok((gate, seat, is_resumed)) => {
                let assigned_id = connect.client_id.is_empty().then_some(&*seat.client_id);
                wire.queue(&terms.acceptance(is_resumed, assigned_id))?;
                let (unrelayed, unreleased) = Default::default();
                Ok(Self { broker, wire, gate, seat, terms, unrelayed, unreleased })
            }
            Err(reason) => {
                let protocol_version = terms.appetite.version;
                wire.part(&ConnAckPacket { protocol_version, ..ConnAckPacket::new(false, reason) })
                    .await?;
                bail!("refused")
            }
        }
    }

    fn seat(
        broker: &Broker,
        connect: &ConnectPacket,
        gate: Option<Gate>,
    ) -> Result<(Gate, Arc<Seat>, bool), ReasonCode> {
        if ![VERSION_3_1_1, VERSION_5].contains(&connect.protocol_version) {
            return Err(ReasonCode::UnsupportedProtocolVersion);
        }
        if connect.properties.get_authentication_method().is_some() {
            return Err(ReasonCode::BadAuthenticationMethod);
        }
        let (gate, mut relay) = (gate.ok_or(ReasonCode::NotAuthorized)?, broker.relay());
        // A sweep cannot come between this and the joining.
        if !broker.hub.front.access.holds(&gate.grant) {
            return Err(ReasonCode::NotAuthorized);
        }
        let made_id = || getrandom::u64().map(|number| format!("client-{number:x}")).ok();
        let id = Some(connect.client_id.clone()).filter(|id| !id.is_empty()).or_else(made_id);
        let id = id.filter(|id| id.len() <= TOPIC_LIMIT_BYTES);
        let joined = id.and_then(|id| relay.join(&id, &gate.grant, connect.clean_start));
        let (seat, is_resumed) = joined.ok_or(ReasonCode::ClientIdentifierNotValid)?;
        Ok((gate, seat, is_resumed))
    }

    async fn run(&mut self) -> anyhow::Result<()> {
        self.wire.flush().await?;
        let (live, seat) = (self.broker.hub.front.live.wait().await, self.seat.clone());
        // A resumed session may have mail.
        seat.bell.notify_one();
        // The timer is moved only when it goes off, which costs less than at every packet.
        let (mut silence, mut heard) = (std::pin::pin!(sleep(self.terms.silence)), Instant::now());
        loop {
            // What came before a bad packet is kept, and acknowledged.
            let taken = self.take_packets(&live.snapshot());
            self.settle().await?;
            self.wire.flush().await?;
            heard = if taken? { Instant::now() } else { heard };
            tokio::select! {
                () = seat.bell.notified() => self.deliver()?,
                received = self.wire.receive() => received?,
                () = &mut silence => {
                    ensure!(heard.elapsed() < self.terms.silence, "silent");
                    silence.set(sleep_until(heard + self.terms.silence));
                }
            }
        }
    }

    /// Says whether there were any.
    fn take_packets(&mut self, snapshot: &Snapshot) -> anyhow::Result<bool> {
        let mut has_any = false;
        while let Some(packet) = self.wire.packet(self.terms.appetite.version)? {
            has_any = true;
            match packet {
                Packet::Publish(message) => self.publish(message, snapshot)?,
                Packet::PubAck(PubAckPacket { packet_id, .. }) => {
                    self.in_session(|it| it.mailbox.acknowledge(packet_id))?;
                    self.seat.bell.notify_one();
                }
                Packet::PubRel(release) => {
                    self.in_session(|it| it.unreleased.retain(|&id| id != release.packet_id))?;
                    self.unreleased.retain(|&id| id != release.packet_id);
                    self.wire.queue(&PubCompPacket::new(release.packet_id))?;
                }
                Packet::Subscribe(request) => self.subscribe(&request)?,
                Packet::Unsubscribe(request) => self.unsubscribe(&request)?,
                Packet::PingReq => self.wire.queue(&PingRespPacket::default())?,
                Packet::Disconnect(farewell) => {
                    self.terms.amend(&farewell);
                    bail!("disconnected");
                }
                _ => bail!("not a client's packet"),
            }
        }
        Ok(has_any)
    }

    fn publish(&mut self, message: PublishPacket, snapshot: &Snapshot) -> anyhow::Result<()> {
        ensure!(
            is_valid_topic_name(&message.topic_name) && message.topic_alias().is_none(),
            "a bad topic"
        );
        let (id, qos) = (message.packet_id.unwrap_or_default(), message.qos);
        let is_repeat = qos == QoS::ExactlyOnce
            && (self.unreleased.contains(&id)
                || self.in_session(|it| it.unreleased.contains(&id))?);
        let verdict = if is_repeat { Verdict::Dropped } else { self.gate.take(&message, snapshot) };
        self.unrelayed.extend((verdict == Verdict::Relayed).then_some(message));
        // Version 3.1.1 has no way to refuse, and would send it again for ever.
        let is_refused = verdict == Verdict::Forbidden && self.terms.appetite.version == VERSION_5;
        let reason = if is_refused { ReasonCode::NotAuthorized } else { ReasonCode::Success };
        match qos {
            QoS::AtMostOnce => Ok(()),
            QoS::AtLeastOnce => self.wire.queue(&PubAckPacket::new_with_reason(id, reason)),
            QoS::ExactlyOnce => {
                self.unreleased.extend((!is_repeat && !is_refused).then_some(id));
                self.wire.queue(&PubRecPacket::new_with_reason(id, reason))
            }
        }
    }

    /// Has the reports stored, before any answer to them is sent.
    async fn settle(&mut self) -> anyhow::Result<()> {
        self.gate.hand_over(&self.broker.hub).await?;
        if !self.unreleased.is_empty() {
            let ids = std::mem::take(&mut self.unreleased);
            self.in_session(|it| it.unreleased.extend(ids))?;
        }
        for message in std::mem::take(&mut self.unrelayed) {
            self.broker.relay().publish(message, &self.seat.client_id);
        }
        Ok(())
    }

    fn subscribe(&mut self, request: &SubscribePacket) -> anyhow::Result<()> {
        let codes = request.filters.iter().map(|TopicFilter { filter, options }| match () {
            () if filter.len() > TOPIC_LIMIT_BYTES || !is_valid_topic_filter(filter) => {
                SubAckReasonCode::TopicFilterInvalid
            }
            () if filter.starts_with("$share/") => {
                SubAckReasonCode::SharedSubscriptionsNotSupported
            }
            () if !self.gate.may_subscribe(filter) => SubAckReasonCode::NotAuthorized,
            () if !self.broker.relay().subscribe(&self.seat, filter, *options) => {
                SubAckReasonCode::QuotaExceeded
            }
            () if options.qos == QoS::AtMostOnce => SubAckReasonCode::GrantedQoS0,
            () => SubAckReasonCode::GrantedQoS1,
        });
        let (reason_codes, protocol_version) = (codes.collect(), self.terms.appetite.version);
        self.wire.queue(&SubAckPacket {
            reason_codes,
            protocol_version,
            ..SubAckPacket::new(request.packet_id)
        })
    }

    fn unsubscribe(&mut self, request: &UnsubscribePacket) -> anyhow::Result<()> {
        let codes = request.filters.iter().map(|filter| {
            let was_there = self.broker.relay().unsubscribe(&self.seat, filter);
            if was_there {
                UnsubAckReasonCode::Success
            } else {
                UnsubAckReasonCode::NoSubscriptionExisted
            }
        });
        let (reason_codes, protocol_version) = (codes.collect(), self.terms.appetite.version);
        self.wire.queue(&UnsubAckPacket {
            reason_codes,
            protocol_version,
            ..UnsubAckPacket::new(request.packet_id)
        })
    }

    fn deliver(&mut self) -> anyhow::Result<()> {
        let packets = self.in_session(|it| it.mailbox.take(self.terms.appetite))?;
        if !packets.is_empty() {
            // There may be more.
            self.seat.bell.notify_one();
        }
        packets.iter().try_for_each(|packet| self.wire.queue(packet))
    }

    fn in_session<T>(&self, work: impl FnOnce(&mut Session) -> T) -> anyhow::Result<T> {
        self.broker.relay().session(&self.seat).map(work).context("evicted or revoked")
    }

    /// A will is passed on, and is never a report. One that is evicted or revoked leaves none.
    async fn leave(self) {
        let Self { broker, mut wire, mut gate, seat, terms, .. } = self;
        let (was_seated, front) =
            (broker.relay().leave(&seat, terms.session_expiry), &broker.hub.front);
        if !was_seated && terms.appetite.version == VERSION_5 {
            let is_evicted = front.access.holds(&gate.grant);
            let reason =
                if is_evicted { ReasonCode::SessionTakenOver } else { ReasonCode::NotAuthorized };
            drop(wire.part(&DisconnectPacket::new(reason)).await);
        }
        drop(wire);
        let Some(will) = terms.will.filter(|_| was_seated) else { return };
        // It waits in case the client comes back, for as long as there is a session to come back to.
        let lost = async {
            while broker.relay().session(&seat).is_some() {
                seat.bell.notified().await;
            }
        };
        drop(timeout(terms.will_delay.min(terms.session_expiry), lost).await);
        let is_due =
            front.access.holds(&gate.grant) && (terms.will_delay.is_zero() || !seat.is_resumed());
        if is_due && gate.may_publish(&will.topic_name, &front.live.wait().await.snapshot()) {
            broker.relay().publish(*will, &seat.client_id);
        }
        let _counted = gate.hand_over(&broker.hub).await;
    }
}
