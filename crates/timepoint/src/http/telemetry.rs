//! Reports over HTTP. The answer comes once they are stored, and show on boards.

use axum::http::StatusCode;
use serde::Serialize;

use super::{Call, Failure, Reply};
use crate::access::{FORBIDDEN, Role};
use crate::inputs::contract::Checked;
use crate::inputs::{json, traccar};
use crate::server::{Input, Pace, Refusals};

#[derive(Serialize)]
struct Receipt {
    accepted: usize,
    rejected: Vec<Rejected>,
}

#[derive(Serialize)]
struct Rejected {
    index: usize,
    reason: String,
}

pub async fn batch(call: Call) -> Reply {
    let reports = json::batch(&call.body).map_err(bad_request)?;
    let count = reports.len();
    receipt(count, &submit(&call, Input::Http, reports).await?)
}

/// A phone sends a fix again until it gets a 200, and holds back the later ones. So a bad fix gets
/// a 200 that names its fault, and only what can be put right gets an error.
pub async fn tracker(call: Call) -> Reply {
    let (grant, snapshot) = (call.grant()?, call.live()?.snapshot());
    let vehicle_id = grant.subject.as_deref().filter(|_| grant.role == Role::Device);
    let sender = traccar::Sender { vehicle_id, zone: &snapshot.timetable.zone };
    let checked = if call.body.trim_ascii_start().starts_with(b"{") {
        sender.json(&call.body).map_err(bad_request)?
    } else {
        let form: Vec<_> = form_urlencoded::parse(&call.body).collect();
        let in_form = |name: &str| {
            form.iter()
                .find(|(key, value)| key == name && !value.is_empty())
                .map(|(_, value)| &**value)
        };
        sender.parameters(|name| call.text(name).or_else(|| in_form(name)))
    };
    let refusals = submit(&call, Input::Phone, vec![checked]).await?;
    match refusals.first() {
        Some(&(_, FORBIDDEN)) => Err(Failure::forbidden()),
        Some((_, refusal)) if refusal.field == FORBIDDEN.field => {
            Err(bad_request(refusal.to_string()))
        }
        _ => receipt(1, &refusals),
    }
}

async fn submit(call: &Call, input: Input, reports: Vec<Checked>) -> Result<Refusals, Failure> {
    let (grant, snapshot) = (call.grant()?, call.live()?.snapshot());
    let reports = reports.into_iter().map(|checked| grant.screen(checked, &snapshot)).collect();
    Ok(call.hub()?.submit(input, reports, Pace::Hurried).await?)
}

fn receipt(count: usize, refusals: &Refusals) -> Reply {
    let rejected =
        refusals.iter().map(|&(index, refusal)| Rejected { index, reason: refusal.to_string() });
    super::json(Receipt { accepted: count - refusals.len(), rejected: rejected.collect() })
}

fn bad_request(cause: String) -> Failure {
    Failure::new(StatusCode::BAD_REQUEST, cause)
}
