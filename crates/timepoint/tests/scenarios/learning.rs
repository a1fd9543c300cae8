//! What is learned from the vehicles that went before, and what riders are then told.

use insta::assert_snapshot;
use serde_json::Value;
use timepoint_views::gtfs_realtime::FeedKind;

use crate::scenario::{Scenario, items};
use crate::tiny_feed::{TinyFeed, line};

/// Seconds at A after its time, and then from each stop to the next.
type Times = [i64; 5];
const PUNCTUAL: Times = [0, 120, 120, 120, 120];
const SLOW_TO_C: Times = [0, 120, 240, 120, 120];

/// The line every five minutes from 09:00 until 17:00, with trips named as `0905`.
fn frequent(minutes: [i64; 5]) -> TinyFeed {
    (0..96).fold(line(), |feed, turn| {
        let calls = "ABCDE"
            .chars()
            .zip(minutes)
            .map(|(stop, after)| format!("{stop} {}", clock(turn, after)));
        feed.trip(&format!("{} shape=out", trip(turn)), &calls.collect::<Vec<_>>().join(", "))
    })
}

fn scenario() -> Scenario {
    Scenario::new(frequent([0, 2, 4, 6, 8]))
}

fn clock(turn: i64, after_minutes: i64) -> String {
    let minutes = 9 * 60 + 5 * turn + after_minutes;
    format!("{:02}:{:02}", minutes / 60, minutes % 60)
}

fn trip(turn: i64) -> String {
    clock(turn, 0).replace(':', "")
}

/// Works the day's trips from the `first` on, each with a vehicle of its own that reports every 20 s.
fn work(s: &mut Scenario, first: i64, trips: &[Times]) {
    let mut fixes = Vec::new();
    for (turn, &[wait, ref links @ ..]) in (first..).zip(trips) {
        let mut time = s.time(&clock(turn, 0)) + wait;
        fixes.extend((0..=wait / 20 + 1).map(|step| (time - 20 * step, turn, 0)));
        for (from_m, secs) in (0..).step_by(500).zip(links) {
            fixes.extend(
                (20..=*secs)
                    .step_by(20)
                    .map(|after| (time + after, turn, from_m + 500 * after / secs)),
            );
            time = time + *secs;
        }
    }
    fixes.sort_unstable();
    for (time, turn, east_m) in fixes {
        s.wait(time - s.now).sender(&format!("V{turn}"), &trip(turn)).fix((east_m as i32, 0));
    }
}

/// A morning's trips, which end by 12:30.
fn taught(times: Times) -> Scenario {
    let mut s = scenario();
    work(&mut s, 0, &[times; 40]);
    s
}

/// What is predicted for the trip that leaves at a time, with its vehicle waiting at A.
fn waiting(s: &mut Scenario, time: &str) -> String {
    s.at(time).sender("V", &time.replace(':', "")).halt((0, 0));
    predicted(s)
}

fn predicted(s: &Scenario) -> String {
    s.updates().lines().find_map(|line| line.split_once(" V: ")).unwrap().1.into()
}

fn uncertainties(s: &Scenario) -> Vec<i64> {
    let feed = s.feed(FeedKind::TripUpdates);
    let update =
        items(&feed["entity"]).map(|it| &it["trip_update"]).find(|it| it["vehicle"]["id"] == "V");
    items(&update.unwrap()["stop_time_update"])
        .filter_map(|it| it["arrival"]["uncertainty"].as_i64())
        .collect()
}

#[test]
fn the_first_trips_go_by_the_timetable_and_later_ones_by_the_street() {
    let mut s = scenario();
    work(&mut s, 0, &[SLOW_TO_C; 5]);
    assert_snapshot!(waiting(&mut s, "14:00"), @"A 14:00:00, B 14:02:00, C 14:04:00, D 14:06:00, E 14:08:00");
    assert_snapshot!(waiting(&mut taught(SLOW_TO_C), "14:00"), @"A 14:00:00, B 14:01:33, C 14:05:25, D 14:07:31, E 14:09:34");
}

#[test]
fn another_route_on_the_street_shares_what_is_learned() {
    let feed = frequent([0, 2, 4, 6, 8]).trip("other shape=out route=R2", "B 14:02, C 14:04");
    let mut s = Scenario::new(feed);
    work(&mut s, 0, &[SLOW_TO_C; 40]);
    s.at("14:02").sender("V", "other").halt((500, 0));
    assert_snapshot!(predicted(&s), @"B 14:02:00, C 14:05:24");
}

#[test]
fn one_breakdown_barely_counts() {
    let mut s = taught(PUNCTUAL);
    work(&mut s, 42, &[[0, 120, 1500, 120, 120]]);
    assert_snapshot!(waiting(&mut s, "13:05"), @"A 13:05:00, B 13:06:33, C 13:08:45, D 13:10:55, E 13:13:01");
}

#[test]
fn a_weekday_peak_is_expected_on_weekdays_at_its_hour() {
    let mut s = scenario();
    for day in ["2023-08-07", "2023-08-08", "2023-08-09"] {
        work(s.on(day), 6, &[SLOW_TO_C; 12]);
        work(&mut s, 54, &[PUNCTUAL; 12]);
    }
    let asked = [("2023-08-10", "10:00"), ("2023-08-10", "14:00"), ("2023-08-12", "10:00")];
    assert_snapshot!(asked.map(|(day, time)| waiting(s.on(day), time)).join("\n"), @"
    A 10:00:00, B 10:01:34, C 10:04:55, D 10:07:02, E 10:09:06
    A 14:00:00, B 14:01:34, C 14:04:00, D 14:06:04, E 14:08:08
    A 10:00:00, B 10:01:34, C 10:04:22, D 10:06:27, E 10:08:31
    ");
}

#[test]
fn an_early_bus_is_expected_to_hold_where_others_have() {
    let mut s = scenario();
    // Every other one comes to C two minutes early, and waits that out.
    work(&mut s, 0, &[PUNCTUAL, [0, 60, 60, 240, 120]].repeat(40));
    s.at("16:02").sender("V", "1600").halt((1000, 0));
    assert_snapshot!(predicted(&s), @"C 16:02:00, D 16:05:24, E 16:07:38");
}

#[test]
fn a_terminal_that_is_left_late_still_shows_its_time() {
    assert_snapshot!(waiting(&mut taught([100, 120, 120, 120, 120]), "14:00"), @"A 14:00:00, B 14:02:55, C 14:05:04, D 14:07:14, E 14:09:23");
}

#[test]
fn a_bus_that_drives_to_its_stand_has_not_left() {
    let mut s = Scenario::new(line());
    s.at("07:40").drive(60, &[(0, 0), (300, 0), (600, 0), (600, 0)]);
    assert_snapshot!(s.updates(), @"T1 20230807 08:00:00 V1: A 08:00:00, B 08:02:00, C 08:04:00, D 08:06:00, E 08:08:00");
}

#[test]
fn a_parked_bus_gets_no_prediction_and_teaches_nothing() {
    let mut s = taught(PUNCTUAL);
    let known = |s: &Scenario| serde_json::to_value(s.engine.checkpoint()).unwrap();
    let before = known(s.at("13:00"));
    s.sender("V", "").drive(30, &[(700, 30); 240]);
    assert_eq!((s.updates(), known(&s)), (String::new(), before));
}

#[test]
fn a_stalled_countdown_does_not_run_out() {
    let mut s = taught(PUNCTUAL);
    s.at("14:00").sender("V", "1400").drive(20, &[(100, 0), (200, 0), (300, 0)]);
    for _ in 0..120 {
        s.drive(5, &[(300, 0)]);
        let trip = &s.engine.snapshot().vehicle("V", s.now).unwrap().trips[0];
        assert!(trip.call(1).unwrap().arrival - s.now >= 25, "{}", predicted(&s));
    }
}

#[test]
fn jitter_moves_no_prediction() {
    let mut s = taught(PUNCTUAL);
    s.at("14:00").sender("V", "1400").fix((0, 0));
    let shown = [104, 196, 304].map(|east_m| {
        s.drive(24, &[(east_m, 0)]);
        predicted(&s).rsplit_once(", ").unwrap().1.to_owned()
    });
    assert_eq!([&shown[0], &shown[1]], [&shown[1], &shown[2]]);
}

#[test]
fn a_bus_on_a_detour_is_predicted_from_where_it_has_drawn_level() {
    let mut s = taught(PUNCTUAL);
    s.at("14:00")
        .sender("V", "1400")
        .drive(60, &[(250, 0), (400, 300), (750, 300), (1000, 300), (1250, 300)]);
    assert_snapshot!(predicted(&s), @"B 14:05:00, C 14:05:01, D 14:05:42, E 14:07:42");
}

#[test]
fn an_express_waits_at_its_origin_and_takes_the_timetables_time_to_every_stop() {
    let stops = [
        ("A", (0, 0)),
        ("B", (9000, 0)),
        ("C", (10_000, 0)),
        ("D", (11_000, 0)),
        ("E", (12_000, 0)),
    ];
    let mut s = Scenario::new(
        TinyFeed::new()
            .stops(&stops)
            .trip("X", "A 08:00, B 08:09, C 08:11-08:13, D 08:15, E 08:17"),
    );
    s.at("07:50").sender("V", "X").halt((0, 0));
    assert_snapshot!(predicted(&s), @"A 08:00:00, B 08:09:00, C 08:11:00-08:13:00, D 08:15:00, E 08:17:00");
    assert!(uncertainties(&s).is_sorted_by(|near, far| near < far));
}

#[test]
fn the_uncertainty_is_as_wide_as_the_service_is_erratic() {
    let at_e = |day: &[Times]| {
        let mut s = scenario();
        for date in ["2023-08-07", "2023-08-08", "2023-08-09"] {
            work(s.on(date), 0, day);
        }
        s.at("16:00:20").sender("V", "1600").fix((100, 0));
        uncertainties(&s).pop().unwrap()
    };
    let erratic: Vec<Times> =
        (0..80).map(|turn| [0, 120, 120, 120, 120 + turn * 7 % 19 * 20]).collect();
    assert_snapshot!(format!("{} {}", at_e(&[PUNCTUAL; 80]), at_e(&erratic)), @"73 159");
}

/// The level for a bus between B and C, some minutes after trips that took these seconds over that.
fn congestion(secs: &[i64], minutes_later: i64) -> String {
    let mut s = taught(PUNCTUAL);
    work(&mut s, 60, &secs.iter().map(|&secs| [0, 120, secs, 120, 120]).collect::<Vec<_>>());
    s.wait(60 * minutes_later).sender("V", "1415").fix((750, 0));
    let vehicle = s.vehicles().into_iter().find(|it| it["vehicle"]["id"] == "V").unwrap();
    vehicle["congestion_level"].as_str().unwrap_or("absent").into()
}

#[test]
fn congestion_takes_three_recent_vehicles() {
    assert_eq!(congestion(&[120, 140, 120], 0), "RUNNING_SMOOTHLY");
    assert_eq!(congestion(&[120, 600, 120], 0), "RUNNING_SMOOTHLY");
    assert_eq!(congestion(&[200, 220, 220], 0), "STOP_AND_GO");
    assert_eq!(congestion(&[300, 300, 300], 0), "CONGESTION");
    assert_eq!(congestion(&[500, 500, 500], 0), "SEVERE_CONGESTION");
    assert_eq!(congestion(&[500, 500], 0), "absent");
    assert_eq!(congestion(&[500, 500, 500], 30), "absent");
}

#[test]
fn a_jam_that_the_vehicles_ahead_met_is_expected() {
    let mut s = taught(PUNCTUAL);
    work(&mut s, 60, &[[0, 120, 500, 120, 120]; 3]);
    assert_snapshot!(waiting(&mut s, "14:25"), @"A 14:25:00, B 14:26:33, C 14:30:41, D 14:32:51, E 14:34:58");
}

#[test]
fn a_new_engine_carries_on_and_does_not_count_a_corrected_timetable_twice() {
    let mut old = taught(SLOW_TO_C);
    let [same, corrected] = [[0, 2, 4, 6, 8], [0, 2, 6, 8, 10]].map(|minutes| {
        let mut new = Scenario::new(frequent(minutes));
        new.engine.restore(&old.engine.checkpoint());
        waiting(&mut new, "14:00")
    });
    assert_eq!(same, waiting(&mut old, "14:00"));
    assert_snapshot!(corrected, @"A 14:00:00, B 14:01:33, C 14:05:34, D 14:07:49, E 14:09:58");
}

#[test]
fn the_model_does_not_grow() {
    fn size(value: &Value) -> usize {
        match value {
            Value::Array(values) => values.iter().map(size).sum(),
            Value::Object(fields) => fields.values().map(size).sum(),
            _ => 1,
        }
    }
    let mut s = scenario();
    let sizes = ["2023-08-07", "2023-08-12", "2024-02-01"].map(|day| {
        work(s.on(day), 0, &[SLOW_TO_C; 90]);
        size(&serde_json::to_value(s.engine.checkpoint()).unwrap())
    });
    assert_eq!(sizes, [sizes[0]; 3]);
}

#[test]
fn the_score_is_kept_beside_the_timetables_and_starts_again_each_day() {
    let mut s = taught([0, 240, 120, 120, 120]);
    work(s.on("2023-08-08"), 0, &[[0, 240, 120, 120, 120]; 10]);
    // One that is first heard of after C.
    s.at("14:05").sender("V", "1400").drive(60, &[(1250, 0), (1500, 0), (1750, 0), (2000, 0)]);
    let (scoreboard, latest) = (s.engine.scoreboard(), &s.engine.scoreboard().latest);
    let errors = latest
        .methods()
        .map(|(method, it)| format!("{method} {:.0}", it.mean_error_secs().unwrap()));
    assert_snapshot!(errors.join(", "), @"timepoint 31, carried_delay 49, timetable 114");
    assert_eq!(latest.coverage_pct(), Some(100.0 * 42.0 / 44.0));
    assert!(scoreboard.total.predictions() > 3 * latest.predictions());
}
