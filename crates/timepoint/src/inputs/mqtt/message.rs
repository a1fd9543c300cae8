//! A published message, in the form in which it is passed on.

use std::sync::Arc;
use std::time::Instant;

use mqtt5_protocol::packet::publish::PublishPacket;
use mqtt5_protocol::{Properties, PropertyId, PropertyValue, is_valid_topic_name};

use super::TOPIC_LIMIT_BYTES;

/// What keeping a message takes besides its own bytes, and the same for each of its properties.
const OVERHEAD_BYTES: usize = 256;
const PROPERTY_BYTES: usize = 64;

pub struct Message {
    pub packet: PublishPacket,
    received: Instant,
    lifetime_secs: Option<u32>,
    pub bytes: usize,
}

impl Message {
    /// Subscribers hang up on what they find malformed, so none of that is passed on.
    pub fn new(mut packet: PublishPacket) -> Option<Arc<Self>> {
        is_plain(&packet.topic_name).then_some(())?;
        let (lifetime_secs, given) = (packet.message_expiry_interval(), packet.properties);
        packet.properties = Properties::new();
        let mut bytes = OVERHEAD_BYTES;
        for (id, value) in given.iter().filter(|&(id, value)| is_passed_on(id, value)) {
            packet.properties.add(id, value.clone()).ok()?;
            bytes += PROPERTY_BYTES;
        }
        bytes += packet.body_encoded_size();
        Some(Arc::new(Self { packet, received: Instant::now(), lifetime_secs, bytes }))
    }

    /// Absent if its sender has set no expiry.
    pub fn secs_left(&self) -> Option<u32> {
        Some(self.lifetime_secs?.saturating_sub(self.received.elapsed().as_secs() as u32))
    }
}

fn is_plain(topic: &str) -> bool {
    topic.len() <= TOPIC_LIMIT_BYTES && is_valid_topic_name(topic) && is_printable(topic)
}

fn is_printable(text: &str) -> bool {
    !text.contains(char::is_control)
}

fn is_passed_on(id: PropertyId, value: &PropertyValue) -> bool {
    match (id, value) {
        (PropertyId::PayloadFormatIndicator, PropertyValue::Byte(0 | 1))
        | (PropertyId::CorrelationData, _) => true,
        (PropertyId::ContentType, PropertyValue::Utf8String(text)) => is_printable(text),
        (PropertyId::ResponseTopic, PropertyValue::Utf8String(topic)) => is_plain(topic),
        (PropertyId::UserProperty, PropertyValue::Utf8StringPair(name, text)) => {
            is_printable(name) && is_printable(text)
        }
        _ => false,
    }
}
