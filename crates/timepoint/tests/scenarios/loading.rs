//! Loading GTFS as it really comes.

use std::fmt::Write;

use insta::assert_snapshot;
use timepoint_timetable::geometry::{Path, Position};
use timepoint_timetable::gtfs::{self, LoadOptions, Loaded};
use timepoint_timetable::table::Encoding;
use timepoint_timetable::{ServiceTime, Transfer, TransferEnd};

use crate::tiny_feed::{TinyFeed, line, out_and_back, square};

type Form<'a> = &'a dyn Fn(&str) -> Vec<u8>;

/// Each trip's calls with their times and distances, then the problems.
fn print(Loaded { timetable, problems }: &Loaded) -> String {
    let mut text = String::new();
    for trip in timetable.trips.iter() {
        let calls =
            timetable.patterns[trip.pattern].calls.iter().zip(&timetable.timings[trip.timing]);
        let calls = calls.map(|(call, times)| {
            format!(
                "{} {} {:.0}m",
                timetable.stops[call.stop].id,
                ServiceTime(trip.start.0 + times.departure),
                call.along_m
            )
        });
        writeln!(text, "{}: {}", trip.id, calls.collect::<Vec<_>>().join(", ")).unwrap();
    }
    problems.listed.iter().for_each(|problem| writeln!(text, "{problem}").unwrap());
    text
}

#[expect(clippy::needless_pass_by_value, reason = "reads better in the scenarios")]
fn load(feed: TinyFeed) -> String {
    feed.load().map_or_else(|error| format!("refused: {error}"), |loaded| print(&loaded))
}

#[test]
fn stops_are_placed_together_and_in_order() {
    assert_snapshot!(load(out_and_back().trip("T2 shape=spur", "A 08:00, B 08:02, C 08:05")), @"
    T1: A 08:00:00 0m, B 08:02:00 400m, C 08:05:00 1003m, D 08:08:00 1606m, E 08:10:00 2006m
    T2: A 08:00:00 0m, B 08:02:00 400m, C 08:05:00 1003m
    ");
    assert_snapshot!(load(square().trip("T2 shape=round", "A 08:00, A 08:08")), @"
    T1: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m, D 08:06:00 1500m, A 08:08:00 2000m
    T2: A 08:00:00 0m, A 08:08:00 2000m
    ");
}

#[test]
fn one_misplaced_stop_does_not_cost_the_shape() {
    let feed =
        line().stops(&[("X", (1200, 900))]).trip("T2 shape=out", "A 08:00, B, C, X, E 08:08");
    assert_snapshot!(load(feed), @"
    T1: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m, D 08:06:00 1500m, E 08:08:00 2000m
    T2: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m, X 08:04:48 1200m, E 08:08:00 2000m
    ");
}

#[test]
fn a_reversed_absent_or_missing_shape_is_replaced_by_straight_lines() {
    let calls = "A 08:00, B 08:02, C 08:04";
    assert_snapshot!(load(line().trip("T2 shape=back", calls).trip("T3 shape=lost", calls).trip("T4", calls)), @r#"
    T1: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m, D 08:06:00 1500m, E 08:08:00 2000m
    T2: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m
    T3: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m
    T4: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m
    trips.txt line 4: trip "T3": shape_id "lost" is not defined; it is tracked from stop to stop
    trips.txt line 5: trip "T4": it has no shape_id; it is tracked from stop to stop
    trips.txt line 3: trip "T2": its shape does not pass its stops in order; it is tracked from stop to stop
    "#);
}

#[test]
fn blank_times_are_filled_by_distance_and_fractions_rounded() {
    let feed = line()
        .trip("T2 shape=out", "A 8:00:00.4, B, D, E 8:07:59.5")
        .trip("T3 shape=out", "A 09:00, B 09:01, D")
        .trip("T4 shape=out", "A 23:58, B 00:02");
    assert_snapshot!(load(feed), @r#"
    T1: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m, D 08:06:00 1500m, E 08:08:00 2000m
    T2: A 08:00:00 0m, B 08:02:00 500m, D 08:06:00 1500m, E 08:08:00 2000m
    T3: A 09:00:00 0m, B 09:01:00 500m, D 09:03:00 1500m
    T4: A 23:58:00 0m, B 24:02:00 500m
    stop_times.txt line 13: trip "T3": its last stop has no time; one is estimated by distance
    "#);
}

#[test]
fn a_bad_row_costs_that_row_or_its_trip() {
    let feed = line()
        .row("stops.txt", "X,Nowhere,north,-84.05")
        .row("stops.txt", "A,Again,9.9,-84.05")
        .row("stops.txt", "Y,Main St, East,9.9,-84.05,0,,extra")
        .trip("T2 shape=out", "A 08:00, Z 08:01, B 8h02, C 08:04")
        .trip("T3 shape=out", "A 08:00, B 07:50")
        .trip("T4 shape=out route=R9", "A 08:00, B 08:02")
        .trip("T5 shape=out", "A, B 08:02")
        .trip("T6 shape=out", "A 08:00")
        .row("stop_times.txt", "T1,08:09,08:09,E,5")
        .row("stop_times.txt", "T2,08:09,08:09,E,9,maybe")
        .row("stop_times.txt", "T404,08:09,08:09,E,1")
        .frequency("T1,06:00:00,22:00:00,0");
    assert_snapshot!(load(feed), @r#"
    T1: A 08:00:00 0m, B 08:02:00 500m, C 08:04:00 1000m, D 08:06:00 1500m, E 08:08:00 2000m
    T2: A 08:00:00 0m, C 08:04:00 1000m, E 08:09:00 2000m
    stops.txt line 7: stop_lat "north": invalid float literal; the row is left out
    stops.txt line 8: the id "A" is already taken by an earlier row; the row is left out
    stops.txt line 9: 8 values under 6 columns; the row is left out
    trips.txt line 5: route_id "R9" is not defined; the row is left out
    frequencies.txt line 2: headway_secs is 0; the row is left out
    stop_times.txt line 8: stop_id "Z" is not defined; the row is left out
    stop_times.txt line 9: arrival_time "8h02": expected a time as HH:MM:SS; the row is left out
    stop_times.txt line 19: pickup_type "maybe": invalid digit found in string; the value is ignored
    stop_times.txt line 20: trip_id "T404" is not defined; the row is left out
    stop_times.txt line 18: its trip already has a stop_sequence 5; the row is left out
    stop_times.txt line 12: trip "T3": its times go backwards; the trip is left out
    stop_times.txt line 15: trip "T5": its first stop has no time; the trip is left out
    trips.txt line 7: trip "T6": it has under two stop times; the trip is left out
    "#);
}

#[test]
fn short_and_unsorted_rows_are_read() {
    let header = "trip_id,arrival_time,departure_time,stop_id,stop_sequence,stop_headsign,pickup_type,drop_off_type,shape_dist_traveled";
    let feed = line().file(
        "stop_times.txt",
        format!("{header}\nT1,8:04:00,8:04:00,C,30\nT1,8:00:00,8:00:00,A,10,,,,"),
    );
    assert_eq!(load(feed), "T1: A 08:00:00 0m, C 08:04:00 1000m\n");
}

#[test]
fn a_feed_as_people_save_it_gives_the_same_network() {
    let clean = load(line());
    let header_in = |text: &str, style: fn(&str) -> String| {
        let (header, rows) = text.split_once('\n').unwrap();
        format!("{}\n{rows}", style(header))
    };
    let forms: [Form<'_>; 10] = [
        &|text| format!("\u{feff}{text}").into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| text.replace('\n', "\r").into(),
        &|text| text.replace(',', ";").replace('.', ",").into(),
        &|text| text.replace(',', "\t").into(),
        &|text| text.replace(',', " , ").into(),
        &|text| format!("Exported timetable,,\n\n{}", text.replace('\n', "\n,,,\n\n")).into(),
        &|text| header_in(text, |header| header.to_uppercase().replace('_', " ")).into(),
        &|text| {
            format!("\"{}\"", text.trim_end().replace(',', "\",\"").replace('\n', "\"\r\n\""))
                .into()
        },
        &|text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for (number, form) in forms.into_iter().enumerate() {
        assert_eq!(load(line().saved(form)), clean, "form {number}");
    }
    assert_eq!(
        print(&gtfs::load(&line().zipped_in("exports/2023/"), LoadOptions::default()).unwrap()),
        clean
    );
}

#[test]
fn a_problem_has_its_true_line_whatever_the_line_ends() {
    for end in ["\n", "\r\n"] {
        let feed = line()
            .row("stops.txt", "\nX,Nowhere,north,-84.05")
            .saved(|text| format!("Title\n{text}").replace('\n', end).into());
        assert_eq!(feed.load().unwrap().problems.listed[0].line, 9);
    }
}

#[test]
fn an_unusable_feed_is_refused_with_the_cause() {
    let flex = "trip_id,stop_sequence,location_id,start_pickup_drop_off_window\nT1,1,zone,08:00:00\nT1,2,zone,08:00:00\n";
    let feeds = [
        line().without("stops.txt"),
        line().without("calendar.txt"),
        line().zone("Mars/Olympus"),
        line().file("trips.txt", "trip_id,service_id\nT1,daily\n"),
        line().file("trips.txt", ""),
        line().file("stop_times.txt", flex),
        line().file("routes.txt", b"route_id,route_long_name\nR1,Ols\xf8ya\n"),
        line().file("routes.txt", "route_id,route_long_name\nR0,\"Open\nR1,Two\nR2,Three\n"),
    ];
    assert_snapshot!(feeds.map(load).join("\n"), @r#"
    refused: stops.txt is missing
    refused: calendar.txt or calendar_dates.txt is missing
    refused: agency.txt has no usable row: agency.txt line 2: agency_timezone "Mars/Olympus" is not a zone such as Europe/Prague; the row is left out
    refused: trips.txt has no route_id column
    refused: trips.txt has no usable row
    refused: all its trips are on demand (GTFS-Flex), with no fixed stops and times to predict
    refused: routes.txt line 2 is not UTF-8 text: save it as UTF-8, or give --encoding
    refused: routes.txt line 2 opens a quotation mark that swallows the rows after it
    "#);
    let not_zip = gtfs::load(&"<html>".into(), LoadOptions::default()).unwrap_err();
    assert!(not_zip.to_string().starts_with("it is not a readable zip archive"));
}

#[test]
fn another_encoding_is_read_when_it_is_named() {
    let feed = line().file("routes.txt", b"route_id,route_long_name\nR1,Ols\xf8ya\n").zipped_in("");
    let options =
        LoadOptions { encoding: Encoding::for_label(b"windows-1252"), ..LoadOptions::default() };
    assert_eq!(&*gtfs::load(&feed, options).unwrap().timetable.routes.raw[0].name, "Olsøya");
}

#[test]
fn transfers_name_their_stops_and_trips() {
    let transfers = "from_stop_id,to_stop_id,from_trip_id,transfer_type,min_transfer_time\nA,B,T1,2,180\nA,Z,,0\n";
    let Loaded { timetable, problems } = line().file("transfers.txt", transfers).load().unwrap();
    let end = |stop, trip| TransferEnd {
        stop: timetable.stops.find(stop),
        route: None,
        trip: timetable.trips.find(trip),
    };
    let transfer = Transfer {
        from: end("A", "T1"),
        to: end("B", ""),
        transfer_type: 2,
        min_transfer_secs: Some(180),
        max_wait_secs: None,
    };
    assert_eq!((timetable.transfers, problems.count), (vec![transfer], 1));
}

#[test]
fn a_path_may_cross_the_180th_meridian() {
    let at = |longitude| Position { latitude: -16.8, longitude };
    let path = Path::new([at(179.995), at(-179.995)]).unwrap();
    assert_eq!(
        format!("{:.0} {:.0}", path.length_m(), path.passes(at(180.0), 1.0)[0].along_m),
        "1064 532"
    );
}
