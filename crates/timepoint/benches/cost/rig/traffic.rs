//! A fleet that reports over MQTT at the real pace, its fixes spread over each second.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use mqtt5_protocol::QoS;
use timepoint_engine::Report;

use super::{Devices, position_packet};
use crate::network::Second;

/// It goes on until this is dropped.
pub struct Traffic(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    /// Each fix goes to all of them.
    pub brokers: Vec<Devices>,
    pub sent: usize,
    pub latest: Option<Report>,
}

impl Traffic {
    /// The first second begins at `start`.
    pub fn start(
        seconds: impl Iterator<Item = Second> + Send + 'static,
        start: Instant,
        brokers: Vec<Devices>,
    ) -> Self {
        let traffic = Self(Arc::new(Mutex::new(State { brokers, ..State::default() })));
        let shared = Arc::downgrade(&traffic.0);
        std::thread::spawn(move || {
            for (second, (_, reports)) in (0..).zip(seconds) {
                let gap = Duration::from_secs(1) / reports.len().max(1) as u32;
                for (place, report) in (0..).zip(reports) {
                    let due = start + Duration::from_secs(second) + gap * place;
                    std::thread::sleep(due.saturating_duration_since(Instant::now()));
                    let (traffic, packet) =
                        (Self(shared.upgrade()?), position_packet(&report, QoS::AtMostOnce).ok()?);
                    let state = &mut *traffic.state();
                    state
                        .brokers
                        .iter_mut()
                        .try_for_each(|it| it.publish(&report, &packet))
                        .ok()?;
                    (state.sent, state.latest) = (state.sent + 1, Some(report));
                }
            }
            Some(())
        });
        traffic
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
