//! What the log says of Redis. Several lanes write to it, and one failure stops them all.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use redis::RedisError;

use crate::logging::explain;
use crate::outage::Outage;

pub struct Health {
    work: String,
    /// With the cause for each lane that is failing.
    state: Mutex<(Outage, BTreeMap<&'static str, String>)>,
}

impl Health {
    pub fn new(address: impl std::fmt::Display) -> Self {
        Self { work: format!("write to Redis at {address}"), state: Mutex::default() }
    }

    pub fn note(&self, lane: &'static str, passed: anyhow::Result<()>) {
        let (outage, causes) = &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner);
        match passed {
            Ok(()) => causes.remove(lane),
            Err(error) if error.is::<RedisError>() => causes.insert(lane, explain(&error)),
            Err(error) => causes.insert(lane, explain(&error.context(lane))),
        };
        outage.note(&self.work, causes.values().next().map_or(Ok(()), Err));
    }
}
