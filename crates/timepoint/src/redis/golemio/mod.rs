//! Golemio's layout. The values are made in the `views` crate, and written here in three lanes, so
//! that a large timetable holds back neither the vehicles nor their trips.

mod delay_computation;
pub mod ensure;
mod feeds;
mod keys;
mod lifetimes;
mod pieces;
mod queue;
mod sets;
mod static_files;
mod timetable;
mod vehicles;

use std::sync::Arc;
use std::thread;

use delay_computation::DelayComputations;
use ensure::Ensured;
use lapin::uri::AMQPUri;
use timetable::TimetableCaches;
use tokio::runtime;
use tokio::sync::oneshot;
use vehicles::Vehicles;

use super::{Redis, mirror};
use crate::server::{Live, Server};

impl Redis {
    /// Keeps Golemio's caches too, and takes requests to rebuild them from `amqp`.
    pub fn mirror_golemio(&self, amqp: Option<AMQPUri>, server: &mut Server, live: &Arc<Live>) {
        start(Vehicles::default(), self, server, live);
        start(Ensured(DelayComputations::default()), self, server, live);
        start(Ensured(TimetableCaches::default()), self, server, live);
        if let Some(uri) = amqp {
            server.spawn(queue::listen(uri, self.clone()));
        }
    }
}

/// A lane does much work between its waits, so it has a thread of its own. Moving among the shared
/// ones with `block_in_place` would leave its large buffers in the allocator's pool for each.
fn start(lane: impl mirror::Lane + 'static, redis: &Redis, server: &mut Server, live: &Arc<Live>) {
    let work = mirror::keep(lane, redis.clone(), server.hub.clone(), live.clone());
    server.spawn(async {
        let (end, ended) = oneshot::channel();
        // The feeds are built with `block_in_place`, which a single-threaded runtime refuses.
        let mut runtime = runtime::Builder::new_multi_thread();
        runtime.worker_threads(1).enable_all();
        thread::Builder::new().name("golemio".into()).spawn(move || {
            drop(end.send(runtime.build().map(|runtime| runtime.block_on(work))));
        })?;
        ended.await??
    });
}
