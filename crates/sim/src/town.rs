//! A made-up town: three lines and a loop that meet at an interchange, running day and night.
//! A larger fleet gets more districts of the same plan, each with its own streets and times.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::ops::Range;

use bytes::Bytes;
use fastrand::Rng;
use timepoint_timetable::geometry::{Position, Vector};
use timepoint_timetable::gtfs::zip_files;
use timepoint_timetable::{DAY_SECS, ServiceDate, ServiceTime};

/// Open prairie, so that the streets contradict no real map.
const CENTRE: Position = Position { latitude: 44.6, longitude: -101.2 };
const DISTRICT_M: f64 = 7000.0;
/// One stop to a block.
const BLOCK_M: f64 = 400.0;
/// Stops stand at the kerb, on the right.
const KERB_M: f64 = 6.0;
const HEADWAY_SECS: i32 = 600;
const LEAST_LAYOVER_SECS: i32 = 240;
/// What the four lines need at that headway, with every bus's layover.
const BUSES_PER_DISTRICT: usize = 14;

const AVENUES: [&str; 15] = [
    "Quarry", "Orchard", "Tannery", "Willow", "Foundry", "Chapel", "Market", "Station", "Library",
    "Linden", "Brewery", "Meadow", "College", "Heron", "Harbour",
];
const STREETS: [&str; 15] = [
    "Ferry", "Marsh", "Cooper", "Bridge", "Weaver", "Garden", "Castle", "High", "Park", "School",
    "Mill", "Maple", "Ridge", "Beacon", "Summit",
];

/// A line as its corners, in blocks east and north of the interchange.
struct Line {
    name: &'static str,
    corners: &'static [(i32, i32)],
}

const LINES: [Line; 4] = [
    Line { name: "Crosstown", corners: &[(-7, -1), (-3, -1), (-3, 0), (4, 0), (4, 2), (7, 2)] },
    Line {
        name: "Ridge and Ferry",
        corners: &[(1, -7), (1, -3), (0, -3), (0, 5), (-2, 5), (-2, 7)],
    },
    // It goes up a dead end to the hospital and comes back along the same street.
    Line {
        name: "Hospital",
        corners: &[(0, 0), (0, -2), (3, -2), (3, -4), (3, -2), (6, -2), (6, -5)],
    },
    Line { name: "Old Town Loop", corners: &[(0, 0), (2, 0), (2, 3), (-3, 3), (-3, 0), (0, 0)] },
];

pub struct Town {
    /// The fleet that it should keep busy.
    pub vehicles: usize,
    /// An IANA time zone.
    pub zone: String,
    /// Service runs from a week before this date until ten years after it.
    pub today: ServiceDate,
    pub seed: u64,
}

impl Town {
    /// The id of the first district's interchange.
    const INTERCHANGE: &str = "central";

    /// Its GTFS feed.
    pub fn zip(&self) -> std::io::Result<Bytes> {
        self.zip_around_noon(DAY_SECS as i32)
    }

    /// A smaller feed, whose trips start within a span of this length.
    pub fn zip_around_noon(&self, span_secs: i32) -> std::io::Result<Bytes> {
        let noon = DAY_SECS as i32 / 2;
        let span = noon - span_secs / 2..noon + span_secs / 2;
        let mut files = Files::default();
        let (zone, start, end) = (&self.zone, self.today.plus_days(-7), self.today.plus_days(3653));
        files.add(AGENCY, format_args!("town,Town Transit,https://example.org,{zone},en"));
        files.add(CALENDAR, format_args!("daily,1,1,1,1,1,1,1,{start},{end}"));
        let mut rng = Rng::with_seed(self.seed);
        let districts = self.vehicles.div_ceil(BUSES_PER_DISTRICT).max(1);
        let columns = districts.isqrt();
        for number in 0..districts {
            let (column, row) = ((number % columns) as f64, (number / columns) as f64);
            let centre =
                CENTRE.moved(Vector { east: column * DISTRICT_M, north: row * DISTRICT_M });
            let suffix = if number == 0 { String::new() } else { format!("-{number}") };
            District { centre, suffix, span: span.clone(), rng: rng.fork(), files: &mut files }
                .write();
        }
        zip_files(files.0.iter().map(|(name, text)| (*name, text.as_bytes())))
    }
}

/// A file's name and header.
type File = (&'static str, &'static str);
const AGENCY: File = ("agency.txt", "agency_id,agency_name,agency_url,agency_timezone,agency_lang");
const CALENDAR: File = (
    "calendar.txt",
    "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date",
);
const STOPS: File =
    ("stops.txt", "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station,platform_code");
const ROUTES: File =
    ("routes.txt", "route_id,agency_id,route_short_name,route_long_name,route_type");
const SHAPES: File = ("shapes.txt", "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence");
const TRIPS: File = (
    "trips.txt",
    "route_id,service_id,trip_id,trip_headsign,direction_id,block_id,shape_id,wheelchair_accessible",
);
const STOP_TIMES: File =
    ("stop_times.txt", "trip_id,arrival_time,departure_time,stop_id,stop_sequence");

#[derive(Default)]
struct Files(BTreeMap<&'static str, String>);

impl Files {
    fn add(&mut self, (name, header): File, row: std::fmt::Arguments<'_>) {
        let text = self.0.entry(name).or_insert_with(|| format!("{header}\n"));
        // Writing to a string cannot fail.
        let _ = writeln!(text, "{row}");
    }
}

struct District<'a> {
    centre: Position,
    /// Makes its ids differ from other districts'.
    suffix: String,
    /// The seconds of the day in which its buses set out.
    span: Range<i32>,
    rng: Rng,
    files: &'a mut Files,
}

/// One direction of a line.
struct Way {
    shape_id: String,
    headsign: String,
    /// Stop id, arrival and departure, in seconds from the start.
    calls: Vec<(String, i32, i32)>,
    secs: i32,
}

impl District<'_> {
    fn write(&mut self) {
        let (Position { latitude, longitude }, id) = (self.centre, self.interchange());
        self.files
            .add(STOPS, format_args!("{id},Central Station,{latitude:.6},{longitude:.6},1,,"));
        for (number, line) in (1..).zip(&LINES) {
            let route = format!("{number}{}", self.suffix);
            self.files.add(ROUTES, format_args!("{route},town,{route},{},3", line.name));
            let mut blocks = blocks_along(line.corners);
            let mut ways = vec![self.way(&route, number, 0, &blocks)];
            if blocks.first() != blocks.last() {
                blocks.reverse();
                ways.push(self.way(&route, number, 1, &blocks));
            }
            self.write_trips(&route, &ways);
        }
    }

    fn interchange(&self) -> String {
        format!("{}{}", Town::INTERCHANGE, self.suffix)
    }

    /// Streets bend a little, so that no two blocks are alike.
    fn corner(&self, (east, north): (i32, i32)) -> Position {
        let (east, north) = (f64::from(east), f64::from(north));
        let bend = |along: f64| 60.0 * (along * 0.7).sin();
        self.centre.moved(Vector {
            east: east * BLOCK_M + bend(north),
            north: north * BLOCK_M + bend(east),
        })
    }

    fn way(&mut self, route: &str, line: u8, direction: u8, blocks: &[(i32, i32)]) -> Way {
        let shape_id = format!("{route}{}", ["a", "b"][usize::from(direction)]);
        let corners: Vec<Position> = blocks.iter().map(|&block| self.corner(block)).collect();
        let name = |(east, north): (i32, i32)| match (east, north) {
            (0, 0) => "Central Station".to_owned(),
            _ => format!("{} and {}", AVENUES[(east + 7) as usize], STREETS[(north + 7) as usize]),
        };
        let mut calls: Vec<(String, i32, i32)> = Vec::new();
        for (place, (&block, &corner)) in blocks.iter().zip(&corners).enumerate() {
            let Position { latitude, longitude } = corner;
            self.files.add(SHAPES, format_args!("{shape_id},{latitude:.6},{longitude:.6},{place}"));
            let is_last = place + 1 == blocks.len();
            let closes_loop = is_last && block == blocks[0];
            let id = format!("{shape_id}{:02}", if closes_loop { 0 } else { place });
            if !closes_loop {
                let heading = corners[place.max(1) - 1].to(corners[place.max(1)]).unit();
                let kerb = Vector { east: heading.north, north: -heading.east } * KERB_M;
                let Position { latitude, longitude } = corner.moved(kerb);
                let platform = char::from(b'A' + 2 * (line - 1) + direction);
                let station = if block == (0, 0) {
                    format!("{},{platform}", self.interchange())
                } else {
                    ",".into()
                };
                self.files.add(
                    STOPS,
                    format_args!("{id},{},{latitude:.6},{longitude:.6},0,{station}", name(block)),
                );
            }
            let arrival = calls.last().map_or(0, |call| call.2 + 5 * self.rng.i32(12..=16));
            let waits = block == (0, 0) && place > 0 && !is_last;
            calls.push((id, arrival, arrival + if waits { 90 } else { 0 }));
        }
        let secs = calls.last().map_or(0, |call| call.1);
        Way { shape_id, headsign: name(blocks[blocks.len() - 1]), calls, secs }
    }

    /// Each bus works a block, out and back all day; the cycle is a whole number of headways.
    fn write_trips(&mut self, route: &str, ways: &[Way]) {
        let cycle_secs: i32 = ways.iter().map(|way| way.secs + LEAST_LAYOVER_SECS).sum();
        let buses = (cycle_secs + HEADWAY_SECS - 1) / HEADWAY_SECS;
        let first = self.span.start + 60 * self.rng.i32(0..HEADWAY_SECS / 60);
        for (round, mut start) in (0..).zip((first..self.span.end).step_by(HEADWAY_SECS as usize)) {
            for (direction, Way { shape_id, headsign, calls, secs }) in ways.iter().enumerate() {
                let trip = format!("{shape_id}-{:02}{:02}", start / 3600, start / 60 % 60);
                let block = format!("{route}-bus{}", round % buses + 1);
                self.files.add(
                    TRIPS,
                    format_args!(
                        "{route},daily,{trip},{headsign},{direction},{block},{shape_id},1"
                    ),
                );
                for (sequence, (stop, arrival, departure)) in (1..).zip(calls) {
                    let (arrival, departure) =
                        (ServiceTime(start + arrival), ServiceTime(start + departure));
                    self.files.add(
                        STOP_TIMES,
                        format_args!("{trip},{arrival},{departure},{stop},{sequence}"),
                    );
                }
                start += (secs + LEAST_LAYOVER_SECS) / 60 * 60;
            }
        }
    }
}

/// Every street corner from the first to the last.
fn blocks_along(corners: &[(i32, i32)]) -> Vec<(i32, i32)> {
    let mut blocks = vec![corners[0]];
    for &(east, north) in &corners[1..] {
        while let Some(&(x, y)) = blocks.last().filter(|&&block| block != (east, north)) {
            blocks.push((x + (east - x).signum(), y + (north - y).signum()));
        }
    }
    blocks
}
