//! The GTFS-Realtime feeds, as protobuf and as JSON.

mod alert;
mod descriptors;
mod feed;
mod modifications;
mod trip_update;
mod vehicle_position;

pub use feed::{FeedKind, FeedWriter, Format};
use serde::{Serialize, Serializer};

#[allow(clippy::all, clippy::pedantic, reason = "generated")]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/transit_realtime.rs"));
}

#[expect(clippy::ref_option, clippy::trivially_copy_pass_by_ref, reason = "serde's signature")]
fn enum_name<E: TryFrom<i32> + Serialize, S: Serializer>(
    number: &Option<i32>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    number.and_then(|number| E::try_from(number).ok()).serialize(serializer)
}
