//! Prague's four TCP inputs. They carry no token, so each is off until it is given an address, and
//! then takes only the peers on the allow-list.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use tokio::io::AsyncReadExt;

use super::batch::Batch;
use super::{dpp, telmax};
use crate::cli::TcpOptions;
use crate::server::{Hub, Input, Listener, Server, Stream};

/// Room for a whole fleet in one document.
const DOCUMENT_LIMIT_BYTES: usize = 4 << 20;
const IDLE_TIMEOUT: Duration = Duration::from_mins(30);
/// In the middle of a document.
const STALL_TIMEOUT: Duration = Duration::from_mins(1);
const END: &[u8] = b"</m>";

type Translator = fn(&mut Batch, &[u8]);

pub fn listen(options: &TcpOptions, server: &mut Server) -> anyhow::Result<()> {
    let inputs: [(_, _, Translator); 4] = [
        ("dpp-tram", options.dpp_tram, dpp::trams),
        ("dpp-bus", options.dpp_bus, dpp::buses),
        ("dpp-metro", options.dpp_metro, dpp::metro),
        ("telmax", options.telmax, telmax::buses),
    ];
    for (name, address, translator) in inputs {
        let Some(address) = address else { continue };
        let (listener, hub, allowed) = (
            Listener::bind(address, name, None)?,
            server.hub.clone(),
            Arc::<[IpNet]>::from(&*options.tcp_allow),
        );
        server.tcp.push((name, listener.address));
        server.spawn(listener.run(move |stream, peer: SocketAddr| {
            let (hub, is_allowed) = (
                hub.clone(),
                allowed.iter().any(|network| network.contains(&peer.ip().to_canonical())),
            );
            async move {
                if is_allowed {
                    receive(stream, peer, translator, &hub).await;
                } else {
                    hub.front.metrics.count_unauthorized(Input::Tcp);
                    tracing::warn!("refused {peer} at --{name}, since it is not in --tcp-allow");
                }
            }
        }));
    }
    Ok(())
}

/// Documents follow one another with nothing between them but their own closing tags.
async fn receive(mut stream: Stream, peer: SocketAddr, translator: Translator, hub: &Hub) {
    let (live, mut buffer) = (hub.front.live.wait().await, Vec::new());
    loop {
        let mut searched = buffer.len().saturating_sub(END.len());
        buffer.reserve(4096);
        let patience = if buffer.contains(&b'<') { STALL_TIMEOUT } else { IDLE_TIMEOUT };
        let Ok(Ok(1..)) = tokio::time::timeout(patience, stream.read_buf(&mut buffer)).await else {
            return;
        };
        let (mut batch, mut start) = (Batch::new(hub, live), 0);
        while let Some(at) =
            buffer[searched..].windows(END.len()).position(|tag| tag.eq_ignore_ascii_case(END))
        {
            searched += at + END.len();
            translator(&mut batch, &buffer[start..searched]);
            start = searched;
        }
        buffer.drain(..start);
        // What could not be filed is said again by the vehicle's next message.
        let (reports, _filed) = batch.file(hub, live).await;
        if !reports.is_empty() {
            hub.send(Input::Tcp, reports).await;
        }
        if buffer.len() > DOCUMENT_LIMIT_BYTES {
            tracing::warn!(
                "{peer} sent a document of over {} MiB, and was disconnected",
                DOCUMENT_LIMIT_BYTES >> 20
            );
            return;
        }
    }
}
