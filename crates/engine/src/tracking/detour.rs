//! The way that a vehicle has taken while off its route.

use timepoint_timetable::Pattern;
use timepoint_timetable::geometry::{Path, Position};

/// A stop further than this from the way taken is at least a block away, and was not served.
const BYPASSED_M: f64 = 120.0;
/// Fixes closer together than this add nothing to the way's outline.
const SPACING_M: f64 = 25.0;
/// Bounds the memory of a vehicle that never comes back.
const POINTS_LIMIT: usize = 400;
/// Further from the route than this, a vehicle is not abreast of any of it.
const ABREAST_M: f64 = 2000.0;

#[derive(Clone, Debug, Default)]
pub struct Detour {
    /// The last fix on the route, then those off it.
    points: Vec<Position>,
    driven_m: f64,
}

impl Detour {
    pub fn restart(&mut self, on_route: Position) {
        self.points.clear();
        self.points.push(on_route);
        self.driven_m = 0.0;
    }

    pub fn extend(&mut self, position: Position) {
        let moved_m = self.points.last().map_or(0.0, |last| last.distance_m(position));
        if moved_m >= SPACING_M {
            self.driven_m += moved_m;
            self.points.truncate(POINTS_LIMIT);
            self.points.push(position);
        }
    }

    /// One stray fix may be a false one. Two are a vehicle somewhere else.
    pub fn is_real(&self) -> bool {
        self.points.len() > 2
    }

    pub fn driven_m(&self) -> f64 {
        self.driven_m
    }

    /// The way from leaving the route to rejoining it at `position`, if there was a real detour.
    pub fn way_to(&self, position: Position) -> Option<Path> {
        self.is_real().then(|| Path::new(self.points.iter().copied().chain([position])))?
    }

    /// The point of the route, after `left_at_m`, that the vehicle has drawn level with.
    pub fn abreast_of(&self, pattern: &Pattern, left_at_m: f64, position: Position) -> f64 {
        let within_reach = left_at_m..=left_at_m + 1.5 * self.driven_m;
        let passes = pattern.path.passes(position, ABREAST_M).into_iter();
        let passes = passes.filter(|pass| within_reach.contains(&pass.along_m));
        passes
            .min_by(|a, b| a.offset_m.total_cmp(&b.offset_m))
            .map_or(left_at_m, |pass| pass.along_m)
    }
}

pub fn bypasses(way: &Path, stop: Position) -> bool {
    way.passes(stop, BYPASSED_M).is_empty()
}
