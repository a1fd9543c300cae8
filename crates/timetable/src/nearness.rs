//! Finds the stops nearest to a place.

use std::sync::OnceLock;

use rstar::RTree;
use rstar::primitives::GeomWithData;

use crate::geometry::Position;
use crate::{StopIdx, Timetable};

/// It is made when first asked for, which many servers never do.
#[derive(Debug, Default)]
pub struct Nearness(OnceLock<RTree<GeomWithData<[f64; 3], StopIdx>>>);

impl Timetable {
    /// Every stop that has a position, the nearest first.
    pub fn stops_near(&self, place: Position) -> impl Iterator<Item = StopIdx> + use<'_> {
        let tree = self.nodes.nearness.0.get_or_init(|| {
            let stops = self.stops.iter_enumerated();
            let points = stops
                .filter_map(|(index, it)| Some(GeomWithData::new(it.position?.in_space(), index)));
            RTree::bulk_load(points.collect())
        });
        tree.nearest_neighbor_iter(place.in_space()).map(|point| point.data)
    }
}
