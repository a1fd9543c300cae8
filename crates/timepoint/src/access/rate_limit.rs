//! A limit on how often each caller may ask for what riders see.

use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota};

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Caller {
    Token(Arc<str>),
    Address(IpAddr),
}

pub struct RateLimit(DefaultKeyedRateLimiter<Caller>);

impl RateLimit {
    pub fn per_minute(requests: NonZeroU32) -> Self {
        Self(DefaultKeyedRateLimiter::keyed(Quota::per_minute(requests)))
    }

    /// The error is how many seconds the caller must wait.
    pub fn admit(&self, caller: &Caller) -> Result<(), u64> {
        self.0
            .check_key(caller)
            .map_err(|not_until| not_until.wait_time_from(self.0.clock().now()).as_secs() + 1)
    }

    pub fn forget_idle(&self) {
        self.0.retain_recent();
    }
}
