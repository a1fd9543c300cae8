//! `/v2/pid/departureboards`.

use insta::assert_snapshot;

use crate::scenario::Scenario;
use crate::tiny_feed::{line, line_and_back, square};

#[test]
fn a_board_has_golemios_shape() {
    let mut s = Scenario::new(line());
    s.at("08:03:30").halt((500, 0));
    assert_snapshot!(format!("{:#}", s.board_json("ids=C")), @r#"
    {
      "departures": [
        {
          "arrival_timestamp": {
            "predicted": "2023-08-07T08:05:30-06:00",
            "scheduled": "2023-08-07T08:04:00-06:00"
          },
          "delay": {
            "is_available": true,
            "minutes": 1,
            "seconds": 90
          },
          "departure_timestamp": {
            "minutes": "2",
            "predicted": "2023-08-07T08:05:30-06:00",
            "scheduled": "2023-08-07T08:04:00-06:00"
          },
          "last_stop": {
            "id": "B",
            "name": "Stop B"
          },
          "route": {
            "is_night": false,
            "is_regional": false,
            "is_substitute_transport": false,
            "short_name": "1",
            "type": 3
          },
          "stop": {
            "id": "C",
            "platform_code": null
          },
          "trip": {
            "direction": null,
            "headsign": "Stop E",
            "id": "T1",
            "is_air_conditioned": null,
            "is_at_stop": false,
            "is_canceled": false,
            "is_wheelchair_accessible": false,
            "short_name": null
          }
        }
      ],
      "infotexts": [],
      "stops": [
        {
          "asw_id": {
            "node": 7725620,
            "stop": 1
          },
          "level_id": null,
          "location_type": 0,
          "parent_station": null,
          "platform_code": "",
          "stop_id": "C",
          "stop_lat": 9.93,
          "stop_lon": -84.04087000909233,
          "stop_name": "Stop C",
          "wheelchair_boarding": 0,
          "zone_id": ""
        }
      ]
    }
    "#);
    let here = &s.board_json("ids[]=B")["departures"][0];
    assert_eq!(
        (&here["trip"]["is_at_stop"], &here["departure_timestamp"]["minutes"]),
        (&true.into(), &"<1".into())
    );
}

#[test]
fn night_buses_stay_on_the_board_across_midnight() {
    let feed = line()
        .trip("N1", "A 24:01, B 24:05")
        .trip("N2", "A 26:03, B 26:07")
        .trip("M1", "A 05:00, B 05:04");
    let mut s = Scenario::new(feed);
    assert_snapshot!(s.at("23:57").board("ids=A&minutesAfter=360"), @"
    N1 2023-08-08T00:01:00-06:00
    N2 2023-08-08T02:03:00-06:00
    M1 2023-08-08T05:00:00-06:00
    ");
    assert_snapshot!(s.on("2023-08-08").at("00:30").board("ids=A&minutesAfter=360"), @"
    N2 2023-08-08T02:03:00-06:00
    M1 2023-08-08T05:00:00-06:00
    ");
}

#[test]
fn times_count_from_noon_when_the_clocks_change() {
    let feed =
        line().zone("Europe/Prague").trip("N1", "A 00:30, B 00:35").trip("N2", "A 27:30, B 27:35");
    let mut s = Scenario::new(feed);
    assert_snapshot!(s.on("2024-03-30").at("23:00").board("ids=A&minutesAfter=600"), @"
    N1 2024-03-30T23:30:00+01:00
    N2 2024-03-31T04:30:00+02:00
    T1 2024-03-31T08:00:00+02:00
    ");
    assert_snapshot!(s.on("2024-10-26").at("23:00").board("ids=A&minutesAfter=660"), @"
    N1 2024-10-27T01:30:00+02:00
    N2 2024-10-27T02:30:00+01:00
    T1 2024-10-27T08:00:00+01:00
    ");
}

#[test]
fn the_calendar_is_its_weekdays_plus_additions_less_removals() {
    let exceptions =
        "service_id,date,exception_type\ndaily,20230808,2\nsunday,20230808,1\nfair,20230809,1\n";
    let feed = line()
        .file("calendar_dates.txt", exceptions)
        .trip("S1 service=sunday", "A 09:00, B 09:05")
        .trip("F1 service=fair", "A 10:00, B 10:05");
    assert_snapshot!(Scenario::new(feed).at("00:00").board("ids=A&minutesAfter=4320"), @"
    T1 2023-08-07T08:00:00-06:00
    S1 2023-08-08T09:00:00-06:00
    T1 2023-08-09T08:00:00-06:00
    F1 2023-08-09T10:00:00-06:00
    ");
}

#[test]
fn a_very_late_bus_stays_and_only_todays_trip_is_live() {
    let mut s = Scenario::new(line());
    s.at("10:01").fix((250, 0));
    assert_snapshot!(s.board("ids=C&minutesAfter=1440"), @"
    T1 2023-08-07T10:04:00-06:00 live +7200
    T1 2023-08-08T08:04:00-06:00
    ");
}

#[test]
fn a_station_stands_for_its_platforms() {
    let feed = line()
        .row("stops.txt", "S,Station,9.93,-84.05,1")
        .row("stops.txt", "P1,Platform,9.93,-84.05,0,S")
        .row("stops.txt", "P2,Platform,9.93,-84.05,0,S")
        .row("stops.txt", "door,Entrance,9.93,-84.05,2,S")
        .trip("X1", "P1 09:05, B 09:10")
        .trip("X2", "P2 09:00, B 09:10");
    let mut s = Scenario::new(feed);
    assert_snapshot!(s.at("08:30").board("ids=S&ids=P1"), @"
    X2 2023-08-07T09:00:00-06:00
    X1 2023-08-07T09:05:00-06:00
    ");
    assert_eq!(s.board_json("ids=S")["stops"].as_array().unwrap().len(), 2);
}

#[test]
fn a_call_where_nobody_boards_is_no_departure() {
    let mut s = Scenario::new(
        square()
            .trip("X1", "D 08:10")
            .row("stop_times.txt", "X1,08:12,08:12,A,2,1")
            .row("stop_times.txt", "X1,08:14,08:14,B,3"),
    );
    assert_snapshot!(s.at("07:50").board("ids=A"), @"T1 2023-08-07T08:00:00-06:00");
    assert_snapshot!(s.board("ids=A&mode=arrivals"), @"
    T1 2023-08-07T08:08:00-06:00
    X1 2023-08-07T08:12:00-06:00
    ");
}

#[test]
fn a_live_lap_replaces_the_nearest_nominal_one() {
    let mut s = Scenario::new(square().frequency("T1,10:00:00,10:30:00,600,0"));
    s.at("10:03").fix((250, 0));
    assert_snapshot!(s.board("ids=C"), @"
    T1 2023-08-07T10:06:00-06:00 live +0
    T1 2023-08-07T10:14:00-06:00
    T1 2023-08-07T10:24:00-06:00
    ");
}

#[test]
fn rows_are_ordered_filtered_and_cut_as_asked() {
    let feed = line_and_back()
        .trip("T3 shape=out", "A 08:03, C 08:07, E 08:11")
        .trip("T4 shape=out", "A 08:20, C 08:24, D 08:26");
    let mut s = Scenario::new(feed);
    s.at("08:05").fix((250, 0));
    let trips = |query| {
        let board = s.board(&format!("ids=C&{query}"));
        format!("{query}: {}", board.lines().map(|row| &row[..2]).collect::<Vec<_>>().join(" "))
    };
    let queries = [
        "unknown=1",
        "order=timetable",
        "limit=2",
        "total=1",
        "limit=2&offset=1",
        "minutesAfter=5",
        "minutesBefore=-9",
        "timeFrom=2023-08-07T08:20:00",
        "timeFrom=2023-08-07T14:20:00Z",
        "skip=untracked&skip=canceled",
        "filter=routeOnce",
        "filter=routeHeadingOnce",
        "filter=routeHeadingOnceNoGap",
        "filter=routeOnceFill&limit=3",
    ];
    assert_snapshot!(queries.map(trips).join("\n"), @"
    unknown=1: T3 T1 T2 T4
    order=timetable: T1 T3 T2 T4
    limit=2: T3 T1
    total=1: T3
    limit=2&offset=1: T1 T2
    minutesAfter=5: T3 T1
    minutesBefore=-9: T2 T4
    timeFrom=2023-08-07T08:20:00: T4
    timeFrom=2023-08-07T14:20:00Z: T4
    skip=untracked&skip=canceled: T1 T2
    filter=routeOnce: T3 T2
    filter=routeHeadingOnce: T3 T2 T4
    filter=routeHeadingOnceNoGap: T3 T2
    filter=routeOnceFill&limit=3: T3 T1 T2
    ");
    assert_eq!(
        s.board("ids=C&limit=1&preferredTimezone=Europe_Prague"),
        "T3 2023-08-07T16:07:00+02:00\n"
    );
}

#[test]
fn a_quiet_stop_is_not_an_unknown_one_and_a_bad_parameter_is_named() {
    let mut s = Scenario::new(line());
    assert_eq!(s.at("12:00").board("ids=A&ids=nowhere"), "");
    let queries = [
        "ids=nowhere",
        "ids=.*",
        "",
        "ids=A&limit=1001",
        "ids=A&limit=1&limit=2",
        "ids=A&minutesBefore=31",
        "ids=A&mode=x",
        "ids=A&timeFrom=2020-01-01T00:00Z",
    ];
    assert_snapshot!(queries.map(|query| s.board_json(query).to_string()).join("\n"), @r#"
    {"error_info":"no such stop","error_message":"Not Found","error_status":404}
    {"error_info":"no such stop","error_message":"Not Found","error_status":404}
    {"error_info":"{\"ids\":{\"location\":\"query\",\"msg\":\"one of ids, aswIds, cisIds and names is required\",\"path\":\"ids\"}}","error_message":"Bad request","error_status":400}
    {"error_info":"limit must be at most 1000","error_message":"Payload Too Large","error_status":413}
    {"error_info":"{\"limit\":{\"location\":\"query\",\"msg\":\"must be given once\",\"path\":\"limit\"}}","error_message":"Bad request","error_status":400}
    {"error_info":"{\"minutesBefore\":{\"location\":\"query\",\"msg\":\"must be a whole number from -4320 to 30\",\"path\":\"minutesBefore\"}}","error_message":"Bad request","error_status":400}
    {"error_info":"{\"mode\":{\"location\":\"query\",\"msg\":\"must be one of departures, arrivals, mixed\",\"path\":\"mode\"}}","error_message":"Bad request","error_status":400}
    {"error_info":"{\"timeFrom\":{\"location\":\"query\",\"msg\":\"must be from 6 hours ago to 48 hours ahead\",\"path\":\"timeFrom\"}}","error_message":"Bad request","error_status":400}
    "#);
}
