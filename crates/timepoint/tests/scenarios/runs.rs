//! Making a run from a hint, and taking it to its end.

use insta::assert_snapshot;
use serde_json::json;
use timepoint_engine::lifecycle::{RunState, TRANSITIONS};

use crate::scenario::Scenario;
use crate::tiny_feed::{line, line_and_back, square};

#[test]
fn the_table_is_unambiguous_and_only_four_states_are_final() {
    for row in TRANSITIONS {
        assert_eq!(row.from.on(row.event), Some(*row));
        let ends = [
            RunState::Completed,
            RunState::Interrupted,
            RunState::ShortTurned,
            RunState::Cancelled,
        ];
        assert_eq!(row.to.is_final(), ends.contains(&row.to));
    }
}

fn near_the_end() -> Scenario {
    let mut s = Scenario::new(line());
    s.at("08:06").drive(20, &[(1600, 0), (1700, 0), (1800, 0), (1870, 0)]);
    s
}

#[test]
fn a_run_completes_beside_through_or_past_its_last_stop() {
    assert_snapshot!(near_the_end().wait(20).halt((2000, 25)), @"T1 Completed, INCOMING_AT E#5 -20, trip_finished");
    assert_snapshot!(near_the_end().wait(20).fix_with((2000, 0), json!({"speed": 0.6})), @"T1 Completed, INCOMING_AT E#5 -20, trip_finished");
    assert_snapshot!(near_the_end().drive(30, &[(2200, 0), (2400, 0)]), @"
    (2200, 0) T1 In Progress, IN_TRANSIT_TO E#5 -9, off_route
    (2400, 0) T1 Completed, IN_TRANSIT_TO E#5 +20, trip_finished
    ");
}

#[test]
fn a_run_completes_when_the_bus_parks_short_of_its_last_stop() {
    let mut s = near_the_end();
    assert_snapshot!(s.drive(40, &[(1920, 0); 5]), @"
    (1920, 0) T1 In Progress, IN_TRANSIT_TO E#5 +19, on_route
    (1920, 0) T1 In Progress, IN_TRANSIT_TO E#5 +59, on_route
    (1920, 0) T1 In Progress, IN_TRANSIT_TO E#5 +99, on_route
    (1920, 0) T1 Completed, IN_TRANSIT_TO E#5 +139, trip_finished
    (1920, 0) trip_finished
    ");
    assert_snapshot!(s.visits(), @"E 08:08:00");
}

#[test]
fn a_run_completes_without_a_final_fix() {
    let mut s = near_the_end();
    s.wait(20).fix_with((1960, 0), json!({"speed": 3}));
    assert_snapshot!(s.wait(61).histories(), @"V1 T1: made, Tracking, In Progress, Completed");
}

#[test]
fn a_bus_that_sends_nothing_while_held_keeps_its_run() {
    let mut s = Scenario::new(line());
    s.at("08:01:40").drive(5, &[(420, 0), (450, 0), (475, 0), (490, 0)]);
    assert_snapshot!(s.wait(200).fix((560, 0)), @"T1 In Progress, IN_TRANSIT_TO C#3 +186, on_route");
    assert_snapshot!(s.histories(), @"V1 T1: made, Tracking, In Progress, No Signal, In Progress");
}

#[test]
fn silence_takes_a_run_out_of_the_feeds_and_then_ends_it() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:02").fix((250, 0));
    assert_snapshot!(s.wait(60).board("ids=D"), @"
    T1 2023-08-07T08:07:00-06:00 live +60
    T2 2023-08-07T08:13:00-06:00 live +0
    ");
    assert_snapshot!(s.wait(1).board("ids=D"), @"
    T1 2023-08-07T08:06:00-06:00
    T2 2023-08-07T08:13:00-06:00
    ");
    assert_eq!((s.updates().as_str(), s.vehicles().len()), ("", 0));
    assert_snapshot!(s.wait(239).histories(), @"V1 T1: made, Tracking, In Progress, No Signal");
    assert_snapshot!(s.wait(1).histories(), @"V1 T1: made, Tracking, In Progress, No Signal, Cancelled");
}

#[test]
fn a_stalled_engine_shows_nothing_as_live() {
    let mut s = Scenario::new(line());
    s.at("08:02").fix((250, 0));
    s.now = s.now + 61;
    assert_eq!((s.updates().as_str(), s.vehicles().len()), ("", 0));
    assert!(!s.board("ids=D").contains("live"));
}

#[test]
fn one_long_gap_between_ticks_loses_and_then_expires_a_run() {
    let mut s = Scenario::new(line());
    s.at("08:02").fix((250, 0));
    assert_snapshot!(s.wait(11 * 60).histories(), @"V1 T1: made, Tracking, In Progress, No Signal, Cancelled");
}

#[test]
fn a_slow_tracker_does_not_flap_and_a_new_one_goes_by_its_fleet() {
    let mut s = Scenario::new(line());
    s.at("07:40").drive(120, &[(0, 0); 5]);
    s.sender("V2", "T1").fix((0, 0));
    assert_eq!(s.wait(360).vehicles().len(), 2);
    assert_eq!(s.wait(1).vehicles().len(), 0);
}

#[test]
fn a_hint_that_names_no_running_trip_makes_no_run() {
    let mut s = Scenario::new(line().trip("T7 service=sunday", "A 08:00, B 08:02"));
    s.at("08:00");
    assert_eq!(s.sender("V1", "").fix((0, 0)), "trip_unclear");
    assert_eq!(s.sender("V2", "T404").fix((0, 0)), "unknown_trip");
    assert_eq!(s.sender("V3", "T7").fix((0, 0)), "trip_not_running");
    assert_eq!(s.at("14:00").sender("V4", "T1").fix((0, 0)), "trip_not_running");
    assert!(s.vehicles().is_empty());
}

#[test]
fn a_hint_holds_until_another_corrects_it() {
    let mut s =
        Scenario::new(line().trip("T3 shape=out", "A 08:01, B 08:03, C 08:05, D 08:07, E 08:09"));
    s.at("08:00").drive(60, &[(100, 0), (300, 0)]);
    assert_snapshot!(s.sender("V1", "").drive(60, &[(600, 0)]), @"(600, 0) T1 In Progress, IN_TRANSIT_TO C#3 +36, on_route");
    assert_snapshot!(s.sender("V1", "T3").drive(60, &[(750, 0)]), @"(750, 0) T3 In Progress, IN_TRANSIT_TO C#3 +0, on_route");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, Interrupted
    V1 T3: made, Tracking, In Progress
    ");
}

#[test]
fn a_night_trip_belongs_to_the_day_before() {
    let feed = line().trip("N1 service=sunday shape=out", "A 28:10, C 28:14, E 28:18");
    for hints in [json!({}), json!({"start_date": "20230807", "start_time": "04:10:00"})] {
        let mut s = Scenario::new(feed.clone());
        s.sender("V1", "N1").at("04:11").fix_with((250, 0), hints);
        assert_eq!(s.updates(), "N1 20230806 28:10:00 V1: C 04:14:00, E 04:18:00\n");
    }
}

#[test]
fn a_finished_trip_is_not_run_again_and_the_duty_goes_on() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:06").fix((1500, 0));
    assert_snapshot!(s.drive(100, &[(2000, 0), (2000, 0), (2000, 0), (1600, 0), (800, 0), (0, 0), (0, 0)]), @"
    (2000, 0) T1 Completed, STOPPED_AT E#5 -20, trip_finished
    (2000, 0) T2 Tracking, STOPPED_AT E#1 +0, at_terminal
    (2000, 0) T2 Tracking, STOPPED_AT E#1 +0, at_terminal
    (1600, 0) T2 In Progress, IN_TRANSIT_TO D#2 +4, on_route
    (800, 0) T2 In Progress, IN_TRANSIT_TO B#4 -88, on_route
    (0, 0) T2 Completed, STOPPED_AT A#5 -180, trip_finished
    (0, 0) trip_finished
    ");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, No Signal, In Progress, Completed
    V1 T2: made, Tracking, In Progress, Completed
    ");
}

#[test]
fn a_bus_that_goes_nowhere_is_given_up_until_it_moves() {
    let mut s = Scenario::new(line());
    s.at("08:02").drive(60, &[(700, 0); 45]);
    assert_eq!(s.updates(), "");
    assert_snapshot!(s.drive(60, &[(700, 0), (950, 0)]), @"
    (700, 0) not_on_trip
    (950, 0) T1 In Progress, INCOMING_AT C#3 +2712, on_route
    ");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, Interrupted
    V1 T1: made, Tracking, In Progress
    ");
}

#[test]
fn a_headway_lap_keeps_its_start_and_the_next_lap_gets_a_new_one() {
    let mut s = Scenario::new(square().frequency("T1,06:00:00,22:00:00,600,0"));
    let announced = || json!({"start_time": "10:00:00"});
    s.at("10:02:50").fix_with((0, 0), announced());
    s.at("10:05").fix_with((500, 0), announced());
    s.at("10:07").fix_with((500, 500), announced());
    s.at("10:09").fix_with((0, 500), announced());
    s.sender("V2", "T1").at("10:10").fix((0, 0));
    assert_snapshot!(s.updates(), @"
    T1 20230807 10:00:00 V1: D 10:09:00, A 10:11:00
    T1 20230807 10:10:00 V2: A 10:10:00, B 10:12:00, C 10:14:00, D 10:16:00, A 10:18:00
    ");
    s.sender("V1", "T1").at("10:11").fix_with((0, 0), announced());
    s.at("10:11:30").fix_with((125, 0), announced());
    assert_snapshot!(s.updates(), @"
    T1 20230807 10:10:00 V2: A 10:10:00, B 10:12:00, C 10:14:00, D 10:16:00, A 10:18:00
    T1 20230807 10:11:00 V1: B 10:13:00, C 10:15:00, D 10:17:00, A 10:19:00
    ");
}

#[test]
fn an_exact_frequency_trip_takes_the_start_that_fits() {
    let mut s = Scenario::new(line().frequency("T1,06:00:00,22:00:00,600,1"));
    s.at("10:05").fix((1000, 0));
    s.sender("V2", "T1").fix((0, 0));
    assert_snapshot!(s.updates(), @"
    T1 20230807 10:00:00 V1: C 10:05:00, D 10:07:00, E 10:09:00
    T1 20230807 10:10:00 V2: A 10:10:00, B 10:12:00, C 10:14:00, D 10:16:00, E 10:18:00
    ");
}

#[test]
fn of_two_vehicles_on_a_trip_one_leads_until_it_breaks_down() {
    let mut s = Scenario::new(line());
    s.at("07:59:30");
    let first = [0, 200, 400, 600, 700, 700, 700, 700, 700, 700, 700];
    let second = [
        (0, 900),
        (0, 600),
        (0, 300),
        (0, 0),
        (100, 0),
        (250, 0),
        (400, 0),
        (550, 0),
        (680, 0),
        (850, 0),
        (1000, 0),
    ];
    let mut leaders = Vec::new();
    for (east, place) in first.into_iter().zip(second) {
        s.wait(30).sender("V1", "T1").fix((east, 0));
        s.sender("V2", "T1").fix(place);
        assert_eq!(
            (s.updates().lines().count(), s.board("ids=D").lines().count(), s.vehicles().len()),
            (1, 1, 2)
        );
        let leader =
            s.updates().split([' ', ':']).find(|word| word.starts_with('V')).unwrap().to_owned();
        assert_eq!(s.vehicles()[1]["vehicle"]["id"], leader);
        leaders.push(leader);
    }
    assert_eq!(leaders.join(" "), "V1 V1 V1 V1 V1 V1 V1 V1 V1 V2 V2");
}

#[test]
fn the_second_vehicle_leads_when_the_first_falls_silent() {
    let mut s = Scenario::new(line());
    s.at("08:01").drive(10, &[(300, 0), (400, 0), (500, 0), (600, 0)]);
    s.sender("V2", "T1").drive(10, &[(0, 0); 7]);
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V2: A 08:02:50, B 08:04:50, C 08:06:50, D 08:08:50, E 08:10:50");
}

#[test]
fn when_a_whole_fleet_names_one_trip_the_bus_that_is_working_it_leads() {
    let mut s = Scenario::new(line());
    s.at("08:00");
    for number in 0..2000 {
        s.sender(&format!("parked-{number}"), "T1").fix((0, 900));
    }
    s.sender("V1", "T1").fix((0, 0));
    s.drive(30, &[(125, 0), (250, 0), (375, 0)]);
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: B 08:02:00, C 08:04:00, D 08:06:00, E 08:08:00");
}

#[test]
fn a_run_that_ends_with_the_fix_that_began_it_is_not_held() {
    let mut s = Scenario::new(line().trip("T2", "D 08:05, E 08:07"));
    s.at("08:06").drive(20, &[(1600, 0), (1700, 0), (1800, 0)]);
    s.sender("V1", "T2").wait(20).fix((2000, 0));
    assert_eq!(s.histories().matches("Completed").count(), 2, "{}", s.histories());
    assert_eq!(s.engine.snapshot().runs().count(), 0);
}

#[test]
fn a_lap_that_was_given_up_does_not_keep_later_laps_from_starting_there() {
    let mut s = Scenario::new(square().frequency("T1,06:00:00,22:00:00,600,0"));
    s.at("10:00").drive(60, &[(0, 0); 35]);
    s.drive(
        60,
        &[(250, 0), (500, 0), (500, 250), (500, 500), (250, 500), (0, 500), (0, 250), (0, 0)],
    );
    assert_snapshot!(s.wait(30).halt((0, 0)), @"T1 Tracking, STOPPED_AT A#1, at_terminal");
}

#[test]
fn a_frequency_trip_named_by_its_number_takes_the_start_that_fits() {
    let trips = "trip_id,route_id,service_id,trip_short_name\nT1,R1,daily,7\n";
    let mut s =
        Scenario::new(line().file("trips.txt", trips).frequency("T1,06:05:00,22:00:00,600,1"));
    s.sender("V1", "").hint("line", "1").hint("trip_number", "7").at("09:09").fix((1000, 0));
    assert_snapshot!(s.updates(), @"T1 20230807 09:05:00 V1: C 09:09:00, D 09:11:00, E 09:13:00");
}
