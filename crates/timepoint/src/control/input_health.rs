//! What each input has sent since the server started, and the latest refusals by vehicle.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;
use serde_json::{Value, json};
use timepoint_engine::Refusal;
use timepoint_timetable::UnixTime;

use crate::databus::iso;
use crate::http::{self, Call, Reply};
use crate::inputs::contract::Refused;
use crate::server::Input;

/// Past twice this many, all but the latest of these are forgotten.
const REFUSALS_KEPT: usize = 500;

#[derive(Default)]
pub struct InputHealth(Mutex<Tallies>);

#[derive(Clone, Default)]
struct Tallies {
    /// Accepted, refused, and when the last came.
    inputs: BTreeMap<&'static str, (u64, u64, UnixTime)>,
    refusals: IndexMap<Source, (u64, UnixTime)>,
}

/// An input, a vehicle, and what was wrong.
type Source = (&'static str, Option<Arc<str>>, Refusal);

impl InputHealth {
    pub fn note(&self, input: Input, accepted: usize, refused: &[Refused], now: UnixTime) {
        let Tallies { inputs, refusals } =
            &mut *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let tally = inputs.entry(input.name()).or_default();
        *tally = (tally.0 + accepted as u64, tally.1 + refused.len() as u64, now);
        for Refused { refusal, vehicle_id } in refused {
            let tally = refusals.entry((input.name(), vehicle_id.clone(), *refusal)).or_default();
            *tally = (tally.0 + 1, now);
            if refusals.len() > 2 * REFUSALS_KEPT {
                refusals.sort_by_key(|_, (_, time)| *time);
                refusals.drain(..REFUSALS_KEPT);
            }
        }
    }
}

pub async fn show(call: Call) -> Reply {
    let snapshot = call.live()?.snapshot();
    let time = |time: UnixTime| iso(time.timestamp(), &snapshot.timetable.zone);
    let Tallies { inputs, mut refusals } =
        call.hub()?.health.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
    refusals.sort_by_key(|_, (_, time)| std::cmp::Reverse(*time));
    let inputs = inputs.into_iter().map(|(input, (accepted, refused, last))| {
        json!({"input": input, "accepted": accepted, "refused": refused, "last_at": time(last)})
    });
    let refusals = refusals.into_iter().map(|((input, vehicle_id, refusal), (count, last))| {
        json!({"input": input, "vehicle_id": vehicle_id, "reason": refusal.to_string(), "count": count, "last_at": time(last)})
    });
    http::json(json!({
        "inputs": inputs.collect::<Value>(),
        "refusals": refusals.collect::<Value>(),
        "failing": call.front().metrics.failing(),
    }))
}
