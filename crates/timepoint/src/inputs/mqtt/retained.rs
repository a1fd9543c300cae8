//! The last retained message of each topic. One that there is no room for is passed on, and not kept.

use std::collections::BTreeMap;
use std::sync::Arc;

use mqtt5_protocol::topic_matches_filter;

use super::gate::vehicle_named;
use super::message::Message;
use super::{FLEET_BYTES, VEHICLE_BYTES};

#[derive(Default)]
pub struct Retained {
    by_topic: BTreeMap<String, Arc<Message>>,
    bytes: usize,
}

impl Retained {
    /// An empty message only clears its topic.
    pub fn keep(&mut self, message: &Arc<Message>) {
        let topic = &message.packet.topic_name;
        self.bytes -= self.by_topic.remove(topic).map_or(0, |old| old.bytes);
        let vehicles_bytes = vehicle_named(topic)
            .map_or(0, |id| self.under(&format!("transit/vehicle/{id}/")).map(|it| it.bytes).sum());
        let has_room = self.bytes + message.bytes <= FLEET_BYTES
            && vehicles_bytes + message.bytes <= VEHICLE_BYTES;
        if has_room && !message.packet.payload.is_empty() {
            self.bytes += message.bytes;
            self.by_topic.insert(topic.clone(), message.clone());
        }
    }

    pub fn matching(&self, filter: &str) -> Vec<Arc<Message>> {
        let fixed = filter.split(['+', '#']).next().unwrap_or_default().trim_end_matches('/');
        self.under(fixed)
            .filter(|it| topic_matches_filter(&it.packet.topic_name, filter))
            .cloned()
            .collect()
    }

    pub fn forget_expired(&mut self) {
        for (_, message) in self.by_topic.extract_if(.., |_, it| it.secs_left() == Some(0)) {
            self.bytes -= message.bytes;
        }
    }

    fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = &'a Arc<Message>> {
        let onward = self.by_topic.range(prefix.to_owned()..);
        onward.take_while(move |(topic, _)| topic.starts_with(prefix)).map(|(_, message)| message)
    }
}
