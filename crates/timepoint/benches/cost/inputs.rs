//! Each input, taking reports as fast as it can, from the socket to stored and published.

use std::fmt::Write as _;
use std::io::Write as _;
use std::net::TcpStream;

use anyhow::ensure;
use mqtt5_protocol::QoS;
use serde_json::json;
use timepoint_engine::Report;
use timepoint_timetable::geometry::Position;
use timepoint_timetable::{DAY_SECS, UnixTime};

use crate::network::{FIX_EVERY_SECS, Network};
use crate::peers::{Golemio, Mosquitto};
use crate::rig::{Devices, Server, batch, position_packet, send};
use crate::table::{golemios_row, row, row_beside};

/// The server's clock runs at the real pace. The fleet's is faster, so it starts behind.
const TURNS: usize = 9;
const FIXES_EACH: usize = 20_000;
/// No turn is longer, or the first would be so old that their runs had expired.
const MOST_SECS_EACH: usize = 25;
/// A report may be this far ahead of the server's clock.
const AHEAD_SECS: i64 = 50;
const CONNECTIONS: usize = 16;
const BATCH: usize = 100;

pub async fn measure(network: &Network, golemio: Option<&Golemio>) -> anyhow::Result<()> {
    let secs_each = network.secs_for(FIXES_EACH, FIX_EVERY_SECS, MOST_SECS_EACH);
    let (data, now) =
        (tempfile::tempdir()?, network.start + (TURNS * secs_each) as i64 - AHEAD_SECS);
    let options = ["--telmax", "127.0.0.1:0"];
    let server = Server::start_with(network, data.path(), now.max(network.start), &options)?;
    let mut seconds = network.seconds();
    let mut next = || -> Vec<Report> {
        seconds.by_ref().take(secs_each).flat_map(|(_, reports)| reports).collect()
    };
    let batches = |reports: &[Report]| server.telemetry(batch(reports));
    by_http(&server, network, &next(), BATCH, batches).await?;

    let mosquitto = Mosquitto::start()?;
    let mut own = Devices::connect(server.port("mqtt")?, network.vehicles)?;
    let mut relayed = mosquitto.devices(network.vehicles)?;
    for (name, qos) in [("QoS 0", QoS::AtMostOnce), ("QoS 1", QoS::AtLeastOnce)] {
        let reports = next();
        let packets = reports.iter().map(|it| position_packet(it, qos));
        let packets = packets.collect::<Result<Vec<_>, _>>()?;
        let publish = |devices: &mut Devices| {
            reports.iter().zip(&packets).try_for_each(|(it, packet)| devices.publish(it, packet))
        };
        let micros = cost(&server, &reports, async { Ok(publish(&mut own)?) }).await?;
        let meter = mosquitto.process.meter();
        publish(&mut relayed)?;
        mosquitto.settle();
        let (work, limit) =
            (format!("An MQTT position, {name}"), meter.micros_each(reports.len(), 0.0));
        row_beside(&work, micros, "µs", ("Mosquitto", limit));
        if let Some(golemio) = golemio.filter(|_| qos == QoS::AtLeastOnce) {
            golemios_row("A position", golemio.position_micros().await?, micros);
        }
    }

    let phone = |it: &[Report]| {
        let (id, time, Position { latitude, longitude }) = essentials(&it[0]);
        let query = format!("id={id}&timestamp={}&lat={latitude}&lon={longitude}", time.0);
        server.post(&format!("/api/osmand/?{query}"), String::new())
    };
    let traccar = |it: &[Report]| {
        let (id, time, Position { latitude, longitude }) = essentials(&it[0]);
        let position =
            json!({"fixTime": time.timestamp(), "latitude": latitude, "longitude": longitude});
        server.post(
            "/api/traccar/",
            json!({"device": {"uniqueId": id}, "position": position}).to_string(),
        )
    };
    row(
        "An HTTP report, one of 100",
        by_http(&server, network, &next(), BATCH, batches).await?,
        "µs",
    );
    row("An HTTP report, alone", by_http(&server, network, &next(), 1, batches).await?, "µs");
    row("An OsmAnd report", by_http(&server, network, &next(), 1, phone).await?, "µs");
    row("A Traccar report", by_http(&server, network, &next(), 1, traccar).await?, "µs");

    // These name no trip that a made-up town has, so their vehicles are searched for.
    let mpvnet = |it: &[Report]| server.post("/v1/vehiclepositions", mpvnet(it, network));
    let micros = by_http(&server, network, &next(), BATCH, mpvnet).await?;
    row("An MPVNet position, one of 100, with no trip", micros, "µs");
    let (reports, mut stream) = (next(), TcpStream::connect(("127.0.0.1", server.port("tcp")?))?);
    let documents = reports.iter().map(telmax).collect::<String>();
    let micros = cost(&server, &reports, async { Ok(stream.write_all(documents.as_bytes())?) });
    row("A Telmax position over TCP, with no trip", micros.await?, "µs");
    ensure!(server.metric("timepoint_reports_refused").await? == 0.0, "some reports were refused");
    Ok(())
}

/// The microseconds for each of the reports that `sending` sends.
async fn cost(
    server: &Server,
    reports: &[Report],
    sending: impl Future<Output = anyhow::Result<()>>,
) -> anyhow::Result<f64> {
    let (earlier, meter) = (server.accepted().await?, server.process.meter());
    sending.await?;
    server.has_accepted(earlier + reports.len()).await?;
    // Its answer comes once all that went before is stored.
    server.telemetry("[]".into()).send().await?;
    Ok(meter.micros_each(reports.len(), 0.0))
}

async fn by_http(
    server: &Server,
    network: &Network,
    reports: &[Report],
    batch_size: usize,
    request: impl Fn(&[Report]) -> reqwest::RequestBuilder,
) -> anyhow::Result<f64> {
    // Few enough at a time that no vehicle's fix overtakes its last.
    let at_a_time = (network.vehicles / FIX_EVERY_SECS / batch_size).clamp(1, CONNECTIONS);
    cost(server, reports, send(reports.chunks(batch_size).map(request), at_a_time)).await
}

fn essentials(report: &Report) -> (&str, UnixTime, Position) {
    let position = report.fix.map_or(Position { latitude: 0.0, longitude: 0.0 }, |it| it.position);
    (&report.vehicle_id, report.timestamp.unwrap_or_default(), position)
}

fn mpvnet(reports: &[Report], network: &Network) -> String {
    let mut document = String::from("<m>");
    for (id, time, Position { latitude, longitude }) in reports.iter().map(essentials) {
        let offset = network.timetable.zone.to_offset(time.timestamp()).seconds();
        let clock = timepoint_timetable::ServiceTime(
            (time.0 + i64::from(offset)).rem_euclid(DAY_SECS) as i32,
        );
        let place = format!(r#"lat="{latitude:.5}" lng="{longitude:.5}" cpoz="{clock}""#);
        _ = write!(document, r#"<spoj lin="1" spoj="1" t="3" vuzevc="{id}" {place}/>"#);
    }
    document + "</m>"
}

fn telmax(report: &Report) -> String {
    let (id, time, Position { latitude, longitude }) = essentials(report);
    let place = format!(r#"lat="{latitude:.5}" lng="{longitude:.5}" tm="{}""#, time.timestamp());
    format!(r#"<M><V imei="{id}" evc="{id}" events="T" {place}/></M>"#)
}
