//! Finding the trip of a vehicle that names only its block, only its route, or nothing.

use insta::assert_snapshot;
use serde_json::json;
use timepoint_engine::lifecycle::{Actor, RunEvent};

use timepoint_engine::{ChangeKind, ServiceChange, Trips};

use crate::changes::{change, order};
use crate::scenario::Scenario;
use crate::tiny_feed::{Place, TinyFeed, square};

/// The timetable's pace: a fix every 30 s is this far on.
const STEP_M: i32 = 125;

/// Route 1 runs 6 km east in 24 minutes: duty `a` out at 08:00 and back at 08:30, and duty `b` out
/// at 08:10. Route 2 runs 6 km north from the same terminal at 08:00.
fn town() -> TinyFeed {
    TinyFeed::new()
        .stops(&[("A", (0, 0)), ("B", (3000, 0)), ("C", (6000, 0)), ("N", (0, 6000))])
        .shape("out", &[(0, 0), (6000, 0)])
        .shape("back", &[(6000, 0), (0, 0)])
        .shape("north", &[(0, 0), (0, 6000)])
        .trip("T1 shape=out block=a", "A 08:00, B 08:12, C 08:24")
        .trip("T2 shape=back block=a", "C 08:30, B 08:42, A 08:54")
        .trip("T3 shape=out block=b", "A 08:10, B 08:22, C 08:34")
        .trip("N1 shape=north route=R2", "A 08:00, N 08:24")
}

fn unnamed(feed: TinyFeed, time: &str) -> Scenario {
    let mut s = Scenario::new(feed);
    s.sender("V1", "").at(time);
    s
}

/// The places along straight lines through some corners, after the first.
fn way(corners: &[Place], step_m: i32) -> Vec<Place> {
    let lines = corners.windows(2).flat_map(|pair| {
        let (from, east, north) = (pair[0], pair[1].0 - pair[0].0, pair[1].1 - pair[0].1);
        let steps = east.abs().max(north.abs()) / step_m;
        (1..=steps).map(move |step| (from.0 + east * step / steps, from.1 + north * step / steps))
    });
    lines.collect()
}

/// Drives, with a fix every 30 s. One line for each change of trip, state or reason.
fn changes(s: &mut Scenario, places: &[Place]) -> String {
    let mut lines: Vec<_> = places.iter().map(|&it| (it, brief(&s.wait(30).fix(it)))).collect();
    lines.dedup_by(|line, before| line.1 == before.1);
    lines.iter().map(|(place, line)| format!("{place:?} {line}")).collect::<Vec<_>>().join("\n")
}

/// An outcome without its stop and delay.
fn brief(outcome: &str) -> String {
    match outcome.split(", ").collect::<Vec<_>>()[..] {
        [run, _, reason] => format!("{run}, {reason}"),
        _ => outcome.into(),
    }
}

/// Waits a minute at the first corner, then keeps the timetable's pace.
fn work(s: &mut Scenario, corners: &[Place]) -> String {
    changes(s, &[vec![corners[0]; 2], way(corners, STEP_M)].concat())
}

#[test]
fn a_bare_tracker_gets_its_trip_and_then_the_next_of_its_duty() {
    let mut s = unnamed(town(), "07:59");
    assert_snapshot!(work(&mut s, &[(0, 0), (6000, 0)]), @"
    (0, 0) trip_unclear
    (500, 0) T1 In Progress, matched_by_movement
    (625, 0) T1 In Progress, on_route
    (6000, 0) T1 Completed, trip_finished
    ");
    assert_snapshot!(s.updates(), @"
    T1 20230807 08:00:00 -: C 08:24:00
    T2 20230807 08:30:00 V1: C 08:30:00, B 08:42:00, A 08:54:00
    ");
    assert_snapshot!(changes(&mut s, &[vec![(6000, 0); 12], way(&[(6000, 0), (0, 0)], STEP_M)].concat()), @"
    (6000, 0) T2 Tracking, at_terminal
    (5875, 0) T2 In Progress, on_route
    (0, 0) T2 Completed, trip_finished
    ");
}

#[test]
fn a_parked_bus_gets_no_trip_while_a_block_has_no_vehicle() {
    // In a depot beside the route, and at the terminal itself.
    for (east, north) in [(2000, 40), (0, 0)] {
        let mut s = unnamed(town(), "07:30");
        let jitter = [(east, north), (east + 30, north), (east - 20, north + 25)];
        for place in jitter.into_iter().cycle().take(240) {
            s.wait(30).fix(place);
            assert_eq!((s.updates().as_str(), s.vehicles().len()), ("", 0));
        }
        assert_eq!(
            (s.wait(30).fix((east, north)).as_str(), s.histories().as_str()),
            ("parked", "")
        );
    }
}

#[test]
fn a_route_is_published_alone_until_the_trip_is_clear() {
    let mut s = unnamed(town(), "08:09");
    s.hint("route_id", "R1");
    assert_snapshot!(work(&mut s, &[(0, 0), (125, 0)]), @"(0, 0) trip_unclear");
    assert_eq!((&s.vehicles()[0]["trip"], s.updates().as_str()), (&json!({"route_id": "R1"}), ""));
    assert_snapshot!(changes(&mut s, &way(&[(125, 0), (1000, 0)], STEP_M)), @"
    (250, 0) trip_unclear
    (375, 0) T3 In Progress, matched_on_route
    (500, 0) T3 In Progress, on_route
    ");
    assert_eq!(s.vehicles()[0]["trip"]["trip_id"], "T3");
}

#[test]
fn a_bus_that_names_its_block_waits_for_its_departure() {
    let mut s = unnamed(town(), "07:59:30");
    assert_snapshot!(changes(s.hint("block_id", "b"), &[(0, 0)]), @"(0, 0) T3 Tracking, matched_in_block");
    assert_snapshot!(s.updates(), @"T3 20230807 08:10:00 V1: A 08:10:00, B 08:22:00, C 08:34:00");
}

#[test]
fn a_block_tells_a_late_bus_from_a_punctual_one() {
    let trip = |block| {
        let mut s = unnamed(town(), "08:08");
        work(s.hint("block_id", block), &[(0, 0), (3000, 0)]);
        s.vehicles()[0]["trip"]["trip_id"].clone()
    };
    assert_eq!(["a", "b", "unknown"].map(trip), ["T1", "T3", "T3"]);
}

#[test]
fn the_rest_of_the_fleet_corrects_a_guess() {
    // V1 is eight minutes late on T1, which looks like T3 until T3's own bus sets out behind it.
    let mut s = unnamed(town(), "08:07");
    assert_snapshot!(work(&mut s, &[(0, 0), (1000, 0)]), @"
    (0, 0) trip_unclear
    (875, 0) T3 In Progress, matched_by_movement
    (1000, 0) T3 In Progress, on_route
    ");
    let mut outcomes = Vec::new();
    for east in (0..1500).step_by(STEP_M as usize) {
        s.wait(30).sender("V2", "T3").fix((east, 0));
        outcomes.push(brief(&s.sender("V1", "").fix((east + 1125, 0))));
    }
    outcomes.dedup();
    assert_snapshot!(outcomes.join("\n"), @"
    T3 Interrupted, left_trip
    trip_unclear
    T1 In Progress, matched_by_movement
    T1 In Progress, on_route
    ");
    assert_snapshot!(s.updates(), @"
    T2 20230807 08:30:00 V1: C 08:32:00, B 08:44:00, A 08:56:00
    T1 20230807 08:00:00 V1: B 08:20:00, C 08:32:00
    T3 20230807 08:10:00 V2: B 08:24:30, C 08:36:30
    ");
}

#[test]
fn a_bus_that_comes_in_late_takes_its_lateness_into_its_duty() {
    let feed = town().trip("T4 shape=back block=b", "C 08:40, B 08:52, A 09:04");
    let mut s = unnamed(feed, "07:59");
    work(&mut s, &[(0, 0), (2000, 0)]);
    changes(&mut s, &way(&[(2000, 0), (6000, 0)], 62));
    // It turns at 08:40, just when T4 is due out.
    assert_snapshot!(changes(&mut s, &way(&[(6000, 0), (3000, 0)], STEP_M)), @"(5875, 0) T2 In Progress, on_route");
}

#[test]
fn an_empty_bus_hurrying_along_the_route_gets_no_trip() {
    let mut s = unnamed(town(), "08:00");
    changes(&mut s, &way(&[(1000, -2000), (1000, 0), (6000, 0)], 350));
    assert_eq!(s.histories(), "");
}

#[test]
fn a_detour_keeps_the_trip_and_a_drive_to_the_depot_ends_it() {
    let mut s = unnamed(town(), "07:59");
    let detour = [(0, 0), (2500, 0), (2500, 375), (3000, 375), (3000, 0), (4500, 0)];
    assert_snapshot!(work(&mut s, &detour), @"
    (0, 0) trip_unclear
    (500, 0) T1 In Progress, matched_by_movement
    (625, 0) T1 In Progress, on_route
    (2500, 125) T1 In Progress, off_route
    (3000, 0) T1 In Progress, on_route
    ");
    assert_snapshot!(changes(&mut s, &way(&[(4500, 0), (4500, -4000)], 250)), @"
    (4500, -250) T1 In Progress, off_route
    (4500, -1750) T1 Interrupted, left_trip
    (4500, -2000) out_of_service
    ");
    assert_eq!((s.updates().as_str(), s.vehicles().len()), ("", 0));
}

#[test]
fn a_bus_that_goes_home_between_trips_gives_up_the_next() {
    let mut s = unnamed(town(), "07:59");
    work(&mut s, &[(0, 0), (6000, 0)]);
    assert_snapshot!(changes(&mut s, &way(&[(6000, 0), (6000, -8000)], 200)), @"
    (6000, -200) T2 Tracking, approaching
    (6000, -6600) T2 Cancelled, left_trip
    (6000, -6800) out_of_service
    ");
}

#[test]
fn a_hint_that_is_unknown_or_contradicted_is_set_aside() {
    let going_north = |field, value| {
        work(unnamed(town(), "07:59").hint(field, value), &[(0, 0), (0, 6000), (0, 6250)])
    };
    assert_snapshot!(going_north("trip_id", "T404"), @"
    (0, 0) unknown_trip
    (0, 500) N1 In Progress, matched_by_movement
    (0, 625) N1 In Progress, on_route
    (0, 6000) N1 Completed, trip_finished
    (0, 6125) unknown_trip
    ");
    assert_snapshot!(going_north("trip_id", "T1"), @"
    (0, 0) T1 Tracking, at_terminal
    (0, 250) T1 Tracking, approaching
    (0, 3250) N1 In Progress, hint_contradicted
    (0, 3375) N1 In Progress, on_route
    (0, 6000) N1 Completed, trip_finished
    (0, 6125) hint_contradicted
    ");
    assert_snapshot!(going_north("route_id", "R1"), @"
    (0, 0) trip_unclear
    (0, 1250) N1 In Progress, hint_contradicted
    (0, 1375) N1 In Progress, on_route
    (0, 6000) N1 Completed, trip_finished
    (0, 6125) out_of_service
    ");
    assert_snapshot!(going_north("block_id", "a"), @"
    (0, 0) T1 Tracking, matched_in_block
    (0, 0) T1 Tracking, at_terminal
    (0, 250) T1 Tracking, approaching
    (0, 1250) N1 In Progress, corrected
    (0, 1375) N1 In Progress, on_route
    (0, 6000) N1 Completed, trip_finished
    (0, 6125) out_of_service
    ");
}

#[test]
fn driving_along_another_route_to_a_named_trip_does_not_contradict_it() {
    let mut s = unnamed(town(), "07:59");
    assert_snapshot!(work(s.hint("trip_id", "T2"), &[(0, 0), (6000, 0)]), @"
    (0, 0) T2 Tracking, approaching
    (5875, 0) T2 Tracking, at_terminal
    ");
}

#[test]
fn each_lap_of_a_headway_loop_is_named_for_when_it_started() {
    let mut s = unnamed(square().frequency("T1,06:00:00,22:00:00,600,0"), "10:02");
    let lap = [(0, 0), (500, 0), (500, 500), (0, 500), (0, 0)];
    work(&mut s, &lap[..4]);
    assert_snapshot!(s.updates(), @"T1 20230807 10:03:00 V1: D 10:09:00, A 10:11:00");
    changes(&mut s, &way(&lap[3..], STEP_M));
    work(&mut s, &lap[..3]);
    assert_snapshot!(s.updates(), @"T1 20230807 10:12:00 V1: C 10:16:00, D 10:18:00, A 10:20:00");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, Completed
    V1 T1: made, Tracking, In Progress
    ");
}

#[test]
fn a_guess_gives_way_to_a_driver_on_its_trip() {
    let mut s = unnamed(town(), "07:59");
    work(&mut s, &[(0, 0), (1500, 0)]);
    s.sign_on("V2 Ana T1").fix((0, 0));
    assert_snapshot!(changes(s.sender("V1", ""), &[(1625, 0)]), @"(1625, 0) T1 Interrupted, left_trip");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V2: A 08:06:00, B 08:18:00, C 08:30:00");
}

#[test]
fn a_bus_whose_run_a_dispatcher_ends_gets_no_other_until_it_starts_one() {
    let mut s = unnamed(town(), "08:02");
    work(&mut s, &[(0, 0), (2000, 0)]);
    assert_eq!(
        s.pick_run("V1").tell_as(Actor::Dispatcher, RunEvent::Interrupt, None),
        "Interrupted"
    );
    assert_snapshot!(changes(&mut s, &way(&[(2000, 0), (6000, 0)], STEP_M)), @"
    (2125, 0) out_of_service
    (5875, 0) trip_unclear
    ");
    assert_snapshot!(work(&mut s, &[(6000, 0), (4000, 0)]), @"
    (6000, 0) trip_unclear
    (5125, 0) T2 In Progress, matched_by_movement
    (5000, 0) T2 In Progress, on_route
    ");
}

#[test]
fn the_search_takes_in_added_trips_and_gives_up_cancelled_ones() {
    let (mut s, places) = (unnamed(town(), "07:59"), way(&[(0, 0), (2000, 0)], STEP_M));
    changes(&mut s, &[(0, 0), (0, 0), places[0]]);
    s.change(&[change("T1", ChangeKind::Cancel)]);
    changes(&mut s, &places[1..]);
    assert!(!s.histories().contains("T1"), "{}", s.histories());

    let mut s = Scenario::new(crate::tiny_feed::line());
    let trips = Trips::One("T1".into(), "10:00".parse().ok());
    s.at("09:59")
        .sender("V1", "")
        .change(&[ServiceChange { trips, ..change("T1", ChangeKind::Add) }]);
    let lines = s.drive(60, &[(0, 0), (250, 0), (500, 0), (750, 0), (1000, 0), (1250, 0)]);
    assert!(lines.contains("T1~100000 In Progress"), "{lines}");
}

#[test]
fn a_dispatchers_assignment_replaces_a_guess_and_is_never_set_aside() {
    let mut s = unnamed(town(), "07:59");
    work(&mut s, &[(0, 0), (0, 1000)]);
    s.change(&[order(true, "V1", "T3")]);
    assert_snapshot!(changes(&mut s, &way(&[(0, 1000), (0, 5500)], STEP_M)), @"(0, 1125) T3 Tracking, approaching");
}
