"""Service changes through the API: stored, undone, and followed everywhere."""

import json

import polyline
import pytest
from google.transit.gtfs_realtime_pb2 import TripDescriptor, TripUpdate

import tiny_feed
from agency import CONFIRM, Agency, fix
from server import both_databases, eventually
from test_replicas import assert_alike
from tiny_feed import place
from validator import validate

SKIPPED = TripUpdate.StopTimeUpdate.SKIPPED
WAY = [[place(it)["longitude"], north] for it, north in [(750, 9.93), (1000, 9.934), (1250, 9.93)]]
KINDS = [
    {"kind": "cancel_trip", "trip_id": "T2"},
    {"kind": "close_stops", "stop_ids": ["D"]},
    {"kind": "short_turn", "trip_id": "T1", "stop_id": "D"},
    {"kind": "detour", "route_id": "R1", "stop_ids": ["C"], "path": WAY},
    {"kind": "add_trip", "trip_id": "T1", "start_time": "08:05"},
    {"kind": "assign_vehicle", "trip_id": "T2", "vehicle_id": "V2"},
    {"kind": "release_vehicle", "vehicle_id": "V1"},
]


def change(agency, status=201, **fields):
    return agency.api("POST", "service-changes/", status, json=fields)


def updates(server):
    entities = server.feed("trip_updates").entity
    return [it.trip_update for it in entities if it.HasField("trip_update")]


def skipped(server):
    return {
        it.trip.trip_id: "".join(
            call.stop_id for call in it.stop_time_update if call.schedule_relationship == SKIPPED
        )
        for it in updates(server)
    }


def cancelled(server):
    trips = [it.trip for it in updates(server)]
    trips = [it for it in trips if it.schedule_relationship == TripDescriptor.CANCELED]
    return [(it.trip_id, it.start_date) for it in trips]


def test_each_kind_gives_valid_feeds_and_the_same_answers_at_a_replica(serve, start, redis, gtfs):
    agency = Agency(serve("--redis", redis.url, now="08:00:00")).register()
    server, replica = agency.server, start("serve", "--replica", "--redis", redis.url)
    editions, times = [], [0]

    def publish():
        eventually(lambda: server.feed("trip_updates").header.timestamp > times[-1])
        pair = [server.feed(name) for name in ["trip_updates", "vehicle_positions"]]
        pair[1].header.CopyFrom(pair[0].header)
        times.append(pair[0].header.timestamp)
        editions.append([it.SerializeToString() for it in pair])

    agency.under_way()
    for second, fields in enumerate(KINDS):
        made = change(agency, **fields)
        clock = f"08:00:0{second}"
        server.report(fix(2000, clock, "V2"))
        assert_alike(server, replica)
        times.append(server.feed("trip_updates").header.timestamp)
        server.report(fix(750, clock))
        publish()
        agency.api("DELETE", f"service-changes/{made['id']}/", 204)
    assert validate(gtfs, editions) == {}

    # The validator is older than DUPLICATED, and does not know a copy's id.
    copy = change(agency, **KINDS[4])["new_trip_id"]
    server.report(fix(0, "08:00:09", "V3", trip_id=copy))
    assert_alike(server, replica)
    publish()
    assert set(validate(gtfs, editions[-1:])) <= {"E003", "E047"}


def test_an_added_trip_and_a_detour_read_as_the_reference_bindings_expect(agency, serve):
    change(agency, **KINDS[3])
    copy = change(agency, **KINDS[4])["new_trip_id"]
    agency.server.report(fix(0, "08:00:00", trip_id=copy))
    agency.server.kill()
    server = serve(now="08:00:10")

    [update] = [it for it in updates(server) if it.HasField("trip_properties")]
    assert update.trip.schedule_relationship == TripDescriptor.DUPLICATED
    assert (update.trip.trip_id, update.vehicle.id) == ("T1", "V1")
    own = update.trip_properties
    assert (own.trip_id, own.start_date, own.start_time) == (copy, "20240506", "08:05:00")
    assert [it["trip"]["id"] for it in server.board("B")] == ["T1", copy, "T2"]
    assert server.get(f"/v2/public/gtfs/trips/{copy}?scopes=info").json()["gtfs_trip_id"] == copy

    entities = server.feed("trip_updates").entity
    shapes = {it.shape.shape_id: it.shape.encoded_polyline for it in entities if it.shape.shape_id}
    detours = [it.trip_modifications for it in entities if it.HasField("trip_modifications")]
    assert [(*it.service_dates, *it.selected_trips[0].trip_ids) for it in detours] == [
        ("20240506", "T1"),
        ("20240506", "T2"),
    ]
    line = polyline.decode(shapes[detours[0].selected_trips[0].shape_id], geojson=True)
    wanted = [(-84.05, 9.93), *WAY, (place(2000)["longitude"], 9.93)]
    assert line == [(round(east, 5), north) for east, north in wanted]
    assert [it.modifications[0].start_stop_selector.stop_sequence for it in detours] == [3, 3]


def test_a_change_has_an_author_and_dates_and_its_alert_goes_with_it(agency, serve):
    token = agency.token("dispatcher", name="Night desk")
    body = {"kind": "cancel_trip", "trip_id": "T2", "end_date": "2024-05-07", "alert": "No driver"}
    made = agency.api("POST", "service-changes/", 201, token, json=body)
    assert (made["author"], made["start_date"]) == ("Night desk", "20240506")
    agency.server.kill()

    after = Agency(serve(now="08:05:00"))
    assert cancelled(after.server) == [("T2", "20240506"), ("T2", "20240507")]
    board = after.server.get("/v2/pid/departureboards?ids=E").json()
    assert board["departures"][0]["trip"]["is_canceled"]
    assert [it["text"] for it in board["infotexts"]] == ["No driver"]
    after.api("DELETE", f"service-changes/{made['id']}/", 204)
    assert (after.api("GET", "alerts/"), after.server.board("E")[0]["trip"]["is_canceled"]) == (
        [],
        False,
    )


@pytest.mark.parametrize(
    ("event", "details", "wanted"),
    [
        ("run_short_turned", {"short_turn_stop_id": "C"}, {"T1": "DE", "T2": "ED"}),
        ("run_interrupted", {}, {"T1": "CDE"}),
        ("run_interrupted", {"actor_role": "operator"}, {}),
    ],
)
def test_riders_are_told_when_a_dispatcher_cuts_a_run_short(agency, event, details, wanted):
    agency.update(agency.under_way(), event, **details)
    assert skipped(agency.server) == wanted


def test_a_dispatchers_cancellation_holds_until_the_trip_is_worked_after_all(agency):
    agency.update(agency.create(), "cancel_run", token=agency.sign_in("ana"))
    assert not agency.api("GET", "service-changes/")
    agency.update(run := agency.create(), CONFIRM)
    agency.update(run, "cancel_run")
    assert cancelled(agency.server) == [("T1", "20240506")]
    run = agency.create(vehicle="V2", operator="ben")
    assert not agency.api("GET", "service-changes/")
    agency.update(run, "cancel_run")
    agency.server.report(*[fix(125 * it, f"08:00:{it}0", "V3", trip_id="T1") for it in range(3)])
    eventually(lambda: not agency.api("GET", "service-changes/"))
    eventually(lambda: not cancelled(agency.server))


def test_changes_follow_their_trips_into_a_new_timetable(agency, gtfs):
    def publish(files):
        tiny_feed.write(gtfs, files)
        agency.api("POST", "timetable/reload/")

    change(agency, **KINDS[0], start_time="08:11")
    change(agency, **KINDS[4])
    change(agency, kind="close_stops", trip_id="T1", stop_ids=["D"], end_date="20240507")
    files = tiny_feed.files("X", "Y")
    files["stop_times.txt"][6:] = tiny_feed.calls("Y", "EDCBA", 12)
    publish(files)
    eventually(lambda: cancelled(agency.server) == [("Y", "20240506")])
    assert [it["trip"]["id"] for it in agency.server.board("D")] == ["X~080500", "Y"]

    agency.server.report(fix(250, "08:00:00", trip_id="X"))
    files["stop_times.txt"][1:6] = [it.replace("08:", "10:") for it in files["stop_times.txt"][1:6]]
    publish(files)
    eventually(lambda: "20240507" in [it.trip.start_date for it in updates(agency.server)])


@both_databases
def test_changes_follow_once_when_trips_swap_ids_while_the_server_is_stopped(serve, gtfs):
    agency = Agency(serve())
    change(agency, **KINDS[0])
    change(agency, **KINDS[4])
    agency.server.kill()
    tiny_feed.write(gtfs, tiny_feed.files("T2", "T1"))
    for _ in range(2):
        server = serve()
        assert cancelled(server) == [("T1", "20240506")]
        assert [it["trip"]["id"] for it in server.board("D")] == ["T2", "T2~080500", "T1"]
        server.stop()


def test_a_change_of_several_days_follows_into_a_timetable_that_begins_today(agency, gtfs):
    change(agency, **KINDS[0], start_date="20240505", end_date="20240506")
    files = tiny_feed.files("X", "Y")
    files["calendar.txt"][1] = "daily,1,1,1,1,1,1,1,20240506,20241231"
    tiny_feed.write(gtfs, files)
    agency.api("POST", "timetable/reload/")
    eventually(lambda: cancelled(agency.server) == [("Y", "20240506")])


def test_an_assignment_to_a_trip_that_will_not_run_leaves_a_driver_alone(agency):
    run, added = agency.under_way(), change(agency, **KINDS[4])
    change(agency, kind="assign_vehicle", vehicle_id="V1", trip_id=added["new_trip_id"])
    agency.api("DELETE", f"service-changes/{added['id']}/", 204)
    agency.server.report(fix(800, "08:00:10"))
    assert agency.state(run) == "In Progress"


def test_after_midnight_changes_reach_last_nights_trips(start, gtfs):
    files = tiny_feed.files()
    files["stop_times.txt"][6:] = [it.replace("08:", "24:") for it in files["stop_times.txt"][6:]]
    tiny_feed.write(gtfs, files)
    agency = Agency(start("serve", "--gtfs", gtfs, "--now", tiny_feed.at("00:10:00")))
    change(agency, **KINDS[4] | {"start_time": "24:50", "start_date": "20240505"})
    assert [it["trip"]["id"] for it in agency.server.board("C")] == ["T2", "T1~245000"]
    change(agency, kind="close_stops", stop_ids=["C"])
    assert agency.server.board("C") == []


def test_golemios_departure_cache_follows(serve, redis):
    def trips(stop):
        rows = redis.client.zrange(f"gtfsPublicDepartureCache:{stop}", 0, -1)
        return [(it.get("trip_id"), it.get("trip_headsign")) for it in map(json.loads, rows)]

    agency = Agency(serve("--redis", redis.url, now="07:50:00"))
    eventually(lambda: trips("D") == [("T1", "East"), ("T2", "West")])
    made = change(agency, kind="short_turn", trip_id="T1", stop_id="C")
    eventually(lambda: trips("D") == [(None, None)] and trips("B")[0] == ("T1", "Stop C"))
    agency.api("DELETE", f"service-changes/{made['id']}/", 204)
    eventually(lambda: len(trips("D")) == 2)
    copy = change(agency, **KINDS[4])["new_trip_id"]
    eventually(lambda: redis.client.exists(f"gtfsTripStopsCache:{copy}"))
    assert (copy, "East") in trips("D")


def test_a_change_that_cannot_be_meant_is_refused_by_its_field(agency):
    for field, fields in [
        ("stop_ids", {"kind": "close_stops", "stop_ids": ["Z"]}),
        ("stop_ids", {"kind": "detour", "route_id": "R1"}),
        ("route_id", {"kind": "cancel_trip", "trip_id": "T1", "route_id": "R1"}),
        ("trip_id", {"kind": "cancel_trip", "trip_id": "T1", "start_date": "20250101"}),
        ("trip_id", {"kind": "close_stops", "stop_ids": ["B"], "trip_id": "T9"}),
        ("trip_id", KINDS[0] | {"start_time": "08:12"}),
        ("start_time", KINDS[1] | {"start_time": "08:11"}),
        ("end_date", KINDS[0] | {"end_date": "20240505"}),
        ("until_time", KINDS[1] | {"from_time": "22:00", "until_time": "02:00"}),
        ("stop_id", KINDS[2] | {"stop_id": "E"}),
        ("onto_trip_id", KINDS[2] | {"onto_trip_id": "T1"}),
        ("path", KINDS[3] | {"path": [[9.93, -184]]}),
        ("start_time", KINDS[4] | {"start_time": "08:00"}),
        ("vehicle_id", KINDS[5] | {"vehicle_id": "V9"}),
        ("vehicle_id", KINDS[6]),
        ("header_text", KINDS[0] | {"alert": {"url": "https://example.org"}}),
    ]:
        assert list(change(agency, 400, **fields)) == [field], fields
    assert not agency.api("GET", "service-changes/")


def test_staff_see_what_is_wrong_and_each_action_offered_works(serve):
    agency = Agency(serve(now="08:14:00"))
    server = agency.server
    server.report(*[fix(1750, "08:14:00", it, trip_id="T1") for it in ["V1", "V2"]])
    server.report(fix(0, "08:14:00", "V3") | {"latitude": 91}, fix(9000, "08:14:00", "V4"))
    listed = {it["kind"]: it for it in agency.api("GET", "attention/")}
    assert (
        listed["two_vehicles"]["text"]
        == "V1 and V2 are on the same trip, the 08:00 from Stop A to Stop E."
    )
    change(agency, **listed["two_vehicles"]["actions"][1]["change"])
    assert agency.api("GET", "attention/") == []

    fleet = {it["vehicle_id"]: it for it in agency.api("GET", "fleet/")}
    assert {id: it["trip_id"] for id, it in fleet.items()} == {"V1": "T1", "V2": None, "V4": None}
    assert fleet["V1"]["reason"] == "The vehicle named this trip."
    health = agency.api("GET", "input-health/")
    assert [(it["accepted"], it["refused"]) for it in health["inputs"]] == [(3, 1)]
    refusals = [(it["vehicle_id"], it["reason"]) for it in health["refusals"]]
    assert refusals == [("V3", "latitude_out_of_range")]
    for path in ["attention/", "fleet/", "input-health/"]:
        agency.api("GET", path, 401, token=None)
