//! Runs that drivers make: their claims, commands and time-outs.

use insta::assert_snapshot;
use serde_json::json;
use timepoint_engine::lifecycle::{Actor, RunEvent};

use crate::scenario::Scenario;
use crate::tiny_feed::{line, line_and_back};

fn under_way() -> Scenario {
    let mut s = Scenario::new(line_and_back());
    s.at("08:00").sign_on("V1 Ana T1").halt((0, 0));
    s.drive(30, &[(125, 0), (250, 0)]);
    s
}

#[test]
fn a_run_shows_once_confirmed_and_heard_and_starts_on_leaving_its_first_stop() {
    let mut s = Scenario::new(line());
    s.at("07:50").sender("V1", "").request("V1 Ana T1");
    assert_eq!(s.halt((0, 0)), "run_unconfirmed");
    s.tell(RunEvent::Confirm);
    assert_eq!((s.vehicles().len(), s.updates()), (0, String::new()));
    assert_snapshot!(s.wait(5).halt((0, 0)), @"T1 Tracking, STOPPED_AT A#1 +0, at_terminal");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: A 08:00:00, B 08:02:00, C 08:04:00, D 08:06:00, E 08:08:00");
    assert_snapshot!(s.at("08:00:30").fix((120, 0)), @"T1 In Progress, IN_TRANSIT_TO B#2 +1, on_route");
}

#[test]
fn a_run_claims_its_trip_vehicle_and_driver_and_asking_again_is_safe() {
    let mut s = Scenario::new(line_and_back());
    s.at("07:55");
    let asked =
        ["V1 Ana T1", "V1 Ana T1", "V2 Ben T1", "V1 Ben T2 R2", "V2 Ana T2 R2", "V2 Ben T2 R2"];
    assert_eq!(
        asked.map(|words| s.request(words)),
        [
            "new Initialized",
            "same Initialized",
            "TripTaken",
            "VehicleTaken",
            "OperatorTaken",
            "new Initialized"
        ]
    );
    // Ending one run frees its own claims and no other's.
    assert_eq!(s.tell(RunEvent::Reject), "Cancelled");
    assert_eq!(
        [s.request("V2 Ben T1"), s.request("V2 Ben T2 R2")],
        ["TripTaken", "new Initialized"]
    );
}

#[test]
fn a_request_must_agree_with_the_route_and_the_calendar() {
    let mut s = Scenario::new(line().trip("S1 service=sunday", "A 09:00, B 09:02"));
    s.at("08:00");
    let asked = ["V1 Ana T1 R2", "V1 Ana T1 R9", "V1 Ana T9", "V1 Ana S1"];
    assert_eq!(
        asked.map(|words| s.request(words)),
        ["WrongRoute", "UnknownRoute", "UnknownTrip", "NotRunning"]
    );
    assert_eq!(s.at("19:00").request("V1 Ana T1"), "new Initialized");
}

#[test]
fn a_night_trip_gets_the_service_day_before() {
    let mut s = Scenario::new(line().trip("N1 service=sunday", "A 25:10, B 25:12"));
    s.at("01:05").sign_on("V1 Ana N1").halt((0, 0));
    assert_snapshot!(s.updates(), @"N1 20230806 25:10:00 V1: A 01:10:00, B 01:12:00");
}

#[test]
fn each_driver_on_a_frequency_trip_gets_a_start_of_their_own() {
    for (exact, second, starts) in
        [(0, "new Initialized", "10:03:00 10:03:01"), (1, "TripTaken", "10:00:00")]
    {
        let mut s = Scenario::new(line().frequency(&format!("T1,09:00,12:00,600,{exact}")));
        s.at("10:03").sign_on("V1 Ana T1").halt((0, 0));
        assert_eq!(s.request("V2 Ben T1"), second);
        s.tell(RunEvent::Confirm);
        s.sender("V2", "").halt((0, 0));
        let seen: Vec<_> = s
            .vehicles()
            .iter()
            .map(|it| it["trip"]["start_time"].as_str().unwrap().to_owned())
            .collect();
        assert_eq!(seen.join(" "), starts);
    }
}

#[test]
fn every_waiting_state_times_out_and_frees_its_claims() {
    type Steps = fn(&mut Scenario);
    let waits: [(Steps, &str); 3] = [
        (|s| drop(s.request("V1 Ana T1")), "07:50"),
        (|s| _ = s.sign_on("V1 Ana T1"), "08:30"),
        (|s| drop(s.sign_on("V1 Ana T1").halt((0, 0))), "08:30"),
    ];
    for (steps, deadline) in waits {
        let mut s = Scenario::new(line());
        steps(s.at("07:40"));
        assert_eq!(s.at(deadline).request("V2 Ben T1"), "TripTaken");
        assert!(s.wait(1).histories().ends_with("Cancelled"));
        assert_eq!(s.request("V1 Ana T1"), "new Initialized");
    }
}

#[test]
fn a_driver_can_end_a_run_before_confirming_and_without_signal() {
    let mut s = Scenario::new(line());
    s.at("07:55").request("V1 Ana T1");
    assert_eq!([s.tell(RunEvent::Cancel), s.tell(RunEvent::Cancel)], ["Cancelled", "NotLive"]);

    let mut s = under_way();
    assert_eq!(s.wait(100).tell(RunEvent::Cancel), "NoTransition(NoSignal)");
    assert_eq!(s.tell(RunEvent::Interrupt), "Interrupted");
}

#[test]
fn commands_must_pass_their_guards() {
    let mut s = under_way();
    assert_eq!(s.tell_as(Actor::Driver, RunEvent::ShortTurn, Some("C")), "not ByDispatcher");
    for stop in [None, Some("E"), Some("Z")] {
        assert_eq!(s.tell_as(Actor::Dispatcher, RunEvent::ShortTurn, stop), "not TurnsOnTrip");
    }
    assert_eq!(s.tell(RunEvent::TrackingLost), "not Silent");
    assert_eq!(s.tell(RunEvent::Complete), "not AtLastStop");
    assert_eq!(s.tell_as(Actor::Driver, RunEvent::Complete, Some("C")), "not AtLastStop");
    assert_eq!(s.tell_as(Actor::Dispatcher, RunEvent::ShortTurn, Some("C")), "Short Turned");

    let mut s = under_way();
    s.wait(100);
    assert_eq!(
        [s.tell(RunEvent::TrackingRestored), s.tell(RunEvent::TrackingExpired)],
        ["not Heard", "not Expired"]
    );
}

#[test]
fn an_ended_run_leaves_nothing_behind_for_the_next() {
    let mut s = under_way();
    s.wait(5).fix_with((270, 0), json!({"occupancy_percentage": 90}));
    s.tell(RunEvent::Interrupt);
    assert_eq!((s.vehicles().len(), s.updates()), (0, String::new()));
    assert_snapshot!(s.board("ids=C&limit=1"), @"T1 2023-08-07T08:04:00-06:00");
    s.sign_on("V1 Ana T2 R2").wait(5).fix((290, 0));
    assert_eq!(s.vehicles()[0].get("occupancy_percentage"), None);
}

#[test]
fn a_drivers_run_replaces_a_guess_and_outweighs_the_trackers_hint() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:05").halt((2000, 0));
    s.sender("V2", "T1").halt((0, 0));
    s.sign_on("V2 Ana T2 R2").sender("V2", "T1");
    assert_snapshot!(s.wait(10).halt((0, 0)), @"T2 Tracking, IN_TRANSIT_TO E#1 +0, approaching");
    assert_snapshot!(s.histories(), @"
    V1 T1: made, Tracking, In Progress, Completed
    V1 T2: made, Tracking
    V2 T1: made, Tracking, Cancelled
    V2 T2: made, Tracking
    ");
}

#[test]
fn a_completed_run_does_not_go_on_to_the_next_trip_without_its_driver() {
    let mut s = under_way();
    s.drive(
        60,
        &[(500, 0), (750, 0), (1000, 0), (1250, 0), (1500, 0), (1750, 0), (2000, 0), (2000, 0)],
    );
    assert_snapshot!(s.histories(), @"V1 T1: made, Tracking, In Progress, Completed");
    assert_eq!(s.engine.snapshot().driver_of("V1"), None);
}

#[test]
fn a_trip_that_a_dispatcher_ended_is_not_started_again_by_the_same_hint() {
    let mut s = under_way();
    s.tell_as(Actor::Dispatcher, RunEvent::Interrupt, None);
    assert_eq!(s.sender("V1", "T1").wait(10).fix((300, 0)), "trip_finished");
}

#[test]
fn fixes_held_from_an_earlier_journey_do_not_drive_a_new_run() {
    let mut s = Scenario::new(line());
    s.at("08:00").sign_on("V1 Ana T1");
    for step in 0..17 {
        s.fix_with((125 * step, 0), json!({"timestamp": s.time("07:30").0 + 30 * i64::from(step)}));
    }
    assert_eq!((s.histories().as_str(), s.visits().as_str()), ("V1 T1: made, Tracking", ""));
}
