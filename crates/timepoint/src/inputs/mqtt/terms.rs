//! What a client asks for when it connects, and what it is told in return.

use std::time::Duration;

use mqtt5_protocol::packet::connack::ConnAckPacket;
use mqtt5_protocol::packet::connect::ConnectPacket;
use mqtt5_protocol::packet::disconnect::DisconnectPacket;
use mqtt5_protocol::packet::publish::PublishPacket;
use mqtt5_protocol::{PropertyId, PropertyValue, ReasonCode, is_valid_topic_name};

use super::PACKET_LIMIT_BYTES;
use super::mailbox::Appetite;

pub const VERSION_3_1_1: u8 = 4;
pub const VERSION_5: u8 = 5;
/// The longest that a session is kept for a client that has gone away.
const SESSION_EXPIRY: Duration = Duration::from_hours(1);
/// For a client that promises no keep-alive.
const LONGEST_SILENCE: Duration = Duration::from_mins(30);

pub struct Terms {
    pub appetite: Appetite,
    /// After this long without a packet, it is taken for gone.
    pub silence: Duration,
    pub session_expiry: Duration,
    pub will: Option<Box<PublishPacket>>,
    pub will_delay: Duration,
}

impl Terms {
    pub fn of(connect: &ConnectPacket) -> Self {
        let ConnectPacket { properties, will_properties, .. } = connect;
        let version = connect.protocol_version.clamp(VERSION_3_1_1, VERSION_5);
        let session_expiry = match properties.get_session_expiry_interval() {
            Some(secs) => expiry(secs),
            None if version == VERSION_5 || connect.clean_start || connect.client_id.is_empty() => {
                Duration::ZERO
            }
            None => SESSION_EXPIRY,
        };
        let will =
            connect.will.as_ref().filter(|will| is_valid_topic_name(&will.topic)).map(|will| {
                let mut packet = PublishPacket::new(&will.topic, will.payload.clone(), will.qos);
                packet.properties = will_properties.clone();
                Box::new(packet.with_retain(will.retain))
            });
        Self {
            appetite: Appetite {
                version,
                unacknowledged: properties.get_receive_maximum().map_or(usize::MAX, usize::from),
                packet_bytes: properties
                    .get_maximum_packet_size()
                    .map_or(usize::MAX, |it| it as usize),
            },
            silence: match connect.keep_alive {
                0 => LONGEST_SILENCE,
                secs => Duration::from_secs(secs.into()) * 3 / 2,
            },
            session_expiry,
            will,
            will_delay: match will_properties.get(PropertyId::WillDelayInterval) {
                Some(&PropertyValue::FourByteInteger(secs)) => Duration::from_secs(secs.into()),
                _ => Duration::ZERO,
            },
        }
    }

    pub fn acceptance(&self, is_resumed: bool, assigned_id: Option<&str>) -> ConnAckPacket {
        let mut packet = ConnAckPacket::new(is_resumed, ReasonCode::Success)
            .with_session_expiry_interval(self.session_expiry.as_secs() as u32)
            .with_maximum_packet_size(PACKET_LIMIT_BYTES as u32)
            .with_shared_subscription_available(false)
            .with_subscription_identifier_available(false);
        if let Some(id) = assigned_id {
            packet = packet.with_assigned_client_id(id.into());
        }
        ConnAckPacket { protocol_version: self.appetite.version, ..packet }
    }

    /// A client that takes its leave withdraws its will, unless it gives a reason.
    pub fn amend(&mut self, farewell: &DisconnectPacket) {
        self.will.take_if(|_| farewell.reason_code == ReasonCode::Success);
        if let Some(secs) = farewell.properties.get_session_expiry_interval() {
            self.session_expiry = expiry(secs);
        }
    }
}

fn expiry(asked_secs: u32) -> Duration {
    Duration::from_secs(asked_secs.into()).min(SESSION_EXPIRY)
}
