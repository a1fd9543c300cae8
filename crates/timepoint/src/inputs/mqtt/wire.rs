//! Packets to and from a connection, which holds little memory while it is quiet.

use anyhow::{Context, ensure};
use futures_util::{SinkExt, StreamExt};
use mqtt5_protocol::packet::MqttPacket;
use mqtt5_protocol::{FixedHeader, Packet};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::Message;

use crate::server::Stream;

/// Far above any report.
pub const PACKET_LIMIT_BYTES: usize = 64 * 1024;
/// A position and an occupancy fit in this.
const USUAL_BYTES: usize = 1024;
/// A byte for the type, and up to four for the length.
const LONGEST_HEADER_BYTES: usize = 5;

pub trait Socket: Send {
    /// Adds what has come, or fails if nothing more will. Giving up the wait loses nothing.
    fn receive(&mut self, bytes: &mut Vec<u8>) -> impl Future<Output = anyhow::Result<()>> + Send;
    fn transmit(&mut self, bytes: Vec<u8>) -> impl Future<Output = anyhow::Result<()>> + Send;
}

impl Socket for Stream {
    async fn receive(&mut self, bytes: &mut Vec<u8>) -> anyhow::Result<()> {
        ensure!(self.read_buf(bytes).await? > 0, "closed");
        Ok(())
    }

    async fn transmit(&mut self, bytes: Vec<u8>) -> anyhow::Result<()> {
        self.write_all(&bytes).await?;
        Ok(self.flush().await?)
    }
}

impl Socket for WebSocketStream<Stream> {
    async fn receive(&mut self, bytes: &mut Vec<u8>) -> anyhow::Result<()> {
        loop {
            if let Message::Binary(more) = self.next().await.context("closed")?? {
                bytes.extend_from_slice(&more);
                return Ok(());
            }
        }
    }

    async fn transmit(&mut self, bytes: Vec<u8>) -> anyhow::Result<()> {
        Ok(self.send(Message::binary(bytes)).await?)
    }
}

pub struct Wire<S> {
    socket: S,
    received: Vec<u8>,
    /// How much of that has been read as packets.
    read: usize,
    unsent: Vec<u8>,
}

impl<S: Socket> Wire<S> {
    pub fn new(socket: S) -> Self {
        Self { socket, received: Vec::new(), read: 0, unsent: Vec::new() }
    }

    pub async fn receive(&mut self) -> anyhow::Result<()> {
        // A sender that filled the room has more, and what comes together is stored together.
        let is_busy = self.received.len() >= self.received.capacity().max(USUAL_BYTES);
        let room =
            if is_busy { (2 * self.received.len()).min(PACKET_LIMIT_BYTES) } else { USUAL_BYTES };
        self.received.drain(..std::mem::take(&mut self.read));
        self.received.shrink_to(self.received.len() + room);
        self.received.reserve_exact(room);
        self.socket.receive(&mut self.received).await
    }

    /// The next of those that have come whole. `version` is 4 for 3.1.1.
    pub fn packet(&mut self, version: u8) -> anyhow::Result<Option<Packet>> {
        let unread = &self.received[self.read..];
        let mut rest = unread;
        let header = match (!unread.is_empty()).then(|| FixedHeader::decode(&mut rest)) {
            Some(header) if header.is_ok() || unread.len() >= LONGEST_HEADER_BYTES => header?,
            _ => return Ok(None),
        };
        let length = header.remaining_length as usize;
        ensure!(length <= PACKET_LIMIT_BYTES, "too large a packet");
        let Some(mut body) = rest.get(..length) else { return Ok(None) };
        self.read += unread.len() - rest.len() + length;
        Ok(Some(Packet::decode_from_body_with_version(
            header.packet_type,
            &header,
            &mut body,
            version,
        )?))
    }

    pub fn queue(&mut self, packet: &impl MqttPacket) -> anyhow::Result<()> {
        Ok(packet.encode(&mut self.unsent)?)
    }

    /// Sends a last packet, and none of the answers that were still to be earned.
    pub async fn part(&mut self, packet: &impl MqttPacket) -> anyhow::Result<()> {
        self.unsent.clear();
        self.queue(packet)?;
        self.flush().await
    }

    pub async fn flush(&mut self) -> anyhow::Result<()> {
        if self.unsent.is_empty() {
            return Ok(());
        }
        self.socket.transmit(std::mem::take(&mut self.unsent)).await
    }
}
