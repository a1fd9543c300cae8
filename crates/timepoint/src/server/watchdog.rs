//! Ends a server whose engine no longer answers, so that it is restarted and not left stale.

use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use tokio::time::{sleep, timeout};

use super::{Hub, Pending};
use crate::outage::Outage;

const ASK_EVERY: Duration = Duration::from_secs(30);
/// Five minutes, which is far longer than a change of a country's timetable. They are counted, and
/// not read from a clock, so that a machine that was paused is not blamed.
const MISSES_LIMIT: u32 = 10;

pub async fn watch_engine(hub: Arc<Hub>) -> anyhow::Result<()> {
    // While the database is down, a restart would fail, and take the boards down too.
    watch(ASK_EVERY, || hub.flush(Pending::Transitions), || !hub.front.term.is_certain()).await
}

async fn watch<F: Future<Output = ()>>(
    every: Duration,
    ask: impl Fn() -> F,
    is_excused: impl Fn() -> bool,
) -> anyhow::Result<()> {
    let mut outage = Outage::default();
    loop {
        sleep(every).await;
        let (mut answer, mut misses) = (std::pin::pin!(ask()), 0);
        while outage.note("reach the engine", timeout(every, &mut answer).await).is_none() {
            misses = if is_excused() { 0 } else { misses + 1 };
            ensure!(misses < MISSES_LIMIT, "the engine has not answered for {:?}", every * misses);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use super::*;

    const EVERY: Duration = Duration::from_millis(1);

    #[tokio::test]
    async fn only_an_engine_that_hangs_without_excuse_ends_the_server() {
        let hung = watch(EVERY, pending, || false).await;
        assert!(hung.is_err_and(|error| error.to_string().contains("has not answered")));
        assert!(timeout(EVERY * 100, watch(EVERY, pending, || true)).await.is_err());
        assert!(timeout(EVERY * 100, watch(EVERY, || ready(()), || false)).await.is_err());
    }
}
