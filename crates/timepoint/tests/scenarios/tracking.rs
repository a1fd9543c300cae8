//! Following a vehicle along its pattern.

use insta::assert_snapshot;
use serde_json::json;

use crate::scenario::Scenario;
use crate::tiny_feed::{TinyFeed, line, line_and_back, out_and_back, square};

#[test]
fn a_tracker_with_no_speed_or_bearing_is_followed_to_the_end() {
    let mut s = Scenario::new(line());
    let places = [(0, 0), (250, 0), (500, 0), (505, 0), (960, 0), (1250, 0), (1750, 0), (1995, 0)];
    assert_snapshot!(s.at("07:59").drive(60, &places), @"
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    (250, 0) T1 In Progress, IN_TRANSIT_TO B#2 +0, on_route
    (500, 0) T1 In Progress, STOPPED_AT B#2 +0, on_route
    (505, 0) T1 In Progress, STOPPED_AT B#2 +60, on_route
    (960, 0) T1 In Progress, INCOMING_AT C#3 +10, on_route
    (1250, 0) T1 In Progress, IN_TRANSIT_TO D#4 +0, on_route
    (1750, 0) T1 In Progress, IN_TRANSIT_TO E#5 -60, on_route
    (1995, 0) T1 Completed, STOPPED_AT E#5 -60, trip_finished
    ");
    assert_snapshot!(s.visits(), @"A 08:00:00, B 08:02:00-08:03:00, C 08:04:09, D 08:05:30, E 08:07:00");
}

#[test]
fn stop_status_goes_by_20_metres_50_metres_and_half_a_metre_a_second() {
    let mut s = Scenario::new(line());
    s.at("08:01:30");
    let fixes = [(445, 5.0), (455, 5.0), (475, 0.0), (485, 0.6), (485, 0.5), (510, 4.0)];
    let lines = fixes.map(|(east, speed)| s.wait(5).fix_with((east, 0), json!({"speed": speed})));
    assert_snapshot!(lines.join("\n"), @"
    T1 In Progress, IN_TRANSIT_TO B#2 -12, on_route
    T1 In Progress, INCOMING_AT B#2 -9, on_route
    T1 In Progress, INCOMING_AT B#2 -9, on_route
    T1 In Progress, INCOMING_AT B#2 -10, on_route
    T1 In Progress, STOPPED_AT B#2 -5, on_route
    T1 In Progress, IN_TRANSIT_TO C#3 -2, on_route
    ");
}

#[test]
fn jitter_across_a_stop_stays_at_that_stop() {
    let mut s = Scenario::new(line());
    s.at("08:05:30").fix((1400, 0));
    let lines = [(1501, 0), (1499, 0), (1508, 4), (1493, -6)].map(|place| s.wait(10).halt(place));
    assert_snapshot!(lines.join("\n"), @"
    T1 In Progress, STOPPED_AT D#4 -20, on_route
    T1 In Progress, STOPPED_AT D#4 -10, on_route
    T1 In Progress, STOPPED_AT D#4 +0, on_route
    T1 In Progress, STOPPED_AT D#4 +10, on_route
    ");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: D 08:05:40-08:06:10, E 08:08:10");
}

#[test]
fn a_false_fix_is_neither_followed_nor_published() {
    let mut s = Scenario::new(line());
    s.at("08:00:30").fix((100, 0));
    let before = s.vehicles();
    assert_eq!(
        s.wait(5).fix_with((0, 0), json!({"latitude": 0, "longitude": 0})),
        "refused: position_at_zero_zero"
    );
    assert_snapshot!(s.drive(5, &[(2000, 0), (90_000, 500)]), @"
    (2000, 0) T1 In Progress, IN_TRANSIT_TO B#2 +6, false_fix
    (90000, 500) T1 In Progress, IN_TRANSIT_TO B#2 +6, false_fix
    ");
    assert_eq!(s.vehicles(), before);
    assert_snapshot!(s.at("08:01:20").halt((498, 0)), @"T1 In Progress, STOPPED_AT B#2 -40, on_route");
}

#[test]
fn a_false_first_fix_is_put_right() {
    let mut s = Scenario::new(line());
    let places = [(1600, 0), (300, 0), (400, 0), (520, 0), (640, 0), (760, 0)];
    assert_snapshot!(s.at("08:01").drive(15, &places), @"
    (1600, 0) T1 In Progress, IN_TRANSIT_TO E#5 -309, on_route
    (300, 0) T1 In Progress, IN_TRANSIT_TO E#5 -309, false_fix
    (400, 0) T1 In Progress, IN_TRANSIT_TO A#1 +105, approaching
    (520, 0) T1 In Progress, IN_TRANSIT_TO A#1 +120, approaching
    (640, 0) T1 In Progress, IN_TRANSIT_TO C#3 -19, on_route
    (760, 0) T1 In Progress, IN_TRANSIT_TO C#3 -32, on_route
    ");
    assert!(!s.visits().contains(['D', 'E']));
}

#[test]
fn a_loop_is_not_finished_at_its_start() {
    let mut s = Scenario::new(square());
    assert_snapshot!(s.at("07:59").fix_with((0, 3), json!({"speed": 0.8})), @"T1 Tracking, INCOMING_AT A#1 +0, at_terminal");
    assert_snapshot!(s.wait(20).halt((0, 0)), @"T1 Tracking, STOPPED_AT A#1 +0, at_terminal");
    assert_snapshot!(s.at("08:02").halt((499, 0)), @"T1 In Progress, STOPPED_AT B#2 +0, on_route");
    assert_snapshot!(s.drive(120, &[(500, 500), (0, 500), (0, 3)]), @"
    (500, 500) T1 In Progress, STOPPED_AT C#3 +0, on_route
    (0, 500) T1 In Progress, STOPPED_AT D#4 +0, on_route
    (0, 3) T1 Completed, STOPPED_AT A#5 +0, trip_finished
    ");
}

#[test]
fn a_loop_that_starts_very_late_starts_at_its_start() {
    let mut s = Scenario::new(square());
    assert_snapshot!(s.at("08:08").drive(30, &[(0, 4), (150, 0)]), @"
    (0, 4) T1 Tracking, STOPPED_AT A#1 +510, at_terminal
    (150, 0) T1 In Progress, IN_TRANSIT_TO B#2 +504, on_route
    ");
}

#[test]
fn an_out_and_back_street_is_taken_in_order() {
    let mut s = Scenario::new(out_and_back());
    let places = [
        (0, 0),
        (150, 5),
        (400, 6),
        (700, 7),
        (950, 5),
        (900, 0),
        (700, -1),
        (400, 0),
        (150, 0),
        (0, 0),
    ];
    assert_snapshot!(s.at("07:59").drive(60, &places), @"
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    (150, 5) T1 In Progress, IN_TRANSIT_TO B#2 +15, on_route
    (400, 6) T1 In Progress, STOPPED_AT B#2 +0, on_route
    (700, 7) T1 In Progress, IN_TRANSIT_TO C#3 -30, on_route
    (950, 5) T1 In Progress, IN_TRANSIT_TO C#3 -44, on_route
    (900, 0) T1 In Progress, IN_TRANSIT_TO D#4 -31, on_route
    (700, -1) T1 In Progress, IN_TRANSIT_TO D#4 -30, on_route
    (400, 0) T1 In Progress, STOPPED_AT D#4 -60, on_route
    (150, 0) T1 In Progress, IN_TRANSIT_TO E#5 -75, on_route
    (0, 0) T1 Completed, STOPPED_AT E#5 -60, trip_finished
    ");
}

#[test]
fn a_bearing_tells_the_leg_from_the_first_fix() {
    let first_fix = |bearing| {
        Scenario::new(out_and_back())
            .at("08:05")
            .fix_with((700, 3), json!({"bearing": bearing, "speed": 8}))
    };
    assert_snapshot!(first_fix(90), @"T1 In Progress, IN_TRANSIT_TO C#3 +90, on_route");
    assert_snapshot!(first_fix(270), @"T1 In Progress, IN_TRANSIT_TO D#4 -90, on_route");
}

#[test]
fn a_wrong_guess_of_the_leg_yields_to_the_movement() {
    // Seven minutes late on the way out looks, at first, like on time on the way back.
    let mut s = Scenario::new(out_and_back());
    assert_snapshot!(s.at("08:08").drive(20, &[(200, 3), (330, 3), (460, 3), (590, 3)]), @"
    (200, 3) T1 In Progress, IN_TRANSIT_TO E#5 -40, on_route
    (330, 3) T1 In Progress, IN_TRANSIT_TO B#2 +421, on_route
    (460, 3) T1 In Progress, IN_TRANSIT_TO C#3 +402, on_route
    (590, 3) T1 In Progress, IN_TRANSIT_TO C#3 +383, on_route
    ");
    assert!(!s.visits().contains(['C', 'D']));
}

#[test]
fn a_route_that_crosses_itself_is_not_cut_short() {
    let feed = TinyFeed::new()
        .stops(&[("A", (0, 0)), ("B", (1000, 0)), ("C", (500, 500)), ("D", (500, -500))])
        .shape("knot", &[(0, 0), (1000, 0), (1000, 500), (500, 500), (500, -500)])
        .trip("T1 shape=knot", "A 08:00, B 08:04, C 08:08, D 08:12");
    let places = [(250, 0), (500, -8), (750, 0), (1000, 250), (600, 500), (508, 0), (500, -250)];
    assert_snapshot!(Scenario::new(feed).at("08:00").drive(90, &places), @"
    (250, 0) T1 In Progress, IN_TRANSIT_TO B#2 +30, on_route
    (500, -8) T1 In Progress, IN_TRANSIT_TO B#2 +60, on_route
    (750, 0) T1 In Progress, IN_TRANSIT_TO B#2 +90, on_route
    (1000, 250) T1 In Progress, IN_TRANSIT_TO C#3 +60, on_route
    (600, 500) T1 In Progress, IN_TRANSIT_TO C#3 -6, on_route
    (508, 0) T1 In Progress, IN_TRANSIT_TO D#4 -60, on_route
    (500, -250) T1 In Progress, IN_TRANSIT_TO D#4 -30, on_route
    ");
}

#[test]
fn calls_passed_during_a_gap_of_minutes_get_visits() {
    let mut s = Scenario::new(line());
    s.at("07:59:30").drive(30, &[(0, 0), (125, 0)]);
    assert_snapshot!(s.at("08:05").fix((1625, 0)), @"T1 In Progress, IN_TRANSIT_TO E#5 -90, on_route");
    assert_snapshot!(s.visits(), @"A 08:00:00, B 08:01:38, C 08:03:08, D 08:04:38");
    assert_snapshot!(s.histories(), @"V1 T1: made, Tracking, In Progress, No Signal, In Progress");
}

#[test]
fn a_bus_that_shuffles_at_the_terminal_has_not_left() {
    let mut s = Scenario::new(line());
    let places = [(0, 0), (120, 0), (220, 0), (220, 150), (-60, 80), (0, 0)];
    assert_snapshot!(s.at("07:50").drive(30, &places), @"
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    (120, 0) T1 Tracking, IN_TRANSIT_TO A#1 +0, at_terminal
    (220, 0) T1 Tracking, IN_TRANSIT_TO A#1 +0, at_terminal
    (220, 150) T1 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (-60, 80) T1 Tracking, IN_TRANSIT_TO A#1 +0, at_terminal
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    ");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: A 08:00:00, B 08:02:00, C 08:04:00, D 08:06:00, E 08:08:00");
    assert_snapshot!(s.at("07:59:30").drive(30, &[(0, 0), (125, 0)]), @"
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    (125, 0) T1 In Progress, IN_TRANSIT_TO B#2 +0, on_route
    ");
}

#[test]
fn a_run_starts_on_leaving_its_origin_not_its_depot() {
    let mut s = Scenario::new(line());
    let places = [(2500, 3000), (1900, 2300), (1200, 1500), (600, 700), (0, 0)];
    assert_snapshot!(s.at("07:47").drive(150, &places), @"
    (2500, 3000) T1 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (1900, 2300) T1 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (1200, 1500) T1 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (600, 700) T1 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    ");
    assert_snapshot!(s.at("08:00:30").fix((125, 0)), @"T1 In Progress, IN_TRANSIT_TO B#2 +0, on_route");
}

#[test]
fn a_bus_driving_to_its_origin_along_the_route_is_not_on_the_trip() {
    let mut s = Scenario::new(line());
    let places = [(1300, 0), (1000, 0), (700, 0), (400, 0), (100, 0), (0, 0), (200, 0)];
    assert_snapshot!(s.at("08:00").drive(30, &places), @"
    (1300, 0) T1 In Progress, IN_TRANSIT_TO D#4 -282, on_route
    (1000, 0) T1 In Progress, IN_TRANSIT_TO A#1 +60, approaching
    (700, 0) T1 In Progress, IN_TRANSIT_TO A#1 +90, approaching
    (400, 0) T1 In Progress, IN_TRANSIT_TO A#1 +120, approaching
    (100, 0) T1 In Progress, IN_TRANSIT_TO A#1 +150, at_terminal
    (0, 0) T1 In Progress, STOPPED_AT A#1 +180, at_terminal
    (200, 0) T1 In Progress, IN_TRANSIT_TO B#2 +162, on_route
    ");
    assert_snapshot!(s.visits(), @"A 08:02:30-08:03:00");
}

#[test]
fn a_bus_finishes_its_trip_under_the_next_trips_id() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:08").drive(60, &[(750, 0), (1000, 0), (1250, 0)]);
    assert_snapshot!(s.sender("V1", "T2").drive(60, &[(1500, 0), (1750, 0)]), @"
    (1500, 0) T1 In Progress, STOPPED_AT D#4 +360, finishing_previous_trip
    (1750, 0) T1 In Progress, IN_TRANSIT_TO E#5 +360, finishing_previous_trip
    ");
    assert_snapshot!(s.updates(), @"
    T2 20230807 08:11:00 V1: E 08:14:00, D 08:16:00, C 08:18:00, B 08:20:00, A 08:22:00
    T1 20230807 08:00:00 V1: E 08:14:00
    ");
    assert_snapshot!(s.drive(60, &[(2000, 0), (1750, 0)]), @"
    (2000, 0) T2 Tracking, STOPPED_AT E#1 +180, at_terminal
    (1750, 0) T2 In Progress, IN_TRANSIT_TO D#2 +180, on_route
    ");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, Completed
    V1 T2: made, Tracking, In Progress
    ");
}

#[test]
fn the_end_of_a_lap_is_not_the_end_of_the_next_one() {
    let feed = square().trip("T2 shape=round", "A 08:10, B 08:12, C 08:14, D 08:16, A 08:18");
    let places = [(250, 500), (0, 500), (0, 250), (0, 0), (0, 0), (250, 0)];
    assert_snapshot!(Scenario::new(feed).sender("V1", "T2").at("08:05").drive(60, &places), @"
    (250, 500) T2 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (0, 500) T2 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (0, 250) T2 Tracking, IN_TRANSIT_TO A#1 +0, approaching
    (0, 0) T2 Tracking, STOPPED_AT A#1 +0, at_terminal
    (0, 0) T2 Tracking, STOPPED_AT A#1 +0, at_terminal
    (250, 0) T2 In Progress, IN_TRANSIT_TO B#2 +0, on_route
    ");
}

#[test]
fn a_bus_keeps_its_trip_off_route_and_back() {
    let mut s = Scenario::new(line());
    assert_snapshot!(s.at("07:59:30").drive(30, &[(0, 0), (150, 0), (200, 300), (500, 400), (800, 300)]), @"
    (0, 0) T1 Tracking, STOPPED_AT A#1 +0, at_terminal
    (150, 0) T1 In Progress, IN_TRANSIT_TO B#2 -6, on_route
    (200, 300) T1 In Progress, IN_TRANSIT_TO B#2 -6, off_route
    (500, 400) T1 In Progress, IN_TRANSIT_TO B#2 -30, off_route
    (800, 300) T1 In Progress, IN_TRANSIT_TO B#2 -72, off_route
    ");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: B 08:02:00, C 08:02:48, D 08:04:48, E 08:06:48");
    assert_snapshot!(s.drive(30, &[(850, 0), (1000, 0)]), @"
    (850, 0) T1 In Progress, IN_TRANSIT_TO C#3 -54, on_route
    (1000, 0) T1 In Progress, STOPPED_AT C#3 -60, on_route
    ");
    assert_snapshot!(s.visits(), @"A 08:00:00, B skipped");
}

#[test]
fn a_trip_with_no_shape_is_followed_more_loosely() {
    let mut s = Scenario::new(line().trip("T9", "A 08:00, C 08:04, E 08:08"));
    let places = [(0, 0), (500, 350), (1000, 0), (1500, -300), (2000, 0)];
    assert_snapshot!(s.sender("V1", "T9").at("07:58").drive(120, &places), @"
    (0, 0) T9 Tracking, STOPPED_AT A#1 +0, at_terminal
    (500, 350) T9 In Progress, IN_TRANSIT_TO C#2 +0, on_route
    (1000, 0) T9 In Progress, STOPPED_AT C#2 +0, on_route
    (1500, -300) T9 In Progress, IN_TRANSIT_TO E#3 +0, on_route
    (2000, 0) T9 Completed, STOPPED_AT E#3 +0, trip_finished
    ");
}

#[test]
fn an_old_or_repeated_fix_moves_nothing_and_proves_nothing() {
    let mut s = Scenario::new(line());
    s.at("08:05").fix((1200, 0));
    let (newest, before) = (s.now.0, s.vehicles());
    assert_snapshot!(s.wait(1).fix_with((499, 0), json!({"timestamp": newest - 120, "speed": 0})), @"T1 In Progress, IN_TRANSIT_TO D#4 +12, old_fix");
    for _ in 0..59 {
        s.wait(1).fix_with((1200, 0), json!({"timestamp": newest}));
        assert_eq!(s.vehicles().len(), usize::from(s.now.0 <= newest + 60));
        assert_eq!(s.vehicles().first().unwrap_or(&before[0]), &before[0]);
    }
    s.publish("transit/vehicle/V1/occupancy", r#"{"occupancy_percentage": 10}"#);
    assert_snapshot!(s.wait(1).fix_with((1200, 0), json!({"timestamp": newest})), @"T1 No Signal, IN_TRANSIT_TO D#4 +12, old_fix");
    assert!(s.vehicles().is_empty());
    assert_snapshot!(s.at("08:10:01").histories(), @"V1 T1: made, Tracking, In Progress, No Signal, Cancelled");
}

#[test]
fn two_thousand_held_fixes_are_taken_in_order() {
    let mut s = Scenario::new(line());
    let start = s.time("08:00").0;
    s.at("08:40");
    for fix in 0..2000 {
        s.wait(i64::from(fix % 500 == 0))
            .fix_with((fix, 0), json!({"timestamp": start + i64::from(fix)}));
    }
    assert_snapshot!(s.visits(), @"A 08:00:00-08:00:50, B 08:08:00-08:08:39, C 08:16:20-08:16:59, D 08:24:40-08:25:19, E 08:33:01");
    assert_eq!(s.histories(), "V1 T1: made, Tracking, In Progress, Completed");
}
