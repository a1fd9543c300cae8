//! What a new timetable makes of the trips of the one before.

use timepoint_timetable::{ServiceTime, Succession, Timetable, UnixTime};

use crate::tiny_feed::{TinyFeed, line};

const CALLS: &str = "A 08:00, B 08:02, C 08:04, D 08:06, E 08:08";

fn without_trips() -> TinyFeed {
    let header = "trip_id,arrival_time,departure_time,stop_id,stop_sequence\n";
    line()
        .file("trips.txt", "trip_id,route_id,service_id,shape_id,block_id\n")
        .file("stop_times.txt", header)
}

fn load(feed: &TinyFeed) -> Timetable {
    feed.load().unwrap().timetable
}

#[test]
fn a_trip_is_known_by_its_stops_and_time_before_its_id() {
    let old = load(&line());
    let was = old.dated_trip("T1", "20230807".parse().unwrap(), ServiceTime(8 * 3600)).unwrap();
    let cases: [(&[(&str, &str)], &str); 7] = [
        (&[("X1", CALLS)], "X1 08:00:00"),
        (&[("X1", "A 08:01, B, C, D, E 08:09")], "X1 08:01:00"),
        (&[("T1", "A 08:20, B, C, D, E 08:28"), ("T2", CALLS)], "T2 08:00:00"),
        (&[("T1", "A 08:20, B, D, E 08:28")], "T1 08:20:00"),
        (&[("X1", "A 08:20, B, C, D, E 08:28")], "T1 08:00:00 retired"),
        (&[("T1", "A 17:00, B, C, D, E 17:08")], "T1 08:00:00 retired"),
        (&[("T1 service=sunday", CALLS)], "T1 08:00:00 retired"),
    ];
    for (trips, wanted) in cases {
        let mut new =
            load(&trips.iter().fold(without_trips(), |feed, (trip, calls)| feed.trip(trip, calls)));
        let dated = Succession::new(&old, &mut new).carry(was);
        let trip = &new.trips[dated.trip];
        assert_eq!(
            format!("{} {}{}", trip.id, dated.start, if trip.is_retired { " retired" } else { "" }),
            wanted
        );
        assert_eq!(new.dated_trip(&trip.id, dated.date, dated.start), Some(dated));
    }
}

#[test]
fn last_nights_trips_stay_when_a_timetable_takes_over_at_midnight() {
    let old = load(&line().trip("N1", "A 24:30, B 24:32").trip("N2", "A 23:30, B 23:32"));
    let calendar = "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n\
        daily,1,1,1,1,1,1,1,20230807,20241231\n";
    let mut new = load(&line().file("calendar.txt", calendar));
    let midnight: UnixTime = "2023-08-07T00:00-06:00".parse::<jiff::Timestamp>().unwrap().into();
    Succession::new(&old, &mut new).keep_last_night(midnight);
    let period = midnight..=midnight + 9 * 3600;
    let mut due = Vec::new();
    for day in new.days_during(&period) {
        let trips =
            new.patterns.iter().flat_map(|pattern| new.starting(pattern, day, period.clone()));
        due.extend(trips.map(|it| format!("{} {}", it.trip.id, it.dated.date)));
    }
    assert_eq!(due, ["N1 20230806", "T1 20230807"]);
}

#[test]
fn trips_that_are_all_moved_keep_their_order_and_their_route() {
    let moved = |first: u32| {
        let calls = |minute| format!("A 08:{minute:02}, B, C, D, E 08:{:02}", minute + 8);
        without_trips().trip("T0", &calls(first)).trip("T1", &calls(first + 3))
    };
    let (old, mut new) = (load(&moved(0)), load(&moved(2).trip("X route=R2", CALLS)));
    let mut succession = Succession::new(&old, &mut new);
    let carried = [("T0", 0), ("T1", 180)].map(|(id, secs)| {
        let start = ServiceTime(8 * 3600 + secs);
        succession.carry(old.dated_trip(id, "20230807".parse().unwrap(), start).unwrap())
    });
    assert_eq!(carried.map(|dated| &*new.trips[dated.trip].id), ["T0", "T1"]);
}

#[test]
fn a_frequency_trip_that_becomes_a_single_one_is_inherited_by_the_lap_of_that_start() {
    let (old, mut new) = (load(&line().frequency("T1,08:00:00,09:00:00,600,1")), load(&line()));
    let mut succession = Succession::new(&old, &mut new);
    let carried = [600, 0].map(|secs| {
        let start = ServiceTime(8 * 3600 + secs);
        succession.carry(old.dated_trip("T1", "20230807".parse().unwrap(), start).unwrap())
    });
    let named = carried.map(|it| format!("{} {}", it.start, new.trips[it.trip].is_retired));
    assert_eq!(named, ["08:10:00 true", "08:00:00 false"]);
}
