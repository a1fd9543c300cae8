//! Random timetables, with all that is awkward in real ones.

use std::collections::BTreeMap;
use std::fmt::Write;

use fastrand::Rng;
use jiff::tz::TimeZone;
use timepoint_timetable::geometry::{Position, Vector};
use timepoint_timetable::gtfs::{self, LoadOptions};
use timepoint_timetable::{ServiceDate, ServiceTime, Timetable, UnixTime};

/// The clocks change on all but the first: by an hour, by half an hour, and at midnight.
const DAYS: [(&str, &str); 6] = [
    ("UTC", "20241231"),
    ("Europe/Prague", "20240331"),
    ("Europe/Prague", "20241027"),
    ("America/Los_Angeles", "20241103"),
    ("Australia/Lord_Howe", "20241006"),
    ("America/Sao_Paulo", "20181104"),
];
const HOURS: [i32; 6] = [0, 1, 8, 23, 24, 25];
const CENTRES: [(f64, f64); 3] = [(50.0, 14.4), (-16.8, 179.995), (69.6, -0.005)];
const BLOCK_M: f64 = 400.0;

pub struct Network {
    zone: &'static str,
    date: ServiceDate,
    hour: i32,
    stops: Vec<Position>,
    shapes: Vec<Vec<Position>>,
    trips: Vec<Trip>,
    /// A stop, the trip that arrives there, and the one that waits for it.
    connections: Vec<(usize, String, String)>,
}

struct Trip {
    id: String,
    route: usize,
    shape: Option<usize>,
    block: Option<u8>,
    start: i32,
    /// Each stop, with its arrival and departure from the start if it has them.
    calls: Vec<(usize, Option<(i32, i32)>)>,
    /// The headway, and whether its times are exact.
    frequency: Option<(i32, bool)>,
}

impl Network {
    /// One that is not `sound` may also have shapes that miss their stops, and impossible times.
    pub fn random(rng: &mut Rng, is_sound: bool) -> Self {
        let ((zone, date), hour) = (rng.choice(DAYS).unwrap(), rng.choice(HOURS).unwrap());
        let (latitude, longitude) = rng.choice(CENTRES).unwrap();
        let mut network = Self {
            zone,
            // The night of the change is then the end of the service day before.
            date: date.parse::<ServiceDate>().unwrap().plus_days(-i32::from(hour > 12)),
            hour,
            stops: Vec::new(),
            shapes: Vec::new(),
            trips: Vec::new(),
            connections: Vec::new(),
        };
        // The grid is small, so that stops coincide and streets are shared.
        for _ in 0..rng.usize(4..12) {
            let [east, north] = [(); 2].map(|()| f64::from(rng.u8(..5)) * BLOCK_M);
            network.stops.push(Position { latitude, longitude }.moved(Vector { east, north }));
        }
        for route in 0..rng.usize(1..=3) {
            network.add_route(route, is_sound, rng);
        }
        for _ in 0..rng.u8(..4) {
            let [from, to] = [(); 2].map(|()| rng.choice(&network.trips).unwrap());
            let stop = rng.choice(&from.calls).unwrap().0;
            network.connections.push((stop, from.id.clone(), to.id.clone()));
        }
        network
    }

    fn add_route(&mut self, route: usize, is_sound: bool, rng: &mut Rng) {
        let mut stops: Vec<_> = (0..self.stops.len()).collect();
        rng.shuffle(&mut stops);
        stops.truncate(rng.usize(2..7));
        match rng.u8(..8) {
            0 | 1 => stops.push(stops[0]),
            2 => stops.insert(1, stops[1]),
            3 => stops.push(*rng.choice(&stops).unwrap()),
            _ => {}
        }
        let (mut start, block) = (self.hour * 3600 + 60 * rng.i32(0..20), route as u8);
        let has_shapes = rng.bool();
        for _ in 0..rng.u8(1..=4) {
            let places: Vec<_> = stops.iter().map(|&stop| self.stops[stop]).collect();
            let calls: Vec<_> = stops.iter().copied().zip(times(&places, is_sound, rng)).collect();
            let secs = calls.last().unwrap().1.unwrap().0;
            self.trips.push(Trip {
                id: format!("T{}", self.trips.len()),
                route,
                shape: has_shapes.then_some(self.shapes.len()),
                block: [None, Some(block), Some(block), Some(0)][rng.usize(..4)],
                start,
                calls,
                frequency: (rng.u8(..5) == 0).then(|| (60 * rng.i32(5..20), rng.bool())),
            });
            self.shapes.push(shape(&places, is_sound, rng));
            start += secs + rng.choice([0, 60, 300, 900]).unwrap();
            if rng.u8(..4) > 0 {
                stops.reverse();
            }
        }
    }

    /// The agency's next timetable.
    pub fn revise(&mut self, rng: &mut Rng) {
        for _ in 0..rng.u8(1..5) {
            let [one, other] = [(); 2].map(|()| rng.usize(..self.trips.len()));
            let (count, stop) = (self.trips.len(), rng.usize(..self.stops.len()));
            let trip = &mut self.trips[one];
            let call = rng.usize(1..trip.calls.len());
            match rng.u8(..9) {
                0 => trip.id.push('x'),
                1 => trip.start = (trip.start + rng.choice([-60, 60, 900, 7200]).unwrap()).max(0),
                2 if call + 1 < trip.calls.len() => drop(trip.calls.remove(call)),
                3 => trip.calls.insert(call, (stop, None)),
                4 => trip.shape = None,
                5 => trip.frequency = trip.frequency.xor(Some((600, rng.bool()))),
                6 if count > 1 => drop(self.trips.remove(one)),
                7 => {
                    let id = trip.id.clone();
                    self.trips[one].id = std::mem::replace(&mut self.trips[other].id, id);
                }
                _ => self.stops[stop] = self.stops[stop].moved(Vector { east: 90.0, north: 0.0 }),
            }
        }
    }

    /// Shortly before its first trip.
    pub fn start(&self) -> UnixTime {
        self.date.origin(&TimeZone::get(self.zone).unwrap()) + i64::from(self.hour) * 3600 - 200
    }

    pub fn load(&self) -> Timetable {
        let mut files = BTreeMap::new();
        let mut add = |name, header: &str, row: String| {
            writeln!(files.entry(name).or_insert_with(|| format!("{header}\n")), "{row}").unwrap();
        };
        add("agency.txt", "agency_name,agency_timezone", format!("Test,{}", self.zone));
        for date in self.date.plus_days(-1).through(self.date.plus_days(1)) {
            add("calendar_dates.txt", "service_id,date,exception_type", format!("days,{date},1"));
        }
        for (route, mode) in [3, 0, 3].into_iter().enumerate() {
            add(
                "routes.txt",
                "route_id,route_short_name,route_type",
                format!("R{route},{route},{mode}"),
            );
        }
        for (stop, Position { latitude, longitude }) in self.stops.iter().enumerate() {
            add(
                "stops.txt",
                "stop_id,stop_name,stop_lat,stop_lon",
                format!("S{stop},S{stop},{latitude},{longitude}"),
            );
        }
        for (shape, points) in self.shapes.iter().enumerate() {
            for (point, Position { latitude, longitude }) in points.iter().enumerate() {
                let header = "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence";
                add("shapes.txt", header, format!("{shape},{latitude},{longitude},{point}"));
            }
        }
        for (number, Trip { id, route, shape, block, start, calls, frequency }) in
            self.trips.iter().enumerate()
        {
            let (shape, block) = (cell(*shape), cell(*block));
            let header = "trip_id,route_id,service_id,shape_id,block_id,trip_short_name";
            add("trips.txt", header, format!("{id},R{route},days,{shape},{block},{number}"));
            for (call, (stop, times)) in calls.iter().enumerate() {
                let (arrival, departure) = times.unzip();
                let [arrival, departure] =
                    [arrival, departure].map(|secs| cell(secs.map(|it| ServiceTime(start + it))));
                let header = "trip_id,arrival_time,departure_time,stop_id,stop_sequence";
                add(
                    "stop_times.txt",
                    header,
                    format!("{id},{arrival},{departure},S{stop},{}", 10 * call),
                );
            }
            if let Some((headway, is_exact)) = *frequency {
                let [from, until] = [0, 2400].map(|secs| ServiceTime(start + secs));
                let header = "trip_id,start_time,end_time,headway_secs,exact_times";
                add(
                    "frequencies.txt",
                    header,
                    format!("{id},{from},{until},{headway},{}", u8::from(is_exact)),
                );
            }
        }
        for (stop, from, to) in &self.connections {
            let header =
                "from_stop_id,to_stop_id,from_trip_id,to_trip_id,transfer_type,max_waiting_time";
            add("transfers.txt", header, format!("S{stop},S{stop},{from},{to},1,900"));
        }
        let zip = gtfs::zip_files(files.iter().map(|(name, text)| (*name, text.as_bytes())));
        gtfs::load(&zip.unwrap(), LoadOptions::default()).unwrap().timetable
    }
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|it| it.to_string()).unwrap_or_default()
}

fn times(places: &[Position], is_sound: bool, rng: &mut Rng) -> Vec<Option<(i32, i32)>> {
    let mut secs = 0;
    let each = places.iter().enumerate().map(|(call, place)| {
        if is_sound || rng.u8(..6) > 0 {
            secs += (place.distance_m(places[call.saturating_sub(1)]) / 5.0) as i32;
        }
        let arrival = secs;
        secs += rng.choice([0, 0, 0, 20, 180]).unwrap();
        (call == 0 || call + 1 == places.len() || rng.u8(..5) > 0).then_some((arrival, secs))
    });
    each.collect()
}

/// It follows the grid's streets.
fn shape(places: &[Position], is_sound: bool, rng: &mut Rng) -> Vec<Position> {
    let mut points = vec![places[0]];
    for pair in places.windows(2) {
        points.extend([Position { latitude: pair[0].latitude, ..pair[1] }, pair[1]]);
    }
    match rng.u8(..10) {
        0 if !is_sound => points.reverse(),
        1 if !is_sound => points.truncate(points.len() / 2),
        _ => {}
    }
    points
}
