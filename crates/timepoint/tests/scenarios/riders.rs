//! What apps are told, where Golemio's own answers go wrong.

use serde_json::{Value, json};
use timepoint_views::golemio::{self, Map, MapQuery, feature_collection, lookups};

use crate::scenario::{Scenario, items};
use crate::tiny_feed::{line, line_and_back};

/// Each row's trip and vehicle.
fn app_board(s: &Scenario, stop: &str, query: &str) -> Vec<String> {
    let groups = s.ask(golemio::public_board, &format!(r#"stopIds={{"0":["{stop}"]}}&{query}"#));
    items(&groups[0])
        .map(|row| format!("{} {}", row["trip"]["id"], row["vehicle"]["id"]).replace('"', ""))
        .collect()
}

fn on_the_map(s: &Scenario, query: &str) -> Vec<Value> {
    let map = s.ask(
        |scene, request| {
            Ok(feature_collection(
                &Map::default().markers(&MapQuery::parse(request.query)?, scene),
                "",
            ))
        },
        query,
    );
    items(&map["features"]).map(|it| it["properties"]["vehicle_id"].clone()).collect()
}

#[test]
fn two_vehicles_on_one_trip_make_one_row_on_every_board() {
    let mut s = Scenario::new(line());
    s.at("08:01").fix((250, 0));
    s.sender("V2", "T1").wait(5).halt((-3000, 800));
    assert_eq!(app_board(&s, "D", ""), ["T1 V1"]);
    assert_eq!(s.board("ids=D"), "T1 2023-08-07T08:06:00-06:00 live +0\n");
    assert_eq!(items(&s.ask(golemio::station_transfers, "stopId=D")["departures"]).count(), 1);

    // V1 breaks down and falls silent.
    s.at("08:10").fix((500, 0));
    s.drive(30, &[(625, 0), (750, 0)]);
    assert_eq!(app_board(&s, "D", ""), ["T1 V2"]);
}

#[test]
fn a_busy_stop_has_rows_to_the_end_of_a_long_window() {
    let mut s = Scenario::new(
        line().frequency("T1,06:00:00,12:00:00,20,1").trip("X route=R2", "A 11:00, B 11:02"),
    );
    assert_eq!(app_board(s.at("08:00"), "A", "limit=30").len(), 30);
    assert_eq!(app_board(&s, "A", "minutesAfter=360&routeShortNames=2"), ["X null"]);
}

#[test]
fn a_stop_id_is_text_and_no_pattern() {
    let mut s = Scenario::new(line().stops(&[("(.", (0, 50))]).trip("X", "(. 08:30, B 08:32"));
    assert_eq!(s.at("07:50").board("ids=(."), "X 2023-08-07T08:30:00-06:00\n");
    assert_eq!(s.board_json("ids=.*")["error_status"], 404);
}

#[test]
fn a_flag_that_is_false_includes_nothing() {
    let s = Scenario::new(line());
    for (flag, key) in [
        ("Shapes", "shapes"),
        ("StopTimes", "stop_times"),
        ("Service", "service"),
        ("Route", "route"),
    ] {
        let has =
            |value| s.ask(lookups::trip, &format!("T1?include{flag}={value}")).get(key).is_some();
        assert_eq!([has("true"), has("false")], [true, false], "{flag}");
    }
    let has = |value| {
        s.ask(lookups::stop_times, &format!("A?includeStop={value}"))[0].get("stop").is_some()
    };
    assert_eq!([has("true"), has("false")], [true, false]);
}

#[test]
fn a_vehicle_must_pass_both_the_name_and_the_type_filter() {
    let mut s = Scenario::new(line());
    s.at("08:01").fix((250, 0));
    assert_eq!(on_the_map(&s, "routeShortName=1&routeShortName=2&routeType=bus"), ["V1"]);
    assert_eq!(on_the_map(&s, "routeShortName=1&routeShortName=2&routeType=tram"), [""; 0]);
}

#[test]
fn a_vehicles_next_trip_can_be_asked_for() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:06").fix((250, 0));
    let next = s.ask(golemio::vehicle_detail, "V1;gtfsTripId=T2?scopes=info");
    assert_eq!((&next["gtfs_trip_id"], &next["delay"]), (&json!("T2"), &json!(120)));
}
