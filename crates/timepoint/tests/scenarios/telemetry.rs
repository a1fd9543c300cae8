//! The telemetry contract.

use insta::assert_snapshot;
use serde_json::json;

use crate::scenario::Scenario;
use crate::tiny_feed::line;

const POSITION: &str = "transit/vehicle/V1/position";
const OCCUPANCY: &str = "transit/vehicle/V1/occupancy";

fn under_way() -> Scenario {
    let mut s = Scenario::new(line());
    s.at("08:01").fix((250, 0));
    s
}

#[test]
fn a_bad_value_is_refused_by_name_and_costs_no_other_report() {
    let cases = [
        (r#""latitude": NaN"#, "latitude_not_finite"),
        (r#""latitude": 999"#, "latitude_out_of_range"),
        (r#""latitude": true"#, "latitude_not_a_number"),
        (r#""latitude": null"#, "latitude_missing"),
        (r#""longitude": -500"#, "longitude_out_of_range"),
        (r#""longitude": [1]"#, "longitude_not_a_number"),
        (r#""speed": "nan""#, "speed_not_finite"),
        (r#""speed": 1e39"#, "speed_out_of_range"),
        (r#""speed": 1e999"#, "speed_not_finite"),
        (r#""speed": -3"#, "speed_out_of_range"),
        (r#""speed": "fast""#, "speed_not_a_number"),
        (r#""bearing": 720"#, "bearing_out_of_range"),
        (r#""odometer": -1"#, "odometer_out_of_range"),
        (r#""occupancy_percentage": -1"#, "occupancy_percentage_out_of_range"),
        (r#""occupancy_count": "12.9""#, "occupancy_count_malformed"),
        (r#""timestamp": -1"#, "timestamp_out_of_range"),
        (r#""timestamp": 1800000000000"#, "timestamp_in_future"),
        (r#""timestamp": 123456789012345678901234567890"#, "timestamp_out_of_range"),
        (r#""start_date": "tomorrow""#, "start_date_malformed"),
        (r#""vehicle_id": " ""#, "vehicle_id_missing"),
        (r#""vehicle_id": "a\nb""#, "vehicle_id_malformed"),
        (&format!(r#""trip_id": "{}""#, "x".repeat(256)), "trip_id_too_long"),
    ];
    for (field, reason) in cases {
        let good = r#""vehicle_id": "V1", "trip_id": "T1", "latitude": 9.93, "longitude": -84.05"#;
        let mut s = Scenario::new(line());
        let results = s
            .at("08:00")
            .post(&format!(r#"[{{{good}, "vehicle_id": "V2", {field}}}, 7, {{{good}}}]"#));
        assert_eq!(
            results[..2],
            [format!("refused: {reason}"), "refused: report_malformed".into()]
        );
        assert_eq!(s.vehicles().len(), 1, "{field}");
    }
}

#[test]
fn numbers_may_come_as_text_and_ids_as_numbers() {
    let mut s = Scenario::new(line());
    let report = r#"[{"vehicle_id": 42, "trip_id": "T1", "start_date": 20230807, "latitude": "9.93",
        "longitude": " -84.05", "speed": null, "occupancy_percentage": 12.9, "colour": "red"}]"#;
    s.at("08:00").post(report);
    assert_snapshot!(s.vehicles()[0], @r#"{"current_status":"STOPPED_AT","current_stop_sequence":1,"occupancy_percentage":12,"occupancy_status":"MANY_SEATS_AVAILABLE","position":{"latitude":9.93,"longitude":-84.05},"stop_id":"A","timestamp":1691416800,"trip":{"route_id":"R1","schedule_relationship":"SCHEDULED","start_date":"20230807","start_time":"08:00:00","trip_id":"T1"},"vehicle":{"id":"42","label":"42"}}"#);
}

#[test]
fn the_topic_names_the_vehicle_and_the_record() {
    let mut s = under_way();
    s.wait(5).publish(POSITION, r#"{"vehicle_id": "V9", "latitude": 9.93, "longitude": -84.0475, "occupancy_percentage": 5}"#);
    assert_eq!((s.vehicles().len(), s.vehicles()[0].get("occupancy_status")), (1, None));
    assert_eq!(s.publish(POSITION, "{}"), "refused: latitude_missing");
    assert_eq!(s.publish(POSITION, "not json"), "refused: report_malformed");
    assert_eq!(s.publish("transit/vehicle/V1/progression", "{}"), "ignored");
}

#[test]
fn the_server_classes_occupancy() {
    let mut s = under_way();
    let classes = ["0", "19", "20", "49", "50", "79", "80", "130", "null"].map(|percentage| {
        s.publish(
            OCCUPANCY,
            &format!(r#"{{"occupancy_percentage": {percentage}, "occupancy_status": "EMPTY"}}"#),
        );
        format!("{percentage} {}", s.vehicles()[0]["occupancy_status"].as_str().unwrap())
    });
    assert_snapshot!(classes.join("\n"), @"
    0 MANY_SEATS_AVAILABLE
    19 MANY_SEATS_AVAILABLE
    20 FEW_SEATS_AVAILABLE
    49 FEW_SEATS_AVAILABLE
    50 STANDING_ROOM_ONLY
    79 STANDING_ROOM_ONLY
    80 FULL
    130 FULL
    null NO_DATA_AVAILABLE
    ");
}

#[test]
fn a_record_is_replaced_whole_and_leaves_the_other_alone() {
    let mut s = under_way();
    s.publish(OCCUPANCY, r#"{"occupancy_percentage": 90}"#);
    s.wait(30).fix_with((490, 0), json!({"speed": 8, "bearing": 90, "odometer": 12}));
    s.fix_with((500, 0), json!({"timestamp": null}));
    let vehicle = s.vehicles().remove(0);
    assert_eq!(vehicle["position"].as_object().unwrap().len(), 2);
    assert_eq!(
        (&vehicle["current_status"], &vehicle["occupancy_percentage"]),
        (&json!("STOPPED_AT"), &json!(90))
    );

    s.publish(OCCUPANCY, r#"{"occupancy_count": 3}"#);
    let after = s.vehicles().remove(0);
    assert_eq!(
        (&after["occupancy_status"], after.get("occupancy_percentage")),
        (&json!("NO_DATA_AVAILABLE"), None)
    );
    assert_eq!(after["position"], vehicle["position"]);
}

#[test]
fn a_clock_a_little_ahead_is_tolerated_and_one_far_out_is_refused() {
    let mut s = Scenario::new(line());
    let now = s.at("08:01").now.0;
    let stamped = [3, 3600, -1024 * 7 * 86_400, 0].map(|ahead| {
        let outcome = s.fix_with((250, 0), json!({"timestamp": now + ahead}));
        assert_eq!(s.vehicles()[0]["timestamp"], now);
        outcome
    });
    assert_snapshot!(stamped.join("\n"), @"
    T1 In Progress, IN_TRANSIT_TO B#2 +3, on_route
    refused: timestamp_in_future
    refused: timestamp_too_old
    T1 In Progress, IN_TRANSIT_TO B#2 +3, on_route
    ");
}
