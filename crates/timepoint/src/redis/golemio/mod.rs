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

use delay_computation::DelayComputations;
use ensure::Ensured;
use lapin::uri::AMQPUri;
use timetable::TimetableCaches;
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

fn start(lane: impl mirror::Lane + 'static, redis: &Redis, server: &mut Server, live: &Arc<Live>) {
    server.spawn(mirror::keep(lane, redis.clone(), server.hub.clone(), live.clone()));
}
