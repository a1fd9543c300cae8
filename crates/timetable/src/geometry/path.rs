//! The line that a vehicle follows.

use serde::{Deserialize, Serialize};

use super::position::{Plane, Position, Vector};

/// Points closer than this are one point, so that every segment has a direction.
const SAME_POINT_M: f64 = 0.1;
/// Kinks in a drawn line make several nearest points in a row. Within this they are one pass.
const SAME_PASS_M: f64 = 15.0;
/// A flat map can overstate distances far from its centre, so a search trusts only this share.
const SAFE_SKIP: f64 = 0.8;
/// Segments in a stretch: about the square root of a bus route's, which makes a search shortest.
const STRETCH: usize = 16;

/// A line of at least two points, measured along its length.
#[derive(Debug, Serialize, Deserialize)]
pub struct Path {
    points: Box<[Position]>,
    along_m: Box<[f64]>,
    /// A circle around each stretch, so that a search reads only the points that may be near.
    stretches: Box<[(Position, f64)]>,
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
        let stretches = (0..points.len() - 1).step_by(STRETCH).map(|first| {
            let stretch = &points[first..points.len().min(first + STRETCH + 1)];
            let middle = stretch[stretch.len() / 2];
            (middle, stretch.iter().map(|&point| middle.distance_m(point)).fold(0.0, f64::max))
        });
        Some(Self { stretches: stretches.collect(), points: points.into(), along_m })
    }

    pub fn length_m(&self) -> f64 {
        self.along_m[self.along_m.len() - 1]
    }

    /// Each point, with its distance along the path.
    pub fn points(&self) -> impl Iterator<Item = (Position, f64)> + Clone {
        self.points.iter().copied().zip(self.along_m.iter().copied())
    }

    /// Its points, without those that a line within `tolerance_m` of it can do without. The method
    /// is Douglas and Peucker's.
    pub fn simplified(&self, tolerance_m: f64) -> Vec<Position> {
        let points = &self.points;
        let (mut kept, mut spans) = (vec![points[0]], vec![(0, points.len() - 1)]);
        while let Some((from, to)) = spans.pop() {
            let plane = Plane::at(points[from], points[from].latitude);
            let way = plane.locate(points[to]);
            let offsets = (from + 1..to).map(|between| {
                let point = plane.locate(points[between]);
                let share = (point.dot(way) / way.dot(way).max(f64::EPSILON)).clamp(0.0, 1.0);
                (between, (point - way * share).length())
            });
            match offsets.max_by(|a, b| a.1.total_cmp(&b.1)) {
                Some((furthest, offset_m)) if offset_m > tolerance_m => {
                    spans.extend([(furthest, to), (from, furthest)]);
                }
                _ => kept.push(points[to]),
            }
        }
        kept
    }

    /// The position and the direction of travel at a distance along the path.
    pub fn at(&self, along_m: f64) -> (Position, Vector) {
        let segment = self.segment_at(along_m);
        let from = self.points[segment];
        let heading = from.to(self.points[segment + 1]).unit();
        let into = along_m.clamp(0.0, self.length_m()) - self.along_m[segment];
        (from.moved(heading * into), heading)
    }

    /// Every pass within `within_m` of a position, in order along the path.
    pub fn passes(&self, position: Position, within_m: f64) -> Vec<Pass> {
        let plane = Plane::at(position, position.latitude);
        let mut passes: Vec<Pass> = Vec::new();
        for (first, &(middle, radius_m)) in (0..).step_by(STRETCH).zip(&self.stretches) {
            let (away, reach_m) = (plane.locate(middle), (radius_m + within_m) / SAFE_SKIP);
            if away.dot(away) <= reach_m * reach_m {
                self.add_passes(first, &plane, within_m, &mut passes);
            }
        }
        passes
    }

    /// Those of the stretch that starts with a segment, to the centre of `plane`.
    fn add_passes(&self, first: usize, plane: &Plane, within_m: f64, passes: &mut Vec<Pass>) {
        let segments = self.points.len() - 1;
        let mut from = plane.locate(self.points[first]);
        let mut was_closing =
            first == 0 || from.dot(from - plane.locate(self.points[first - 1])) <= 0.0;
        for segment in first..segments.min(first + STRETCH) {
            let to = plane.locate(self.points[segment + 1]);
            let way = to - from;
            let share = -from.dot(way) / way.dot(way).max(f64::EPSILON);
            let closing = share >= 1.0;
            let is_nearest =
                if closing { segment + 1 == segments } else { share > 0.0 || was_closing };
            if is_nearest {
                let share = share.clamp(0.0, 1.0);
                let offset_m = (from + way * share).length();
                if offset_m <= within_m {
                    let (start_m, end_m) = (self.along_m[segment], self.along_m[segment + 1]);
                    let along_m = start_m + (end_m - start_m) * share;
                    add_pass(passes, Pass { along_m, offset_m, heading: way.unit() });
                }
            }
            (from, was_closing) = (to, closing);
        }
    }

    fn segment_at(&self, along_m: f64) -> usize {
        self.along_m[1..self.along_m.len() - 1].partition_point(|&end| end <= along_m)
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
