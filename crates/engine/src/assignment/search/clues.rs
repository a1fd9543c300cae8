//! What is known of a vehicle's trip apart from its movement.

use std::sync::Arc;

use timepoint_timetable::{BlockIdx, DatedTrip, RouteIdx, Schedule, Timetable};

use crate::Hints;

/// A block has one trip at a time, and naming it is nearly as good as naming that.
const IN_BLOCK: f64 = -4.5;
/// A route stays on the sign on the way to the depot too.
const ON_ROUTE: f64 = -1.0;
/// One hint in twenty is left over or mistyped.
const AGAINST_HINT: f64 = 3.0;

pub struct Clues<'a> {
    pub vehicle_id: &'a Arc<str>,
    pub scope: Scope,
    /// Trips that it has done.
    pub finished: &'a [DatedTrip],
    /// Whether it may take up a trip half way.
    pub may_join: bool,
}

/// The route and block that a vehicle has named, if the timetable knows them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope {
    pub route: Option<RouteIdx>,
    block: Option<BlockIdx>,
}

impl Scope {
    pub fn take(&mut self, hints: &Hints, timetable: &Timetable) {
        if hints.route_id.is_some() || hints.block_id.is_some() {
            self.route = hints.route_id.as_ref().and_then(|id| timetable.routes.find(id));
            self.block = hints.block_id.as_ref().and_then(|id| timetable.blocks.find(id));
        }
    }

    /// `None` where there is no such hint.
    pub fn has_block_of(self, schedule: &Schedule<'_>) -> Option<bool> {
        self.block.map(|block| schedule.trip.block == Some(block))
    }

    pub fn has_route_of(self, schedule: &Schedule<'_>) -> Option<bool> {
        self.route.map(|route| schedule.pattern.route == route)
    }

    pub(super) fn doubt(self, schedule: &Schedule<'_>) -> f64 {
        match (self.has_block_of(schedule), self.has_route_of(schedule)) {
            (Some(true), _) => IN_BLOCK,
            (None, None) => 0.0,
            (None, Some(true)) => ON_ROUTE,
            (Some(false), Some(true)) => AGAINST_HINT + ON_ROUTE,
            (Some(false), None) | (_, Some(false)) => AGAINST_HINT,
        }
    }
}
