//! A server's clock that was ahead, and is put right.

use insta::assert_snapshot;

use crate::scenario::Scenario;
use crate::tiny_feed::line;

#[test]
fn when_the_servers_clock_is_set_back_the_fleet_carries_on() {
    let mut s = Scenario::new(line());
    s.at("09:00").fix((0, 0));
    s.drive(60, &[(250, 0), (500, 0)]);
    assert_eq!(s.at("08:02").vehicles()[0]["timestamp"], s.now.0);
    assert_snapshot!(s.drive(60, &[(750, 0)]), @"(750, 0) T1 In Progress, IN_TRANSIT_TO C#3 +0, on_route");
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: C 08:04:00, D 08:06:00, E 08:08:00");
}

#[test]
fn a_vehicle_last_heard_before_the_clock_was_set_back_still_falls_silent() {
    let mut s = Scenario::new(line());
    s.at("09:00").fix((0, 0));
    s.drive(60, &[(250, 0)]);
    assert_eq!(s.at("08:01").vehicles().len(), 1);
    assert_snapshot!(s.at("08:20").histories(), @"V1 T1: made, Tracking, In Progress, No Signal, Cancelled");
}
