//! Which patterns pass near a place.

use std::sync::OnceLock;

use rstar::RTree;
use rstar::primitives::{GeomWithData, Rectangle};
use timepoint_timetable::geometry::{Position, Vector};
use timepoint_timetable::{Pattern, PatternIdx, Timetable};

use crate::tracking::doubt::corridor_m;

/// A path is boxed in stretches of about this length. Shorter ones fit it better, and take more memory.
const STRETCH_M: f64 = 1000.0;

type Stretch = GeomWithData<Rectangle<[f64; 2]>, PatternIdx>;

/// Made when first asked, so that loading a timetable does not wait for it.
#[derive(Debug, Default)]
pub struct Corridors(OnceLock<RTree<Stretch>>);

impl Corridors {
    /// In order. It may hold some that are a little too far away.
    pub fn near(&self, position: Position, timetable: &Timetable) -> Vec<PatternIdx> {
        let tree = self.0.get_or_init(|| {
            let patterns = timetable.patterns.iter_enumerated();
            let stretches = patterns.flat_map(|(index, pattern)| {
                boxes(pattern).into_iter().map(move |it| Stretch::new(it, index))
            });
            RTree::bulk_load(stretches.collect())
        });
        let found = tree.locate_all_at_point([position.longitude, position.latitude]);
        let mut patterns: Vec<_> = found.map(|stretch| stretch.data).collect();
        patterns.sort_unstable();
        patterns.dedup();
        patterns
    }
}

fn boxes(pattern: &Pattern) -> Vec<Rectangle<[f64; 2]>> {
    let margin_m = corridor_m(pattern);
    let corners = |position: Position| {
        [-margin_m, margin_m].map(|by_m| {
            let corner = position.moved(Vector { east: by_m, north: by_m });
            [corner.longitude, corner.latitude]
        })
    };
    let around = |points: &[[f64; 2]]| Rectangle::from_aabb(rstar::AABB::from_points(points));
    // The first stop may stand off the path.
    let (mut points, mut from_m) = (corners(pattern.first().position).to_vec(), 0.0);
    let mut boxes = Vec::new();
    for (position, along_m) in pattern.path.points() {
        points.extend(corners(position));
        if along_m - from_m >= STRETCH_M {
            boxes.push(around(&points));
            points.drain(..points.len() - 2);
            from_m = along_m;
        }
    }
    boxes.push(around(&points));
    boxes
}
