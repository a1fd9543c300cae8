//! Which row each call or trip counts in.

use foldhash::HashMap;
use serde_json::Value;
use timepoint_timetable::{ServiceDate, Timetable, UnixTime};

use super::{By, Measure, Query};
use crate::trips::{Passage, Trip};
use crate::{Sheet, Sheets};

/// Every zone's offset is a multiple of this.
const QUARTER_SECS: i64 = 900;
/// Ten days: no time in a timetable is later.
const QUARTERS: i64 = 960;

pub struct Rows<'a, M> {
    query: Query,
    timetable: &'a Timetable,
    /// Each key's place in `totals`. An hour's key has two digits, so that all keys sort as text.
    places: HashMap<String, usize>,
    totals: Vec<Option<M>>,
}

/// One sheet, on its way into the rows.
pub struct RouteDay<'a, M> {
    pub(super) query: &'a Query,
    pub(super) sheet: &'a Sheet,
    /// The row of each stop that counts, unless rows are by hour.
    stop_rows: Vec<Option<usize>>,
    /// The row of each quarter of an hour from the day's origin, if they are.
    hour_rows: &'a [usize],
    totals: &'a mut [Option<M>],
}

impl<'a, M: Measure> Rows<'a, M> {
    pub fn new(query: Query, timetable: &'a Timetable) -> Self {
        Self { query, timetable, places: HashMap::default(), totals: Vec::new() }
    }

    pub fn columns() -> impl Iterator<Item = &'static str> {
        ["key", "name"].iter().chain(M::COLUMNS).copied()
    }

    pub fn add(&mut self, date: ServiceDate, sheets: Sheets) {
        let (zone, by, day) = (&self.timetable.zone, self.query.by, date.civil().to_string());
        let origin = date.origin(zone);
        let hour = |quarter| zone.to_datetime((origin + quarter * QUARTER_SECS).timestamp()).hour();
        let quarters = (0..QUARTERS).filter(|_| by == By::Hour);
        let hour_rows: Vec<_> =
            quarters.map(|it| self.place(&format!("{:02}", hour(it)))).collect();
        for (route_id, sheet) in sheets {
            let stop_rows = sheet.stop_ids.iter().map(|stop_id| {
                let counts = self.query.stop_ids.as_ref().is_none_or(|ids| ids.contains(stop_id));
                counts.then(|| match by {
                    By::Route => self.place(&route_id),
                    By::Stop => self.place(stop_id),
                    By::Hour | By::Date => self.place(&day),
                })
            });
            let (stop_rows, hour_rows) = (stop_rows.collect(), &hour_rows);
            M::add(&mut RouteDay {
                query: &self.query,
                sheet: &sheet,
                stop_rows,
                hour_rows,
                totals: &mut self.totals,
            });
        }
    }

    /// The rows that anything counted in, in order of key.
    pub fn finish(self) -> Vec<Vec<Value>> {
        let rows = self
            .places
            .iter()
            .filter_map(|(key, &place)| Some((key, self.totals[place].as_ref()?)));
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by_key(|&(key, _)| key);
        let routes = &self.timetable.routes;
        let heading = |key: &str| match self.query.by {
            By::Route => {
                [key, routes.find(key).map_or(key, |it| &routes[it].name)].map(Value::from)
            }
            By::Stop => [key, stop_name(key, self.timetable)].map(Value::from),
            By::Hour => [key.parse::<u8>().ok().into(), format!("{key}:00").into()],
            By::Date => [key, key].map(Value::from),
        };
        rows.iter()
            .map(|(key, totals)| heading(key).into_iter().chain(totals.cells()).collect())
            .collect()
    }

    fn place(&mut self, key: &str) -> usize {
        self.places.get(key).copied().unwrap_or_else(|| {
            self.places.insert(key.into(), self.totals.len());
            self.totals.push(None);
            self.totals.len() - 1
        })
    }
}

impl<M: Default> RouteDay<'_, M> {
    /// Whether the question is about stops, and not whole trips.
    pub(super) fn is_about_stops(&self) -> bool {
        self.query.by == By::Stop || self.query.stop_ids.is_some()
    }

    /// In order of their start.
    pub(super) fn each_trip(&mut self, mut visit: impl FnMut(&mut Self, &Trip<'_>, &[Passage])) {
        let (sheet, mut passages) = (self.sheet, Vec::new());
        for trip in sheet.trips() {
            if self.query.takes(trip.plan.direction) {
                sheet.passages(&trip, &mut passages);
                visit(self, &trip, &passages);
            }
        }
    }

    /// For what was due at a stop at a time.
    pub(super) fn row(&mut self, stop: usize, due: UnixTime) -> Option<&mut M> {
        let quarter = ((due - self.sheet.at(0)) / QUARTER_SECS).clamp(0, QUARTERS - 1);
        let place = self.stop_rows[stop]?;
        let place = self.hour_rows.get(quarter as usize).copied().unwrap_or(place);
        Some(self.totals[place].get_or_insert_default())
    }
}

/// One that the timetable no longer has goes by its id.
pub fn stop_name<'a>(id: &'a str, timetable: &'a Timetable) -> &'a str {
    timetable.stops.find(id).map_or(id, |stop| &timetable.stops[stop].name)
}
