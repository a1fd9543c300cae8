//! Places as people name them: a station for its platforms, and a headsign for a trip's end.

use crate::{StopIdx, Timetable, Trip};

impl Timetable {
    /// A stop, and all that lies in it if it is a station.
    pub fn with_children(&self, stop: StopIdx) -> impl Iterator<Item = StopIdx> {
        std::iter::once(stop).chain(self.stops[stop].children.iter().copied())
    }

    /// The trip's own, or else the name of its last stop.
    pub fn headsign<'a>(&'a self, trip: &'a Trip) -> &'a str {
        let last = self.patterns[trip.pattern].last().stop;
        trip.headsign.as_deref().unwrap_or(&self.stops[last].name)
    }
}
