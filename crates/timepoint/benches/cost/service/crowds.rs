//! Thousands of clients at once.

use std::time::{Duration, Instant};

use anyhow::ensure;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Service;
use crate::rig::connect_packet;
use crate::table::row;

const STREAMS: usize = 5000;
const DEVICES: usize = 10_000;
/// A leak would show as memory that grows with each.
const RECONNECTIONS: usize = 3;
const WATCHED: Duration = Duration::from_secs(10);

pub async fn measure(service: &Service<'_>) -> anyhow::Result<()> {
    devices(service).await?;
    streams(service).await
}

async fn devices(service: &Service<'_>) -> anyhow::Result<()> {
    let (server, mut slowest) = (&service.server, Duration::ZERO);
    let (port, mut most_mb) = (server.port("mqtt")?, 0.0_f64);
    for _ in 0..RECONNECTIONS {
        let greetings = (0..DEVICES).map(|number| connect_packet(&format!("crowd-{number}")));
        let (greetings, started) = (greetings.collect::<Result<_, _>>()?, Instant::now());
        // The whole of a CONNACK that accepts.
        let connections = connect_all(port, greetings, &[0x20, 2, 0, 0]).await?;
        slowest = slowest.max(started.elapsed());
        most_mb = most_mb.max(server.process.memory_mb());
        // A reset leaves no port waiting to be free.
        connections.into_iter().try_for_each(|it| it.set_zero_linger())?;
    }
    row("10,000 devices connecting at once: the last is served in", slowest.as_secs_f64(), "s");
    row("The whole server with those devices: memory, in three rounds", most_mb, "MB");
    sleep(Duration::from_secs(1)).await;
    Ok(())
}

async fn streams(service: &Service<'_>) -> anyhow::Result<()> {
    let Service { server, requests, ingest_share, .. } = service;
    let greetings = (0..STREAMS).map(|_| {
        let path = requests.board().replace("/pid/", "/stream/");
        format!("GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").into_bytes()
    });
    let connections =
        connect_all(server.port("http")?, greetings.collect(), b"HTTP/1.1 200").await?;
    let mut readers = JoinSet::new();
    for mut connection in connections {
        readers
            .spawn(async move { tokio::io::copy(&mut connection, &mut tokio::io::sink()).await });
    }
    sleep(Duration::from_secs(2)).await;
    let meter = server.process.meter();
    sleep(WATCHED).await;
    row("5,000 open boards' streams", 100.0 * (meter.share() - ingest_share), "% of a core");
    row("The whole server with those streams: memory", server.process.memory_mb(), "MB");
    ensure!(readers.try_join_next().is_none(), "a stream was ended");
    Ok(())
}

/// Opens a connection for each greeting, all at once. Each must get an answer that begins as given.
async fn connect_all(
    port: u16,
    greetings: Vec<Vec<u8>>,
    wanted: &'static [u8],
) -> anyhow::Result<Vec<TcpStream>> {
    let connect = |greeting: Vec<u8>| async move {
        let (mut stream, mut answer) =
            (TcpStream::connect(("127.0.0.1", port)).await?, vec![0; wanted.len()]);
        stream.write_all(&greeting).await?;
        stream.read_exact(&mut answer).await?;
        ensure!(answer == wanted, "a client was refused");
        Ok(stream)
    };
    let clients: JoinSet<_> = greetings.into_iter().map(connect).collect();
    timeout(Duration::from_mins(1), clients.join_all()).await?.into_iter().collect()
}
