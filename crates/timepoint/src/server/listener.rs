//! Accepts connections, plain or over TLS, for HTTP and MQTT alike.

use std::future::Future;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_io_timeout::TimeoutWriter;
use tokio_rustls::server::TlsStream;
use tokio_util::either::Either;

use super::tls::Tls;
use crate::outage::Outage;

/// Past this many connections, a listener accepts no more until one ends.
const CONNECTIONS_LIMIT: usize = 100_000;
/// Room for a fleet that reconnects at once.
const BACKLOG: u32 = 4096;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// A peer that takes nothing of what is sent to it for this long is disconnected.
const WRITE_TIMEOUT: Duration = Duration::from_secs(30);

type Socket = Pin<Box<TimeoutWriter<TcpStream>>>;
pub type Stream = Either<Socket, Box<TlsStream<Socket>>>;

pub struct Listener {
    socket: TcpListener,
    tls: Option<Arc<Tls>>,
    pub address: SocketAddr,
}

impl Listener {
    /// `option` is the setting that gave the address.
    pub fn bind(address: SocketAddr, option: &str, tls: Option<Arc<Tls>>) -> anyhow::Result<Self> {
        // Many systems start a program with room for only a thousand connections.
        drop(rlimit::increase_nofile_limit(u64::MAX));
        let listen = || {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            socket.listen(BACKLOG)
        };
        let socket = listen().with_context(|| {
            format!("cannot listen on {address} (choose another with --{option})")
        })?;
        Ok(Self { address: socket.local_addr()?, socket, tls })
    }

    pub async fn run<F: Future<Output = ()> + Send>(
        self,
        serve: impl Fn(Stream, SocketAddr) -> F + Clone + Send + 'static,
    ) -> anyhow::Result<()> {
        let (room, mut outage) = (Arc::new(Semaphore::new(CONNECTIONS_LIMIT)), Outage::default());
        loop {
            let place = room.clone().acquire_owned().await?;
            let accepted = self.socket.accept().await;
            let Some((stream, peer)) =
                outage.note(format_args!("accept on {}", self.address), accepted)
            else {
                // Most likely there are too many open files, and some will close.
                tokio::time::sleep(Duration::from_secs(1)).await;
                continue;
            };
            drop(stream.set_nodelay(true));
            let mut stream = Box::pin(TimeoutWriter::new(stream));
            stream.as_mut().set_timeout_pinned(Some(WRITE_TIMEOUT));
            let (acceptor, serve) = (self.tls.as_deref().map(Tls::acceptor), serve.clone());
            tokio::spawn(async move {
                let _place = place;
                let stream = match acceptor {
                    None => Either::Left(stream),
                    Some(tls) => {
                        match tokio::time::timeout(HANDSHAKE_TIMEOUT, Box::pin(tls.accept(stream)))
                            .await
                        {
                            Ok(Ok(stream)) => Either::Right(Box::new(stream)),
                            _ => return,
                        }
                    }
                };
                serve(stream, peer).await;
            });
        }
    }
}
