//! What a dispatcher's service changes do to runs, feeds and boards.

use insta::assert_snapshot;
use timepoint_engine::{ChangeKind, ServiceChange, Trips};
use timepoint_timetable::ServiceTime;
use timepoint_views::gtfs_realtime::FeedKind;

use crate::scenario::{Scenario, items};
use crate::tiny_feed::{line, line_and_back, position};

pub fn change(trip_id: &str, kind: ChangeKind) -> ServiceChange {
    let day = "20230807".parse().unwrap();
    let trips = if trip_id.is_empty() { Trips::All } else { Trips::One(trip_id.into(), None) };
    ServiceChange {
        id: "c".into(),
        dates: day..=day,
        hours: ServiceTime(0)..ServiceTime(i32::MAX),
        trips,
        kind,
    }
}

fn ids(words: &str) -> Vec<String> {
    words.split_whitespace().map(String::from).collect()
}

fn turn_at_c() -> ServiceChange {
    change(
        "T1",
        ChangeKind::ShortTurn {
            stop_id: "C".into(),
            stop_sequence: None,
            onto_trip_id: Some("T2".into()),
        },
    )
}

pub fn order(is_assigned: bool, vehicle_id: &str, trip_id: &str) -> ServiceChange {
    let vehicle_id = vehicle_id.into();
    change(
        trip_id,
        if is_assigned {
            ChangeKind::Assign { vehicle_id }
        } else {
            ChangeKind::Release { vehicle_id }
        },
    )
}

#[test]
fn a_short_turn_skips_the_far_end_of_both_trips_and_hands_the_bus_from_one_to_the_other() {
    let mut s = Scenario::new(line_and_back());
    s.at("07:50").change(&[turn_at_c()]);
    assert_snapshot!(s.updates(), @"
    T1 20230807 08:00:00 -: D skipped, E skipped
    T2 20230807 08:11:00 -: E skipped, D skipped
    ");
    assert_eq!(s.board_json("ids=B")["departures"][0]["trip"]["headsign"], "Stop C");
    assert_eq!((s.board("ids=D"), s.board("ids=C").lines().count()), (String::new(), 1));

    // Nine minutes late, it would have left E after T2's time. From C it is on time.
    s.at("08:09").fix((0, 0));
    s.drive(120, &[(500, 0)]);
    assert_snapshot!(s.updates(), @"
    T2 20230807 08:11:00 V1: E skipped, D skipped, C 08:13:00-08:15:00, B 08:17:00, A 08:19:00
    T1 20230807 08:00:00 V1: B 08:11:00, C 08:13:00, D skipped, E skipped
    ");
    assert_snapshot!(s.drive(120, &[(1000, 0)]), @"(1000, 0) T2 In Progress, STOPPED_AT C#3 -120, trip_finished");
    assert_snapshot!(s.board("ids=C"), @"T2 2023-08-07T08:15:00-06:00 live +0");
    assert_snapshot!(s.drive(120, &[(1000, 0), (500, 0), (0, 0)]), @"
    (1000, 0) T2 In Progress, STOPPED_AT C#3 +0, on_route
    (500, 0) T2 In Progress, STOPPED_AT B#4 +0, on_route
    (0, 0) T2 Completed, STOPPED_AT A#5 +0, trip_finished
    ");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, Short Turned
    V1 T2: made, Tracking, In Progress, Completed
    ");
}

#[test]
fn a_stop_is_closed_for_its_dates_and_hours_and_opens_again_when_that_is_undone() {
    let mut s = Scenario::new(line_and_back());
    let mut closure = change("", ChangeKind::Close { stop_ids: ids("B") });
    closure.hours.end = "08:10".parse().unwrap();
    closure.dates = *closure.dates.start()..="20230808".parse().unwrap();
    s.at("08:00").fix((0, 0));
    s.change(&[closure.clone()]);
    assert_snapshot!(s.updates(), @"
    T2 20230807 08:11:00 V1: E 08:11:00, D 08:13:00, C 08:15:00, B 08:17:00, A 08:19:00
    T1 20230807 08:00:00 V1: A 08:00:00, B skipped, C 08:04:00, D 08:06:00, E 08:08:00
    ");
    assert_snapshot!(s.board("ids=B"), @"T2 2023-08-07T08:17:00-06:00 live +0");
    s.change(&[]);
    assert_eq!(s.board("ids=B").lines().count(), 2);

    s.change(&[closure]);
    let rows = ["2023-08-08", "2023-08-09"]
        .map(|day| s.on(day).at("07:55").board("ids=B").lines().count());
    assert_eq!(rows, [1, 2]);
}

#[test]
fn a_detour_moves_its_trips_to_the_replacement_stop() {
    let mut s = Scenario::new(line_and_back().stops(&[("X", (750, 400))]));
    let way = [(250, 0), (250, 400), (1250, 400), (1250, 0)].map(position).into();
    s.at("07:55").change(&[change(
        "T1",
        ChangeKind::Detour { stop_ids: ids("B C"), replacement_stop_ids: ids("X"), way },
    )]);
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 -: B skipped, C skipped");
    assert_snapshot!([s.board("ids=B"), s.board("ids=X")].concat(), @"
    T2 2023-08-07T08:17:00-06:00
    T1 2023-08-07T08:02:00-06:00
    ");
    s.at("08:01").fix((0, 0));
    assert_snapshot!(s.board("ids=X"), @"T1 2023-08-07T08:03:00-06:00 live +60");
    let feed = s.feed(FeedKind::TripUpdates);
    let modifications = items(&feed["entity"]).find_map(|it| it.get("trip_modifications")).unwrap();
    assert_snapshot!(modifications, @r#"{"modifications":[{"end_stop_selector":{"stop_sequence":3},"replacement_stops":[{"stop_id":"X","travel_time_to_stop":120}],"start_stop_selector":{"stop_sequence":2}}],"selected_trips":[{"shape_id":"detour-c-0","trip_ids":["T1"]}],"service_dates":["20230807"],"start_times":[]}"#);
}

#[test]
fn replacement_stops_come_in_the_order_of_each_direction() {
    let mut s = Scenario::new(line_and_back().stops(&[("X", (500, 400)), ("Y", (1000, 400))]));
    let detour = ChangeKind::Detour {
        stop_ids: ids("B C"),
        replacement_stop_ids: ids("X Y"),
        way: Vec::new(),
    };
    let before = [s.at("07:55").board("ids=B"), s.board("ids=C")];
    s.change(&[change("", detour)]);
    assert_eq!([s.board("ids=X"), s.board("ids=Y")], before);
}

#[test]
fn an_added_trip_is_on_boards_and_is_worked_under_its_own_id() {
    let mut s = Scenario::new(line_and_back());
    let trips = Trips::One("T1".into(), "08:30".parse().ok());
    s.at("08:25").sender("V1", "T1~083000");
    assert_eq!(s.fix((0, 0)), "unknown_trip");
    s.change(&[ServiceChange { trips, ..change("T1", ChangeKind::Add) }]);
    assert_snapshot!(s.board("ids=B"), @"T1~083000 2023-08-07T08:32:00-06:00");
    s.at("08:31").fix((0, 0));
    assert_snapshot!(s.drive(60, &[(250, 0)]), @"(250, 0) T1~083000 In Progress, IN_TRANSIT_TO B#2 +60, on_route");
    assert_snapshot!(s.board("ids=B"), @"T1~083000 2023-08-07T08:33:00-06:00 live +60");
    assert_eq!(s.vehicles()[0]["trip"]["trip_id"], "T1~083000");
    assert_eq!(s.request("V2 Ana T1~083000"), "new Initialized");
    assert_eq!(s.request("V3 Ben T1~084000"), "UnknownTrip");
}

#[test]
fn an_assignment_outweighs_what_a_vehicle_says_until_it_is_undone() {
    let mut s =
        Scenario::new(line().trip("T3 shape=out", "A 08:05, B 08:07, C 08:09, D 08:11, E 08:13"));
    s.at("08:00").fix((0, 0));
    s.change(&[order(true, "V1", "T3")]);
    assert_snapshot!(s.drive(10, &[(0, 0)]), @"(0, 0) T3 Tracking, STOPPED_AT A#1 +0, at_terminal");
    s.change(&[]);
    assert_snapshot!(s.drive(10, &[(0, 0)]), @"(0, 0) T1 Tracking, STOPPED_AT A#1 +20, at_terminal");
}

#[test]
fn an_assignment_to_a_later_trip_waits_for_the_present_one() {
    let mut s = Scenario::new(line().trip("T3 shape=back", "E 08:20, A 08:28"));
    s.at("08:00").fix((0, 0));
    s.change(&[order(true, "V1", "T3")]);
    assert_snapshot!(s.drive(120, &[(500, 0), (1000, 0), (1500, 0), (2000, 0), (2000, 0)]), @"
    (500, 0) T1 In Progress, STOPPED_AT B#2 +0, on_route
    (1000, 0) T1 In Progress, STOPPED_AT C#3 +0, on_route
    (1500, 0) T1 In Progress, STOPPED_AT D#4 +0, on_route
    (2000, 0) T1 Completed, STOPPED_AT E#5 +0, trip_finished
    (2000, 0) T3 Tracking, STOPPED_AT E#1 +0, at_terminal
    ");
}

#[test]
fn a_released_vehicle_leaves_its_trip_at_once_and_does_not_take_it_up_again() {
    let mut s = Scenario::new(line());
    s.at("08:00").fix((0, 0));
    s.drive(60, &[(250, 0)]);
    s.change(&[order(false, "V1", "T1")]);
    assert_eq!(s.updates(), "");
    s.drive(30, &[(375, 0), (500, 0), (625, 0), (750, 0)]);
    assert_eq!(s.updates(), "");
    s.change(&[]);
    assert_snapshot!(s.drive(30, &[(875, 0)]), @"(875, 0) T1 In Progress, IN_TRANSIT_TO C#3 +0, on_route");
}
