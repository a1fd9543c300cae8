"""Golemio's caches in a real Redis: each key's type, fields and lifetime."""

import contextlib
import json
import re
import threading
import zipfile
from types import SimpleNamespace

import pytest
from fakeredis import TcpFakeServer
from google.transit.gtfs_realtime_pb2 import FeedMessage
from redis import Redis as Client

import prague
from prague import Prague, at, place, train, tram, utc
from rabbit import free_port
from server import TOKEN, Server, eventually
from services import Redis
from test_prague_inputs import telmax

TRAM, FOLLOWER = "service-0-9001", "service-0-9002"
FEEDS = ["trip_updates", "vehicle_positions", "pid_feed", "alerts", "pid_display_alerts"]
COMPUTATIONS = ["gtfsDelayComputation", "gtfsTripDelayComputation"]
# From the town's 08:06 to 03:00.
NIGHT = 18 * 3600 + 54 * 60


def iso(clock):
    return f"{utc(clock)}.000Z"


def check(client, key, kind, lasts=None):
    """That a key has a type, and was given a lifetime, or none, within the last two minutes."""
    left = client.ttl(key)
    assert client.type(key) == kind, key
    assert left == -1 if lasts is None else max(lasts - 120, 0) < left <= lasts, (key, left)


def value(client, key, lasts=None):
    check(client, key, "string", lasts)
    return json.loads(client.get(key))


def fields(client, key, lasts=None):
    check(client, key, "hash", lasts)
    return client.hgetall(key)


def listen(client, channel):
    """A function that waits for the channel's next message."""
    listener = client.pubsub()
    listener.subscribe(channel)
    assert listener.get_message(timeout=10)["type"] == "subscribe"
    return lambda: listener.get_message(timeout=10)["data"]


def filled(client, prefix=""):
    """Waits for the last of the slow caches."""
    eventually(lambda: client.exists(f"{prefix}files:gtfsStatic:stop_times.txt"), seconds=10)


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Two trams on one trip, a train, a regional bus and a cancellation. Tests only read it."""
    folder, redis = tmp_path_factory.mktemp("town"), Redis()
    with contextlib.ExitStack() as stack:
        stack.callback(redis.stop)
        feed, env = prague.files(), {"TIMEPOINT_ADMIN_TOKEN": TOKEN}
        feed["routes.txt"][0] += ",is_night,is_regional"
        feed["routes.txt"][1:] = [f"{it},0,{int('L350' in it)}" for it in feed["routes.txt"][1:]]
        city = Prague(lambda *it: Server(it, folder, env), folder, "--redis", redis.url, feed=feed)
        stack.callback(city.server.stop)
        city.send("dpp-tram", tram(1250), tram(1100, evc=9002))
        city.send("telmax", telmax(250))
        city.mpvnet(train(1400, platforms={3: "7"}))
        cancellation = {"kind": "cancel_trip", "trip_id": "177_1"}
        city.api("POST", "service-changes/", 201, json=cancellation)
        # By the third announcement, a pass that began after all that has written the feeds.
        announced = listen(redis.client, "vpPublicCache")
        name = [announced() for _ in range(3)][-1]
        yield SimpleNamespace(city=city, client=redis.client, set=name, zip=folder / "prague.zip")


def test_each_table_of_the_timetable_is_kept_as_published(town):
    with zipfile.ZipFile(town.zip) as feed:
        for name in feed.namelist():
            check(town.client, f"files:gtfsStatic:{name}", "string")
            assert town.client.get(f"files:gtfsStatic:{name}") == feed.read(name).decode()


def test_the_feeds_are_those_served_with_their_times_in_both_spellings(town):
    times = [f"files:gtfsRt{mark}{name}_timestamp" for name in FEEDS for mark in "_:"]
    for key in times:
        check(town.client, key, "string")
    check(town.client, "files:gtfsRt", "hash")
    files, stamps = town.client.pipeline().hgetall("files:gtfsRt").mget(times).execute()
    assert set(files) == {f"{name}.pb" for name in FEEDS}
    for name, millis, secs in zip(FEEDS, stamps[::2], stamps[1::2], strict=True):
        feed = FeedMessage.FromString(files[f"{name}.pb"].encode("latin-1"))
        assert (int(secs), int(millis)) == (feed.header.timestamp, feed.header.timestamp * 1000)
        served = town.city.feed(name)
        # A cancellation has the time of the feed that it is in.
        for update in [it.trip_update for it in [*feed.entity, *served]]:
            if not update.stop_time_update and update.timestamp:
                update.ClearField("timestamp")
        assert list(feed.entity) == served
        assert feed.entity or "alerts" in name


def test_a_run_lists_its_trips_until_the_night(town):
    first, second = value(town.client, "gtfsRunSchedule:350_1", NIGHT)["schedule"]
    assert second["trip_id"] == "350_south"
    assert first == {
        "trip_id": "350_north",
        "service_id": "daily",
        "direction_id": 0,
        "shape_id": None,
        "date": "2026-05-04",
        "route_id": "L350",
        "route_type": 3,
        "route_short_name": "350",
        "origin_route_name": "350",
        "run_number": 1,
        "is_regional": "1",
        "is_substitute_transport": "0",
        "is_night": "0",
        "trip_headsign": "Letiště ✈",
        "trip_short_name": None,
        "block_id": None,
        "exceptional": 0,
        "min_stop_time": {"hours": 8, "minutes": 0},
        "max_stop_time": {"hours": 8, "minutes": 12},
        "start_timestamp": "2026-05-04T08:00:00+02:00",
        "end_timestamp": "2026-05-04T08:12:00+02:00",
        "first_stop_id": "U7Z1",
        "last_stop_id": "U8Z1",
        "trip_number": 1001,
        "route_licence_number": 100350,
    }


def test_a_block_lists_its_trips_calls_until_the_night(town):
    def calls(nodes):
        rows = enumerate(nodes, 1)
        return [{"stop_id": f"U{n}Z301", "stop_sequence": i, "cis": 5_400_000 + n} for i, n in rows]

    assert value(town.client, "gtfsBlockSchedule:9301", NIGHT) == {
        "1301_9301_1": {"trip_stops": calls([1, 2, 3])},
        "1302_9301_1": {"trip_stops": calls([3, 4, 5])},
    }


@pytest.mark.parametrize("family", COMPUTATIONS)
def test_a_delay_computation_is_a_hash_where_redis_has_no_json(town, family):
    trip = {k: json.loads(v) for k, v in fields(town.client, f"{family}:9_out", 300).items()}
    assert set(trip) == {"trip_id", "stop_times", "shapes_anchor_points", "shapes"}
    centre, anchors = place(2000), trip["shapes_anchor_points"]
    assert (trip["trip_id"], len(trip["stop_times"]), len(trip["shapes"])) == ("9_out", 5, 5)
    assert trip["shapes"][2] == {"dist": 2, "coords": [centre["lng"], centre["lat"]]}
    assert trip["stop_times"][2] == {
        "arrival_time": "08:08:00",
        "departure_time": "08:08:00",
        "shape_dist_traveled": 2,
        "stop_headsign": None,
        "stop_id": "U3Z1",
        "stop_sequence": 3,
        "arrival_time_seconds": 29_280,
        "departure_time_seconds": 29_280,
        "is_no_stop_waypoint": False,
        "stop_icons": "SbMbXxMcRa",
        "stop": {
            "stop_id": "U3Z1",
            "stop_lat": centre["lat"],
            "stop_lon": centre["lng"],
            "stop_name": "Centrum",
            "zone_id": None,
            "wheelchair_boarding": 0,
        },
    }
    assert [it["this_stop_sequence"] for it in anchors if it["at_stop"]] == [1, 2, 3, 4, 5]
    assert anchors[15] == {
        "index": 15,
        "at_stop": False,
        "bearing": 90,
        "coordinates": [round(place(1500)["lng"], 5), 50.08],
        "distance_from_last_stop": 0.5,
        "last_stop_sequence": 2,
        "next_stop_sequence": 3,
        "shape_dist_traveled": 1.5,
        "this_stop_sequence": None,
        "time_scheduled_seconds": 29_160,
    }
    assert [town.client.exists(f"{family}:{it}") for it in ["9_back", "58_up"]] == [1, 0]


def test_a_delay_computation_is_json_where_redis_has_that(town, start, tmp_path):
    with TcpFakeServer(("127.0.0.1", port := free_port())) as fake:
        threading.Thread(target=fake.serve_forever, args=[0.05], daemon=True).start()
        client = Client("127.0.0.1", port, decode_responses=True)
        city = Prague(start, tmp_path, "--redis", f"redis://127.0.0.1:{port}")
        city.send("dpp-tram", tram(1250))
        for key in [f"{family}:9_out" for family in COMPUTATIONS]:
            eventually(lambda key=key: client.exists(key))
            check(client, key, "ReJSON-RL", 300)
            as_hash = {k: json.loads(v) for k, v in town.client.hgetall(key).items()}
            assert client.json().get(key, "$") == [as_hash]
        city.server.stop()
        fake.shutdown()


def test_regional_buses_are_looked_up_by_unit_and_by_trip_number(town):
    [key] = town.client.keys("vpRegionalBusCisLookup:*")
    numbers = {"cis_line_id": "100350", "cis_trip_number": 1001, "registration_number": 4321}
    assert (key.split(":")[1], value(town.client, key, NIGHT)) == ("350000000000017", numbers)
    assert value(town.client, "vpRegionalBusGtfsLookup:100350_1003") == {
        "gtfs_trip_id": "350_waits",
        "route_name": "350",
        "run_number": 2,
        "agency_name": "Town",
        "is_wheelchair_accessible": None,
    }


def test_a_vehicle_set_has_the_map_and_each_trips_vehicles(town):
    client, name = town.client, town.set
    assert re.fullmatch("vpPublicCache:[0-9a-f]{8}", name)
    check(client, name, "zset", 60)
    assert set(client.zrange(name, 0, -1)) == set(town.city.vehicles())
    here = {"longitude": place(1250)["lng"], "latitude": 50.08}
    assert client.geosearch(name, **here, radius=5) == [TRAM]
    check(client, f"{name}:trip-9_out", "list", 60)
    leader = town.city.updates()["9_out"].vehicle.id
    assert client.lrange(f"{name}:trip-9_out", 0, -1) == [leader, *{TRAM, FOLLOWER} - {leader}]
    assert value(client, f"{name}:vehicle-{TRAM}", 60) == place(1250) | {
        "gtfs_trip_id": "9_out",
        "route_type": 0,
        "gtfs_route_short_name": "9",
        "bearing": 90,
        "delay": 60,
        "state_position": "on_track",
        "vehicle_id": TRAM,
        "detailed_info": {
            "is_wheelchair_accessible": True,
            "origin_route_name": "9",
            "shape_id": None,
            "trip_number": None,
            "run_number": 2,
            "trip_headsign": "Eden",
            "direction_id": 0,
            "shape_dist_traveled": 1.25,
            "last_stop_sequence": 2,
            "origin_timestamp": iso("08:06:00"),
            "registration_number": 9001,
            "operator": "Trams",
        },
    }


def test_a_vehicle_set_has_later_and_cancelled_trips(town):
    client, name = town.client, town.set
    check(client, f"{name}:future-trip-9_back", "list", 60)
    [vehicle] = client.lrange(f"{name}:future-trip-9_back", 0, -1)
    later = value(client, f"{name}:future-vehicle-{vehicle}-9_back", 60)
    assert value(client, f"{name}:future-trip-{vehicle}-9_back", 60) == later
    served = town.city.get(
        f"/v2/public/vehiclepositions/{vehicle};gtfsTripId=9_back", scopes="info"
    )
    assert (later["delay"], later["state_position"]) == (served["delay"], "before_track_delayed")
    cancelled = value(client, f"{name}:canceled-trips-177_1", 60)
    assert (cancelled["gtfs_trip_id"], cancelled["state_position"]) == ("177_1", "canceled")
    for entry in [later, cancelled]:
        present = value(client, f"{name}:vehicle-{TRAM}", 60)
        assert (entry | entry["detailed_info"]).keys() == (
            present | present["detailed_info"]
        ).keys()


def test_stop_times_have_the_feeds_delays_and_live_platforms(town):
    update = town.city.updates()["1301_9301_1"]
    key = f"vpPublicStopTimeCache:{update.vehicle.id}-1301_9301_1"
    first, _, last = value(town.client, key, 65 * 60)
    assert (first["arr_delay"], first["dep_delay"], first["cis_stop_platform_code"]) == (None,) * 3
    assert last == {
        "sequence": 3,
        "arr_delay": update.stop_time_update[-1].arrival.delay,
        "dep_delay": update.stop_time_update[-1].departure.delay,
        "cis_stop_platform_code": "7",
        "platform_code": "1",
        "stop_id": "U3Z301",
        "stop_name": "Centrum",
    }


def test_each_stop_has_its_departures_or_the_empty_marker(town):
    client, stops = town.client, [row.split(",")[0] for row in prague.files()["stops.txt"][1:]]
    for stop in stops:
        check(client, f"gtfsPublicDepartureCache:{stop}", "zset", 7 * 3600)
    [(marker, time)] = client.zrange("gtfsPublicDepartureCache:U5Z1", 0, -1, withscores=True)
    assert (marker, 0 <= time - at("08:06:00") < 120) == ("{}", True)
    members = client.zrange("gtfsPublicDepartureCache:U3Z1", 0, -1, withscores=True)
    rows = {json.loads(row)["trip_id"]: (time, json.loads(row)) for row, time in members}
    assert (rows["9_out"][1]["connections"], "flags" in rows["9_out"][1]) == (None, False)
    assert rows["177_0"][1]["trip_headsign_icons"] == "Ap"
    assert rows["350_waits"] == (
        at("08:10:00"),
        {
            "stop_id": "U3Z1",
            "departure_datetime": iso("08:10:00"),
            "arrival_datetime": iso("08:10:00"),
            "route_short_name": "350",
            "route_type": 3,
            "trip_id": "350_waits",
            "stop_sequence": 1,
            "platform_code": "A",
            "trip_headsign": "Eden",
            "trip_headsign_icons": None,
            "connections": [{"from_trip_id": "9_out", "max_wait_sec": 180}],
            "wheelchair_accessible": 0,
            "direction_id": 0,
            "flags": {"reg": 1},
        },
    )


@pytest.mark.parametrize(
    ("now", "departures", "trips"),
    [("01:05:00", ["T1"], []), ("06:05:00", ["T1", "T2"], ["T1"]), ("11:05:00", ["T2"], [])],
)
def test_the_timetables_caches_cover_their_hours(serve, redis, now, departures, trips):
    serve("--redis", redis.url, now=now)
    filled(redis.client)
    rows = redis.client.zrange("gtfsPublicDepartureCache:B", 0, -1)
    assert [json.loads(row)["trip_id"] for row in rows] == departures
    assert redis.client.keys("gtfsTripStops*") == [f"gtfsTripStopsCache:{it}" for it in trips]


def test_the_stop_set_leads_from_numbers_to_platforms(town):
    client, name = town.client, town.client.get("gtfsStopsCache:activeSetName")
    check(client, "gtfsStopsCache:activeSetName", "string")
    assert re.fullmatch("gtfsStopsCache:[0-9a-f]{8}", name)
    nodes = {str(n): ",".join(f"U{n}Z{post}" for post in prague.POSTS) for n in prague.NODES}
    assert fields(client, f"{name}:aswNodeToGtfsStops") == nodes
    numbers = {str(base + n): str(n) for n in prague.NODES for base in [61_000, 5_400_000]}
    assert fields(client, f"{name}:cisToAswNode") == numbers
    assert json.loads(fields(client, f"{name}:staticData")["3/2"]) == {
        "stop_id": "U3Z2",
        "asw_node_id": 3,
        "stop_name": "Centrum",
        "platform_code": "B",
        "wheelchair_boarding": 0,
        "zone_id": None,
        "computed_cis_stop_id": "3/2",
    }


def test_a_trip_has_its_stops(town):
    stops = [["U3Z1", "Centrum"], ["U4Z1", "Dvůr"]]
    assert value(town.client, "gtfsTripStopsCache:10_follows", 6 * 3600) == {"stops": stops}


def test_the_vehicles_that_are_not_public_are_listed(town):
    listed = json.loads(prague.side_files()["not_public_vehicles.json"])
    assert value(town.client, "config:notPublicVehicles") == listed
