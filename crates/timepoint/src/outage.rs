//! Logs something that keeps failing once for each cause, and once when it works again.

use std::fmt::Display;

#[derive(Debug, Default)]
pub struct Outage {
    cause: Option<String>,
}

impl Outage {
    /// `work` follows "cannot", as in "cannot poll the feed".
    pub fn note<T>(&mut self, work: impl Display, result: Result<T, impl Display>) -> Option<T> {
        let cause = result.as_ref().err().map(|error| format!("{error:#}"));
        match &cause {
            _ if cause == self.cause => {}
            Some(cause) => tracing::warn!("cannot {work}: {cause}"),
            None => tracing::info!("can {work} again"),
        }
        self.cause = cause;
        result.ok()
    }

    pub fn cause(&self) -> Option<&str> {
        self.cause.as_deref()
    }
}
