//! Reads a request's body, within limits of size and time.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::{StatusCode, header};
use futures_util::StreamExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, timeout_at};

use super::Failure;

pub const SMALL_BYTES: usize = 64 * 1024;
/// Room for one row or report from each of a country's vehicles.
pub const BULK_BYTES: usize = 16 << 20;
const STALL_TIMEOUT: Duration = Duration::from_secs(30);
const WHOLE_TIMEOUT: Duration = Duration::from_mins(2);
/// The bytes that all large bodies may hold together. Small ones are never turned away for it.
static ROOM: Semaphore = Semaphore::const_new(16 * BULK_BYTES);

/// A body, which keeps its share of the room for as long as it exists.
struct Held {
    bytes: Vec<u8>,
    share: Option<SemaphorePermit<'static>>,
}

pub async fn read(body: Body, limit_bytes: usize) -> Result<Bytes, Failure> {
    // Most clients send all before they read, and would see only a broken connection. So a body that
    // says it is too large is read as far as the limit, and not kept.
    let is_kept = body.size_hint().lower() <= limit_bytes as u64;
    let (mut chunks, deadline) = (body.into_data_stream(), Instant::now() + WHOLE_TIMEOUT);
    let (mut held, mut length) = (Held { bytes: Vec::new(), share: None }, 0);
    let late = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the body took too long to arrive");
    let soonest = || deadline.min(Instant::now() + STALL_TIMEOUT);
    while let Some(chunk) = timeout_at(soonest(), chunks.next()).await.map_err(late)? {
        let chunk = chunk.map_err(|error| Failure::new(StatusCode::BAD_REQUEST, error))?;
        length += chunk.len();
        if length > limit_bytes {
            return Err(too_large(limit_bytes));
        }
        if is_kept {
            held.add(&chunk)?;
        }
    }
    Ok(Bytes::from_owner(held))
}

fn too_large(limit_bytes: usize) -> Failure {
    let (count, unit) =
        if limit_bytes < 1 << 20 { (limit_bytes >> 10, "KiB") } else { (limit_bytes >> 20, "MiB") };
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is larger than {count} {unit}"))
}

impl Held {
    fn add(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        // The limits are powers of two as well, so this does not pass them.
        let capacity = (self.bytes.len() + chunk.len()).next_power_of_two();
        if capacity > SMALL_BYTES.max(self.bytes.capacity()) {
            let growth = capacity - self.bytes.capacity();
            let more = ROOM.try_acquire_many(growth as u32).map_err(|_| {
                Failure::new(StatusCode::SERVICE_UNAVAILABLE, "too many large bodies are arriving")
                    .with(header::RETRY_AFTER, 5)
            })?;
            match &mut self.share {
                Some(share) => share.merge(more),
                none => *none = Some(more),
            }
        }
        self.bytes.reserve_exact(capacity - self.bytes.len());
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
