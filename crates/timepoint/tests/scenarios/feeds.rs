//! The form of the GTFS-Realtime feeds.

use insta::assert_snapshot;
use prost::Message;
use serde_json::json;
use timepoint_views::alerts::Alerts;
use timepoint_views::gtfs_realtime::proto::FeedMessage;
use timepoint_views::gtfs_realtime::{FeedKind, FeedWriter, Format};

use crate::scenario::{Scenario, items};
use crate::tiny_feed::{line, line_and_back, square};

#[test]
fn with_nothing_to_say_a_feed_is_empty_not_missing() {
    let mut s = Scenario::new(line().file("feed_info.txt", "feed_version\nv7\n"));
    let header = json!({"gtfs_realtime_version": "2.0", "incrementality": "FULL_DATASET", "timestamp": s.at("08:00").now.0, "feed_version": "v7"});
    for kind in FeedKind::ALL {
        assert_eq!(s.feed(kind), json!({"header": header, "entity": []}));
    }
}

#[test]
fn a_trip_update_has_times_and_a_delay_only_where_the_timetable_has_a_time() {
    let mut s = Scenario::new(line().trip("T5 shape=out", "A 09:00, D, E 09:08"));
    s.sender("V1", "T5").at("09:03").fix((500, 0));
    assert_snapshot!(format!("{:#}", s.feed(FeedKind::TripUpdates)["entity"]), @r#"
    [
      {
        "id": "T5_20230807_09:00:00",
        "trip_update": {
          "delay": 60,
          "stop_time_update": [
            {
              "arrival": {
                "time": 1691420820,
                "uncertainty": 70
              },
              "departure": {
                "time": 1691420820,
                "uncertainty": 70
              },
              "schedule_relationship": "SCHEDULED",
              "stop_id": "D",
              "stop_sequence": 2
            },
            {
              "arrival": {
                "delay": 60,
                "time": 1691420940,
                "uncertainty": 90
              },
              "departure": {
                "delay": 60,
                "time": 1691420940,
                "uncertainty": 90
              },
              "schedule_relationship": "SCHEDULED",
              "stop_id": "E",
              "stop_sequence": 3
            }
          ],
          "timestamp": 1691420580,
          "trip": {
            "route_id": "R1",
            "schedule_relationship": "SCHEDULED",
            "start_date": "20230807",
            "start_time": "09:00:00",
            "trip_id": "T5"
          },
          "vehicle": {
            "id": "V1",
            "label": "V1"
          }
        }
      }
    ]
    "#);
}

#[test]
fn a_headway_trip_is_unscheduled_throughout_and_has_no_delay() {
    let mut s = Scenario::new(square().frequency("T1,06:00:00,22:00:00,600,0"));
    s.at("10:00").fix((250, 0));
    let feeds = format!("{}{}", s.feed(FeedKind::TripUpdates), s.feed(FeedKind::VehiclePositions));
    assert_eq!(feeds.matches("\"UNSCHEDULED\"").count(), 6);
    assert!(!feeds.contains("\"SCHEDULED\"") && !feeds.contains("delay"));
}

#[test]
fn a_stop_listed_twice_in_a_row_is_named_once() {
    let mut s = Scenario::new(line().trip("T5 shape=out", "A 09:00, C 09:04, C 09:06, E 09:10"));
    s.sender("V1", "T5").at("09:01").fix((250, 0));
    assert_eq!(s.updates(), "T5 20230807 09:00:00 V1: C 09:04:00, - 09:06:00, E 09:10:00\n");
}

#[test]
fn a_writer_that_keeps_its_pieces_gives_the_same_feed_as_a_new_one_in_both_formats() {
    let mut s = Scenario::new(line_and_back());
    let mut kept = FeedKind::ALL.map(|kind| (kind, FeedWriter::new(kind, Format::Protobuf)));
    s.at("08:00");
    for step in 0..12 {
        let (vehicle, trip, east) =
            if step % 3 == 0 { ("V2", "T2", 2000) } else { ("V1", "T1", step * 190) };
        s.wait(30).sender(vehicle, trip).fix((east, 0));
        for (kind, writer) in &mut kept {
            let decoded =
                FeedMessage::decode(&*writer.write(s.engine.snapshot(), &Alerts::default(), s.now))
                    .unwrap();
            let decoded: serde_json::Value =
                serde_json::from_str(&serde_json::to_string(&decoded).unwrap()).unwrap();
            assert_eq!(decoded, s.feed(*kind));
            assert_eq!(items(&decoded["entity"]).next().is_none(), kind.name().ends_with("alerts"));
        }
    }
}
