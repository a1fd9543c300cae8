//! The timetable plus the delay.

use insta::assert_snapshot;
use timepoint_views::gtfs_realtime::FeedKind;

use crate::scenario::Scenario;
use crate::tiny_feed::{line, line_and_back, square};

#[test]
fn the_first_fix_carries_its_delay_to_every_call_ahead() {
    let mut s = Scenario::new(line());
    s.at("08:06").fix((750, 0));
    assert_eq!(s.updates(), "T1 20230807 08:00:00 V1: C 08:07:00, D 08:09:00, E 08:11:00\n");
    assert_eq!(s.board("ids=D"), "T1 2023-08-07T08:09:00-06:00 live +180\n");
}

#[test]
fn a_loops_two_calls_at_one_stop_have_their_own_times() {
    let mut s = Scenario::new(square().trip("L1 shape=round", "A 08:00, C 08:10, A 08:20"));
    s.sender("V1", "L1").at("07:59:24").drive(36, &[(0, 0), (60, 0)]);
    s.at("08:00").drive(300, &[(250, 0), (500, 0), (500, 250), (500, 500)]);
    assert_snapshot!(s.visits(), @"A 08:00:00");
    assert_snapshot!(s.updates(), @"L1 20230807 08:00:00 V1: C 08:20:00, A 08:30:00");
    assert_snapshot!(s.board("ids=A&mode=mixed&minutesBefore=30&skip=untracked"), @"
    L1 2023-08-07T08:00:00-06:00 live +0
    L1 2023-08-07T08:30:00-06:00 live +600
    ");
}

#[test]
fn a_terminal_waits_for_its_time() {
    let mut s = Scenario::new(line().trip("T5 shape=out", "A 14:43, C 14:47, E 14:51"));
    s.sender("V1", "T5").at("14:32").halt((0, 0));
    assert_eq!(s.board("ids=A"), "T5 2023-08-07T14:43:00-06:00 live +0\n");
    assert_eq!(s.updates(), "T5 20230807 14:43:00 V1: A 14:43:00, C 14:47:00, E 14:51:00\n");
    s.drive(60, &[(0, 0); 13]);
    assert_eq!(s.wait(20).board("ids=A"), "T5 2023-08-07T14:45:00-06:00 live +120\n");
}

#[test]
fn a_long_dwell_absorbs_delay_and_holds_an_early_bus() {
    let updates = |time| {
        let mut s = Scenario::new(line().trip("T5 shape=out", "A 09:00, C 09:04-09:10, E 09:14"));
        s.sender("V1", "T5").at(time).fix((500, 0));
        s.updates()
    };
    assert_snapshot!([updates("09:01"), updates("09:05"), updates("09:10")].concat(), @"
    T5 20230807 09:00:00 V1: C 09:03:00-09:10:00, E 09:14:00
    T5 20230807 09:00:00 V1: C 09:07:00-09:10:00, E 09:14:00
    T5 20230807 09:00:00 V1: C 09:12:00-09:12:30, E 09:16:30
    ");
}

#[test]
fn lateness_reaches_the_duty_less_the_layover() {
    let feed = line_and_back()
        .trip("T3 shape=out block=duty", "A 08:30, E 08:38")
        .trip("T4 shape=back block=duty", "E 09:30, A 09:38");
    let mut s = Scenario::new(feed);
    s.at("08:10").fix((1250, 0));
    assert_snapshot!(s.updates(), @"
    T2 20230807 08:11:00 V1: E 08:13:00, D 08:15:00, C 08:17:00, B 08:19:00, A 08:21:00
    T3 20230807 08:30:00 V1: A 08:30:00, E 08:38:00
    T1 20230807 08:00:00 V1: D 08:11:00, E 08:13:00
    ");
    assert_eq!(s.vehicles()[0]["trip"]["trip_id"], "T1");
    assert_snapshot!(s.board("ids=E"), @"
    T2 2023-08-07T08:13:00-06:00 live +120
    T4 2023-08-07T09:30:00-06:00
    ");
}

#[test]
fn a_later_trip_rests_on_a_recent_fix_and_lasts_as_long_as_its_vehicle() {
    let mut s = Scenario::new(line_and_back());
    let age_secs = |s: &Scenario| {
        let feed = s.feed(FeedKind::TripUpdates);
        let stamp = |place: usize| feed["entity"][place]["trip_update"]["timestamp"].as_i64();
        Some(stamp(1)? - stamp(0)?)
    };
    s.at("08:00:55");
    let ages = [250, 270, 290, 310, 330, 350, 370].map(|east| {
        s.drive(5, &[(east, 0)]);
        age_secs(&s).unwrap()
    });
    assert_eq!(ages, [0, 5, 10, 15, 0, 5, 10]);
    assert_eq!(age_secs(s.wait(60)), Some(0));
    assert_eq!(s.wait(1).updates(), "");
}

#[test]
fn a_later_trip_learns_at_once_that_its_vehicle_will_be_late() {
    let mut s = Scenario::new(line_and_back());
    s.at("08:10").fix((1250, 0));
    assert!(s.updates().contains("V1: E 08:13:00"));
    s.drive(5, &[(1250, 0)]);
    assert!(s.updates().contains("V1: E 08:13:05"));
}

#[test]
fn a_trip_over_an_hour_away_is_not_live() {
    let mut s = Scenario::new(line());
    s.at("06:59").fix((0, 0));
    assert_eq!((s.updates().as_str(), s.vehicles().len()), ("", 1));
    s.at("07:00").fix((0, 0));
    assert!(s.updates().starts_with("T1"));
}

#[test]
fn times_rise_where_stops_share_a_minute() {
    let mut s =
        Scenario::new(line().trip("T5 shape=out", "A 09:00, B 09:00, C 09:00, D 09:01, E 09:01"));
    s.sender("V1", "T5").at("08:58").fix((0, 0));
    assert_snapshot!(s.updates(), @"T5 20230807 09:00:00 V1: A 09:00:00, B 09:00:01, C 09:00:02, D 09:01:00, E 09:01:01");
}

#[test]
fn a_stop_passed_early_stays_in_the_feed_and_off_the_board() {
    let mut s = Scenario::new(line().trip("T5 shape=out", "A 10:10, B 10:20, C 10:30"));
    s.sender("V1", "T5").at("10:16").drive(60, &[(450, 0), (500, 0), (550, 0)]);
    assert_snapshot!(s.updates(), @"T5 20230807 10:10:00 V1: B 10:18:00, C 10:28:00");
    assert_eq!(s.board("ids=B"), "");
    s.drive(61, &[(600, 0)]);
    assert_snapshot!(s.updates(), @"T5 20230807 10:10:00 V1: C 10:28:01");
}

#[test]
fn a_trip_that_finishes_early_does_not_come_back_as_scheduled() {
    let mut s = Scenario::new(line());
    s.at("07:59").drive(60, &[(0, 0), (500, 0), (1000, 0), (1500, 0), (2000, 0)]);
    assert_snapshot!(s.at("08:05:30").updates(), @"T1 20230807 08:00:00 -: C 08:02:00, D 08:03:00, E 08:04:00");
    assert_eq!(s.board("ids=D") + &s.board("ids=E&mode=arrivals"), "");
    assert!(s.at("08:08").updates().contains("E 08:04:00"));
    assert_eq!(s.at("08:08:01").updates(), "");
}
