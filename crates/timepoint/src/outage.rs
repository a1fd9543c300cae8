//! Logs something that keeps failing once for each cause, and once when it works again.

use std::fmt::Display;
use std::time::Duration;

use crate::logging::{Ration, explain};

/// For what fails every other time, or for ever new causes. Its latest state is logged in the end.
const RATION: (u32, Duration) = (6, Duration::from_mins(5));

pub struct Outage {
    cause: Option<String>,
    logged: Option<String>,
    ration: Ration,
}

impl Default for Outage {
    fn default() -> Self {
        Self { cause: None, logged: None, ration: Ration::new(RATION) }
    }
}

impl Outage {
    /// `work` follows "cannot", as in "cannot poll the feed".
    pub fn note<T>(&mut self, work: impl Display, result: Result<T, impl Display>) -> Option<T> {
        self.cause = result.as_ref().err().map(explain);
        if self.cause != self.logged && self.ration.take() {
            if let Some(cause) = &self.cause {
                tracing::warn!("cannot {work}: {cause}");
            } else {
                tracing::info!("can {work} again");
            }
            self.logged.clone_from(&self.cause);
        }
        result.ok()
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn something_that_fails_every_other_time_is_soon_left_out_of_the_log() {
        let mut outage = Outage::default();
        let lines = (0..100).filter(|turn| {
            let before = outage.logged.clone();
            outage.note("work", if turn % 2 == 0 { Err("no luck") } else { Ok(()) });
            outage.logged != before
        });
        assert_eq!(lines.count(), 6);
    }
}
