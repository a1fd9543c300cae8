//! Writes a GTFS feed from a few lines. Places are metres east and north of one point.

use std::collections::BTreeMap;
use std::fmt::Write;

use timepoint_timetable::geometry::{Position, Vector};
use timepoint_timetable::gtfs::{self, LoadError, LoadOptions, Loaded};

pub type Place = (i32, i32);

pub fn position((east, north): Place) -> Position {
    Position { latitude: 9.93, longitude: -84.05 }
        .moved(Vector { east: east.into(), north: north.into() })
}

/// A to E, 500 m and two minutes apart. T1 leaves at 08:00.
pub fn line() -> TinyFeed {
    TinyFeed::new()
        .stops(&[
            ("A", (0, 0)),
            ("B", (500, 0)),
            ("C", (1000, 0)),
            ("D", (1500, 0)),
            ("E", (2000, 0)),
        ])
        .shape("out", &[(0, 0), (2000, 0)])
        .shape("back", &[(2000, 0), (0, 0)])
        .trip("T1 shape=out block=duty", "A 08:00, B 08:02, C 08:04, D 08:06, E 08:08")
}

/// The line, with T2 going back on another route three minutes after T1 ends.
pub fn line_and_back() -> TinyFeed {
    line().trip("T2 shape=back block=duty route=R2", "E 08:11, D 08:13, C 08:15, B 08:17, A 08:19")
}

/// A square of 500 m sides. T1 goes round from 08:00.
pub fn square() -> TinyFeed {
    TinyFeed::new()
        .stops(&[("A", (0, 0)), ("B", (500, 0)), ("C", (500, 500)), ("D", (0, 500))])
        .shape("round", &[(0, 0), (500, 0), (500, 500), (0, 500), (0, 0)])
        .trip("T1 shape=round", "A 08:00, B 08:02, C 08:04, D 08:06, A 08:08")
}

/// 1 km east, and back 6 m to the north. Outbound B stands nearer the return line.
pub fn out_and_back() -> TinyFeed {
    TinyFeed::new()
        .stops(&[("A", (0, 0)), ("B", (400, 5)), ("C", (1000, 3)), ("D", (400, 9)), ("E", (0, 6))])
        .shape("spur", &[(0, 0), (1000, 0), (1000, 6), (0, 6)])
        .trip("T1 shape=spur", "A 08:00, B 08:02, C 08:05, D 08:08, E 08:10")
}

#[derive(Clone)]
pub struct TinyFeed(BTreeMap<&'static str, Vec<u8>>);

impl TinyFeed {
    pub fn new() -> Self {
        Self(BTreeMap::new())
            .zone("America/Costa_Rica")
            .file("routes.txt", "route_id,route_short_name,route_type\nR1,1,3\nR2,2,3\n")
            .file(
                "calendar.txt",
                "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n\
                 daily,1,1,1,1,1,1,1,20230101,20241231\nsunday,0,0,0,0,0,0,1,20230101,20241231\n",
            )
            .file("stops.txt", "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station\n")
            .file("shapes.txt", "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence\n")
            .file("trips.txt", "trip_id,route_id,service_id,shape_id,block_id\n")
            .file("stop_times.txt", "trip_id,arrival_time,departure_time,stop_id,stop_sequence,pickup_type\n")
    }

    pub fn zone(self, zone: &str) -> Self {
        self.file("agency.txt", format!("agency_name,agency_timezone\nTest,{zone}\n"))
    }

    pub fn file(mut self, name: &'static str, content: impl Into<Vec<u8>>) -> Self {
        self.0.insert(name, content.into());
        self
    }

    pub fn without(mut self, name: &str) -> Self {
        self.0.remove(name);
        self
    }

    pub fn row(mut self, name: &'static str, row: &str) -> Self {
        self.0.get_mut(name).unwrap().extend(format!("{row}\n").bytes());
        self
    }

    /// Rewrites every file.
    pub fn saved(mut self, save: impl Fn(&str) -> Vec<u8>) -> Self {
        for content in self.0.values_mut() {
            *content = save(std::str::from_utf8(content).unwrap());
        }
        self
    }

    pub fn stops(self, stops: &[(&str, Place)]) -> Self {
        stops.iter().fold(self, |feed, &(id, place)| {
            let Position { latitude, longitude } = position(place);
            feed.row("stops.txt", &format!("{id},Stop {id},{latitude},{longitude}"))
        })
    }

    pub fn shape(self, id: &str, places: &[Place]) -> Self {
        places.iter().enumerate().fold(self, |feed, (sequence, &place)| {
            let Position { latitude, longitude } = position(place);
            feed.row("shapes.txt", &format!("{id},{latitude},{longitude},{sequence}"))
        })
    }

    /// A trip as `T1 shape=S`, and its calls as `A 08:00, B, C 08:04-08:06`.
    pub fn trip(self, trip: &str, calls: &str) -> Self {
        let id = trip.split(' ').next().unwrap();
        let mut row = id.to_owned();
        for (key, default) in
            [("route=", "R1"), ("service=", "daily"), ("shape=", ""), ("block=", "")]
        {
            write!(
                row,
                ",{}",
                trip.split(' ').find_map(|word| word.strip_prefix(key)).unwrap_or(default)
            )
            .unwrap();
        }
        (1..).zip(calls.split(", ")).fold(self.row("trips.txt", &row), |feed, (sequence, call)| {
            let (stop, times) = call.split_once(' ').unwrap_or((call, ""));
            let (arrival, departure) = times.split_once('-').unwrap_or((times, times));
            feed.row("stop_times.txt", &format!("{id},{arrival},{departure},{stop},{sequence}"))
        })
    }

    pub fn frequency(self, row: &str) -> Self {
        self.file(
            "frequencies.txt",
            format!("trip_id,start_time,end_time,headway_secs,exact_times\n{row}\n"),
        )
    }

    pub fn zipped_in(&self, folder: &str) -> bytes::Bytes {
        let names: Vec<String> = self.0.keys().map(|name| format!("{folder}{name}")).collect();
        gtfs::zip_files(names.iter().map(String::as_str).zip(self.0.values().map(Vec::as_slice)))
            .unwrap()
    }

    pub fn load(&self) -> Result<Loaded, LoadError> {
        gtfs::load(&self.zipped_in(""), LoadOptions::default())
    }
}
