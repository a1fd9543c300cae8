//! Service changes where they meet loops, frequencies and drivers.

use insta::assert_snapshot;
use timepoint_engine::ChangeKind;
use timepoint_engine::lifecycle::RunEvent;

use crate::changes::{change, order};
use crate::scenario::Scenario;
use crate::tiny_feed::{line, line_and_back, square};

#[test]
fn a_loops_closed_terminal_is_not_named_twice_in_a_row() {
    let mut s = Scenario::new(square());
    s.at("07:50").change(&[change("T1", ChangeKind::Close { stop_ids: vec!["A".into()] })]);
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 -: A skipped, - skipped");
}

#[test]
fn a_bus_turned_onto_a_frequency_trip_joins_the_start_that_is_then_due() {
    let back = line().trip("T2 shape=back", "E 00:00, D 00:02, C 00:04, B 00:06, A 00:08");
    let mut s = Scenario::new(back.frequency("T2,06:01:00,22:00:00,600,1"));
    let (stop_id, onto_trip_id) = ("C".into(), Some("T2".into()));
    let turn = ChangeKind::ShortTurn { stop_id, stop_sequence: None, onto_trip_id };
    s.at("07:50").change(&[change("T1", turn)]);
    assert_snapshot!(s.updates(), @"
    T1 20230807 08:00:00 -: D skipped, E skipped
    T2 20230807 08:01:00 -: E skipped, D skipped
    ");
}

#[test]
fn a_driver_cannot_sign_on_to_a_trip_that_the_vehicle_has_been_taken_off() {
    let mut s = Scenario::new(line());
    s.at("07:50").change(&[order(false, "V1", "T1")]);
    assert_eq!(s.request("V1 Ana T1"), "VehicleReleased");
    assert_eq!(s.request("V2 Ana T1"), "new Initialized");
}

#[test]
fn a_duty_does_not_lead_a_vehicle_onto_a_trip_that_it_has_been_taken_off() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:06").change(&[order(false, "V1", "T2")]);
    s.drive(30, &[(1600, 0), (1800, 0), (2000, 0), (2000, 0)]);
    assert_snapshot!(s.histories(), @"V1 T1: made, Tracking, In Progress, Completed");
}

#[test]
fn a_stop_may_be_closed_on_a_trip_that_finished_without_reaching_it() {
    let mut s = Scenario::new(line());
    s.at("08:04").change(&[change("T1", ChangeKind::Close { stop_ids: vec!["E".into()] })]);
    s.drive(20, &[(1400, 0), (1500, 0), (1600, 0)]);
    assert_eq!(s.pick_run("V1").tell(RunEvent::Complete), "Completed");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 -: D 08:04:40");
}
