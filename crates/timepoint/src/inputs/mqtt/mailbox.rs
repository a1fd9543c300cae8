//! What one subscriber has yet to be sent, or to acknowledge.

use std::collections::VecDeque;
use std::sync::Arc;

use mqtt5_protocol::QoS;
use mqtt5_protocol::packet::publish::PublishPacket;

use super::message::Message;

/// At most so many are sent before the connection is read again, or are left unacknowledged.
const WINDOW: usize = 100;

/// A message as one subscription has it sent.
pub struct Letter {
    pub message: Arc<Message>,
    pub is_acknowledged: bool,
    pub retain: bool,
}

/// What a connection has said that it can take.
#[derive(Clone, Copy)]
pub struct Appetite {
    pub version: u8,
    pub unacknowledged: usize,
    pub packet_bytes: usize,
}

#[derive(Default)]
pub struct Mailbox {
    waiting: VecDeque<Letter>,
    waiting_bytes: usize,
    /// By packet id. The first `sent` of them have gone over the present connection.
    unacknowledged: VecDeque<(u16, Letter)>,
    sent: usize,
    last_id: u16,
}

impl Mailbox {
    /// When it is full the oldest are dropped, so a slow subscriber holds no vehicle back.
    pub fn put(&mut self, letter: Letter, limit_bytes: usize) {
        self.waiting_bytes += letter.message.bytes;
        self.waiting.push_back(letter);
        while self.waiting_bytes > limit_bytes {
            self.next_waiting();
        }
    }

    /// A new connection is sent again what the last did not acknowledge.
    pub fn rewind(&mut self) {
        self.sent = 0;
    }

    pub fn acknowledge(&mut self, id: u16) {
        if let Some(place) = self.unacknowledged.iter().position(|(sent, _)| *sent == id) {
            self.unacknowledged.remove(place);
            self.sent -= usize::from(place < self.sent);
        }
    }

    /// Some of what may be sent now.
    pub fn take(&mut self, appetite: Appetite) -> Vec<PublishPacket> {
        let mut packets = Vec::new();
        while packets.len() < WINDOW && self.sent < appetite.unacknowledged.min(WINDOW) {
            if let Some((id, letter)) = self.unacknowledged.get(self.sent) {
                packets.push(PublishPacket { dup: true, ..letter.packet(Some(*id), appetite) });
                self.sent += 1;
                continue;
            }
            let Some(letter) = self.next_waiting() else { break };
            let id = letter.is_acknowledged.then(|| self.free_id());
            let packet = letter.packet(id, appetite);
            // A packet's header has up to five bytes.
            if letter.message.secs_left() == Some(0)
                || packet.body_encoded_size() + 5 > appetite.packet_bytes
            {
                continue;
            }
            packets.push(packet);
            self.unacknowledged.extend(id.map(|id| (id, letter)));
            self.sent = self.unacknowledged.len();
        }
        packets
    }

    fn next_waiting(&mut self) -> Option<Letter> {
        self.waiting.pop_front().inspect(|letter| self.waiting_bytes -= letter.message.bytes)
    }

    fn free_id(&mut self) -> u16 {
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(1);
            if self.unacknowledged.iter().all(|(id, _)| *id != self.last_id) {
                return self.last_id;
            }
        }
    }
}

impl Letter {
    fn packet(&self, packet_id: Option<u16>, appetite: Appetite) -> PublishPacket {
        let qos = if self.is_acknowledged { QoS::AtLeastOnce } else { QoS::AtMostOnce };
        let (retain, protocol_version) = (self.retain, appetite.version);
        let mut packet = PublishPacket {
            packet_id,
            qos,
            retain,
            dup: false,
            protocol_version,
            ..self.message.packet.clone()
        };
        if let Some(secs) = self.message.secs_left() {
            packet.properties.set_message_expiry_interval(secs);
        }
        packet
    }
}
