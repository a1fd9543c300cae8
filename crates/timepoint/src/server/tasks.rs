//! The parts of a running server. None should ever end. If one does, so does the server, rather
//! than go stale.

use anyhow::bail;
use tokio::task::JoinSet;

use super::signals;

#[derive(Default)]
pub struct Tasks(JoinSet<anyhow::Result<()>>);

impl Tasks {
    pub fn spawn(&mut self, task: impl Future<Output = anyhow::Result<()>> + Send + 'static) {
        self.0.spawn(task);
    }

    /// Until a signal says to stop, or a task fails. `beside` is begun once signals are heard.
    pub async fn run(
        mut self,
        beside: impl Future<Output = anyhow::Result<()>>,
    ) -> anyhow::Result<()> {
        let stop = signals::stop()?;
        tokio::select! {
            biased;
            Err(error) = beside => Err(error),
            () = stop => Ok(()),
            Some(ended) = self.0.join_next() => {
                ended??;
                bail!("a part of the server stopped")
            }
        }
    }
}
