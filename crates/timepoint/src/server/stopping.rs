//! Lets connections finish what they have begun before the server stops.

use std::time::Duration;

use tokio::sync::watch;

/// Half of what Docker allows a stop, which leaves time to save.
const DRAINING: Duration = Duration::from_secs(5);

#[derive(Clone, Default)]
pub struct Stopping(watch::Sender<bool>);

/// A stop waits for as long as one of these exists.
pub struct Hold(watch::Receiver<bool>);

impl Stopping {
    pub fn hold(&self) -> Hold {
        Hold(self.0.subscribe())
    }

    /// Ends when a stop begins.
    pub fn begun(&self) -> impl Future<Output = ()> + use<> {
        let mut hold = self.hold();
        async move { hold.stop_begun().await }
    }

    pub async fn drain(&self) {
        self.0.send_replace(true);
        if tokio::time::timeout(DRAINING, self.0.closed()).await.is_err() {
            tracing::info!("not waiting any longer for slow clients");
        }
    }
}

impl Hold {
    pub async fn stop_begun(&mut self) {
        drop(self.0.wait_for(|&has_begun| has_begun).await);
    }
}
