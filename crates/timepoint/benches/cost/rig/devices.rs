//! MQTT devices that do nothing but publish, so that thousands cost the machine little.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::ensure;
use foldhash::HashMap;
use mqtt5_protocol::QoS;
use mqtt5_protocol::packet::MqttPacket;
use mqtt5_protocol::packet::connect::ConnectPacket;
use mqtt5_protocol::packet::publish::PublishPacket;
use timepoint::inputs::json;
use timepoint_engine::Report;

use super::TOKEN;

/// Beyond this many, vehicles share connections, since a machine has only so many ports and files.
const CONNECTIONS_LIMIT: usize = 5000;

pub struct Devices {
    connections: Vec<TcpStream>,
    places: HashMap<Arc<str>, usize>,
}

impl Devices {
    pub fn connect(port: u16, vehicles: usize) -> anyhow::Result<Self> {
        let connect = |number| {
            let (mut stream, mut answer) = (TcpStream::connect(("127.0.0.1", port))?, [0; 4]);
            stream.set_nodelay(true)?;
            stream.write_all(&connect_packet(&format!("device-{number}"))?)?;
            stream.read_exact(&mut answer)?;
            ensure!(answer[3] == 0, "a device was refused");
            Ok(stream)
        };
        let connections = (0..vehicles.clamp(1, CONNECTIONS_LIMIT)).map(connect);
        Ok(Self { connections: connections.collect::<Result<_, _>>()?, places: HashMap::default() })
    }

    /// The acknowledgements are a few bytes each, and are left unread.
    pub fn publish(&mut self, report: &Report, packet: &[u8]) -> std::io::Result<()> {
        let next = self.places.len() % self.connections.len();
        let place = *self.places.entry(report.vehicle_id.clone()).or_insert(next);
        self.connections[place].write_all(packet)
    }
}

pub fn connect_packet(client_id: &str) -> anyhow::Result<Vec<u8>> {
    let options = mqtt5_protocol::ConnectOptions::new(client_id).with_credentials(client_id, TOKEN);
    let options = options.with_keep_alive(std::time::Duration::from_mins(10));
    let mut bytes = Vec::new();
    ConnectPacket::new_v311(options).encode(&mut bytes)?;
    Ok(bytes)
}

pub fn position_packet(report: &Report, qos: QoS) -> anyhow::Result<Vec<u8>> {
    let topic = format!("transit/vehicle/{}/position", report.vehicle_id);
    let mut packet = PublishPacket::new_v311(topic, json::write(report).to_string(), qos);
    packet.packet_id = (qos != QoS::AtMostOnce).then(|| fastrand::u16(1..));
    let mut bytes = Vec::new();
    packet.encode(&mut bytes)?;
    Ok(bytes)
}
