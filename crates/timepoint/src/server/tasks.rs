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

#[cfg(test)]
mod tests {
    use super::*;

    async fn end_with(task: impl Future<Output = anyhow::Result<()>> + Send + 'static) -> String {
        let mut tasks = Tasks::default();
        tasks.spawn(std::future::pending());
        tasks.spawn(task);
        tasks.run(async { Ok(()) }).await.err().map(|error| error.to_string()).unwrap_or_default()
    }

    #[tokio::test]
    async fn a_task_that_fails_panics_or_returns_ends_the_server() {
        assert_eq!(end_with(async { bail!("no luck") }).await, "no luck");
        assert!(end_with(async { panic!("a slip") }).await.contains("a slip"));
        assert_eq!(end_with(async { Ok(()) }).await, "a part of the server stopped");
    }
}
