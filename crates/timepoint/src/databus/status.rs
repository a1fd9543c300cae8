//! `/ws/status/`. It is one-way: what a client sends reaches nobody.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{SinkExt, StreamExt};
use serde_json::json;
use timepoint_engine::lifecycle::RunState;
use tokio::sync::watch;
use tokio_tungstenite::tungstenite::{Message, Utf8Bytes};

use crate::http::{Call, Reply, websocket};
use crate::server::Front;

const EVERY: Duration = Duration::from_secs(5);
/// A client that has not taken a message in this long has gone.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Status(watch::Sender<Utf8Bytes>);

impl Status {
    pub fn new() -> Self {
        Self(watch::Sender::default())
    }

    pub async fn announce(self, front: Arc<Front>) -> anyhow::Result<()> {
        let live = front.live.wait().await;
        loop {
            tokio::time::sleep(EVERY).await;
            if !self.0.is_closed() {
                let (snapshot, now) = live.now();
                let runs = snapshot
                    .vehicles(now)
                    .filter_map(|vehicle| vehicle.run)
                    .filter(|run| run.state == RunState::InProgress);
                let time = snapshot
                    .timetable
                    .zone
                    .to_datetime(now.timestamp())
                    .strftime("%Y-%m-%d %H:%M:%S");
                let message =
                    json!({"message": {"last_update": time.to_string(), "runs": runs.count()}});
                self.0.send_replace(message.to_string().into());
            }
        }
    }
}

pub async fn socket(call: Call) -> Reply {
    let mut news = call.app.status.0.subscribe();
    websocket::accept(call, async move |mut socket| {
        loop {
            tokio::select! {
                Ok(()) = news.changed() => {
                    let message = Message::Text(news.borrow().clone());
                    let Ok(Ok(())) = tokio::time::timeout(SEND_TIMEOUT, socket.send(message)).await else { return };
                }
                // Reading answers pings, and tells when the client has left.
                frame = socket.next() => if !matches!(frame, Some(Ok(_))) { return },
            }
        }
    })
}
