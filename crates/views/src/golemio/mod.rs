//! Golemio PID's dialect: its queries, replies and errors. It only translates.
//!
//! Each endpoint is a function from a [`Scene`] and a [`Request`] to JSON.

#![expect(non_camel_case_types, reason = "`object!` names its type parameters after its keys")]

mod board;
mod board_query;
mod board_reply;
pub mod caches;
mod encode;
mod error;
mod events;
mod icons;
mod infotexts;
mod json;
pub mod lookups;
mod map;
mod names;
mod params;
mod presets;
mod public_board;
mod selectors;
pub mod side_data;
mod transfer_boards;
mod trip_detail;
mod trip_list;

use std::sync::Arc;

pub use board::{board_stops, departure_board};
pub use error::ApiError;
pub use events::events;
pub use infotexts::infotexts;
pub use map::{Map, MapQuery, Marker, feature_collection};

pub use presets::{Preset, presets};
pub use public_board::public_board;
pub use selectors::by_post as stops_at_post;
use side_data::SideData;
use timepoint_engine::Snapshot;
use timepoint_timetable::{Timetable, UnixTime};
pub use transfer_boards::{station_transfers, vehicle_transfers};
pub use trip_detail::{trip_detail, vehicle_detail};
pub use trip_list::{Trail, live_trip, live_trips, trail_wanted};

use crate::alerts::Alerts;

/// All that an answer is made from.
#[derive(Clone, Copy)]
pub struct Scene<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub alerts: &'a Alerts,
    pub presets: &'a [Preset],
    pub side: &'a SideData,
    pub now: UnixTime,
}

#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    /// The path's parameter, decoded.
    pub id: &'a str,
    pub query: &'a str,
}

pub type Reply = Result<Vec<u8>, ApiError>;

impl<'a> Scene<'a> {
    fn timetable(self) -> &'a Timetable {
        &self.snapshot.timetable
    }
}
