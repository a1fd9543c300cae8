//! What a dispatcher is told to look at.

use insta::assert_snapshot;
use timepoint_engine::ChangeKind;
use timepoint_engine::attention::concerns;

use crate::changes::change;
use crate::scenario::Scenario;
use crate::tiny_feed::{Place, TinyFeed, line};

fn attention(s: &Scenario) -> String {
    let snapshot = s.engine.snapshot();
    let lines = concerns(snapshot, s.now).into_iter().map(|it| {
        let secs = it.secs.map(|secs| format!(" {secs} s")).unwrap_or_default();
        let calls = it.bypass.map(|it| format!(" calls {:?}", it.calls)).unwrap_or_default();
        format!(
            "{:?} {} {:?}{secs}{calls}",
            it.trouble, snapshot.timetable.trips[it.trip.trip].id, it.vehicle_ids
        )
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// T3 follows T1 after five minutes.
fn frequent() -> TinyFeed {
    line().trip("T3 shape=out", "A 08:05, B 08:07, C 08:09, D 08:11, E 08:13")
}

#[test]
fn a_trip_that_no_vehicle_turns_up_for_is_never_live_and_is_raised_until_it_is_cancelled() {
    let mut s = Scenario::new(line());
    assert_eq!(attention(s.at("08:01")), "");
    assert_snapshot!(attention(s.at("08:03")), @"NoVehicle T1 [] 180 s");
    assert!(!s.board("ids=D").contains("live"));
    s.change(&[change("T1", ChangeKind::Cancel)]);
    assert_eq!(attention(&s), "");
}

#[test]
fn a_vehicle_is_raised_when_very_early_or_late_and_when_it_falls_silent() {
    for (time, wanted) in
        [("07:59", "Early T1 [\"V1\"] 180 s"), ("08:03", ""), ("08:14", "Late T1 [\"V1\"] 720 s")]
    {
        let mut s = Scenario::new(line());
        s.at(time).wait(-30).fix((375, 0));
        s.drive(30, &[(500, 0)]);
        assert_eq!(attention(&s), wanted);
        assert_eq!(attention(s.wait(120)), "LostSignal T1 [\"V1\"]");
    }
}

#[test]
fn two_vehicles_on_one_trip_give_one_row_and_are_raised() {
    let mut s = Scenario::new(line());
    s.at("08:00").fix((0, 0));
    s.drive(60, &[(250, 0)]);
    s.sender("V2", "T1").fix((-3000, 900));
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: B 08:02:00, C 08:04:00, D 08:06:00, E 08:08:00");
    assert_eq!(s.board("ids=C").lines().count(), 1);
    assert_snapshot!(attention(&s), @r#"TwoVehicles T1 ["V1", "V2"]"#);
}

#[test]
fn vehicles_are_raised_when_bunched_or_far_apart() {
    let pair = |ahead_m: i32, behind_m: i32, time: &str| {
        let mut s = Scenario::new(frequent());
        s.at(time);
        for back_m in [125, 0] {
            s.wait(30).sender("V1", "T1").fix((ahead_m - back_m, 0));
            s.sender("V2", "T3").fix((behind_m - back_m, 0));
        }
        attention(&s)
    };
    assert_snapshot!(pair(800, 700, "08:07"), @r#"Bunched T3 ["V2", "V1"] 24 s"#);
    assert_eq!(pair(1600, 350, "08:05"), "");

    let mut s = Scenario::new(frequent());
    s.at("08:00").fix((0, 0));
    s.drive(
        60,
        &[
            (250, 0),
            (500, 0),
            (750, 0),
            (1000, 0),
            (1250, 0),
            (1300, 0),
            (1350, 0),
            (1400, 0),
            (1450, 0),
            (1550, 0),
            (1600, 0),
            (1650, 0),
        ],
    );
    s.sender("V2", "T3").fix((125, 0));
    s.drive(30, &[(250, 0)]);
    assert_snapshot!(attention(&s), @r#"Gapped T3 ["V2", "V1"] 690 s"#);
}

#[test]
fn when_a_second_bus_goes_round_a_stop_the_detour_is_offered() {
    const ROUND_B: [Place; 5] = [(0, 0), (200, 0), (200, 400), (500, 400), (800, 400)];
    let mut s =
        Scenario::new(line().trip("T3 shape=out", "A 08:30, B 08:32, C 08:34, D 08:36, E 08:38"));
    s.at("07:59:20").drive(40, &ROUND_B);
    assert_snapshot!(attention(&s), @r#"OffRoute T1 ["V1"]"#);
    s.drive(40, &[(800, 0), (900, 0)]);
    assert_snapshot!(s.visits(), @"A 08:00:00, B skipped");
    assert!(s.board("ids=C").contains("live"));
    assert_eq!(attention(&s), "");

    s.at("08:29:20").sender("V2", "T3").drive(40, &ROUND_B);
    s.drive(40, &[(800, 0), (900, 0)]);
    assert_snapshot!(attention(&s), @r#"Detour T3 ["V2", "V1"] calls [1]"#);
    let detour = ChangeKind::Detour {
        stop_ids: vec!["B".into()],
        replacement_stop_ids: Vec::new(),
        way: Vec::new(),
    };
    s.change(&[change("", detour)]);
    assert_eq!(attention(&s), "");
}
