//! The line that a vehicle follows.

use serde::{Deserialize, Serialize};

use super::position::{Plane, Position, Vector};

/// Points closer than this are one point, so that every segment has a direction.
const SAME_POINT_M: f64 = 0.1;
/// Kinks in a drawn line make several nearest points in a row. Within this they are one pass.
const SAME_PASS_M: f64 = 15.0;
/// A flat map can overstate distances far from its centre, so a search skips only this share.
const SAFE_SKIP: f64 = 0.8;

/// A line of at least two points, measured along its length.
#[derive(Debug, Serialize, Deserialize)]
pub struct Path {
    points: Box<[Position]>,
    along_m: Box<[f64]>,
}

/// A place where a path comes closest to a position. A loop or an out-and-back street has several.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    pub along_m: f64,
    pub offset_m: f64,
    /// The direction of travel there, one metre long.
    pub heading: Vector,
}

impl Path {
    /// `None` if there are no points. A single point makes a path of no length.
    pub fn new(points: impl IntoIterator<Item = Position>) -> Option<Self> {
        let mut points: Vec<Position> = points.into_iter().collect();
        points.dedup_by(|point, before| before.distance_m(*point) < SAME_POINT_M);
        if points.len() < 2 {
            points.push(*points.first()?);
        }
        let mut total = 0.0;
        let ends = points.windows(2).map(|pair| {
            total += pair[0].distance_m(pair[1]);
            total
        });
        let along_m = std::iter::once(0.0).chain(ends).collect();
        Some(Self { points: points.into(), along_m })
    }

    pub fn length_m(&self) -> f64 {
        self.along_m[self.along_m.len() - 1]
    }

    /// Each point, with its distance along the path.
    pub fn points(&self) -> impl Iterator<Item = (Position, f64)> + Clone {
        self.points.iter().copied().zip(self.along_m.iter().copied())
    }

    /// The position and the direction of travel at a distance along the path.
    pub fn at(&self, along_m: f64) -> (Position, Vector) {
        let segment = self.segment_at(along_m, 0);
        let from = self.points[segment];
        let heading = from.to(self.points[segment + 1]).unit();
        let into = along_m.clamp(0.0, self.length_m()) - self.along_m[segment];
        (from.moved(heading * into), heading)
    }

    /// Every pass within `within_m` of a position, in order along the path.
    pub fn passes(&self, position: Position, within_m: f64) -> Vec<Pass> {
        let plane = Plane::at(position, position.latitude);
        let segments = self.points.len() - 1;
        let mut passes: Vec<Pass> = Vec::new();
        let (mut segment, mut was_closing) = (0, true);
        while segment < segments {
            let from = plane.locate(self.points[segment]);
            let to = plane.locate(self.points[segment + 1]);
            let way = to - from;
            let share = -from.dot(way) / way.dot(way).max(f64::EPSILON);
            let closing = share >= 1.0;
            let is_nearest =
                if closing { segment + 1 == segments } else { share > 0.0 || was_closing };
            let (start_m, end_m) = (self.along_m[segment], self.along_m[segment + 1]);
            if is_nearest {
                let share = share.clamp(0.0, 1.0);
                let offset_m = (from + way * share).length();
                if offset_m <= within_m {
                    let along_m = start_m + (end_m - start_m) * share;
                    add_pass(&mut passes, Pass { along_m, offset_m, heading: way.unit() });
                }
            }
            was_closing = closing;
            segment += 1;
            // The path cannot come near again in less than the distance that it is now away.
            let clear_m = end_m + to.length() * SAFE_SKIP - within_m;
            if segment < segments && clear_m > self.along_m[segment + 1] {
                segment = self.segment_at(clear_m, segment);
            }
        }
        passes
    }

    fn segment_at(&self, along_m: f64, not_before: usize) -> usize {
        let ends = &self.along_m[not_before + 1..self.along_m.len() - 1];
        not_before + ends.partition_point(|&end| end <= along_m)
    }
}

fn add_pass(passes: &mut Vec<Pass>, pass: Pass) {
    match passes.last_mut() {
        Some(last) if pass.along_m - last.along_m < SAME_PASS_M => {
            if pass.offset_m < last.offset_m {
                *last = pass;
            }
        }
        _ => passes.push(pass),
    }
}
