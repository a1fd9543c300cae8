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
from pika.exceptions import UnroutableError
from redis import Redis as Client

import prague
import tiny_feed
from agency import fix
from prague import Prague, at, place, train, tram, utc
from rabbit import Rabbit, free_port
from server import TOKEN, Server, eventually, run
from services import Redis
from test_alerts import daily, infotext
from test_prague_inputs import telmax

TRAM, FOLLOWER = "service-0-9001", "service-0-9002"
FEEDS = ["trip_updates", "vehicle_positions", "pid_feed", "alerts", "pid_display_alerts"]
COMPUTATIONS = ["gtfsDelayComputation", "gtfsTripDelayComputation"]
QUEUE = "vehicle-positions.ropidgtfs.ensureCache"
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


def ensure_cache(redis, *arguments):
    return run("ensure-cache", "--redis", redis.url, *arguments)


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
        assert list(feed.entity) == town.city.feed(name)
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


def test_each_change_of_infotexts_is_a_new_set_and_the_old_one_expires(start, redis, tmp_path):
    client, announced = redis.client, listen(redis.client, "jisCache")
    city = Prague(start, tmp_path, "--redis", redis.url)
    assert announced() == client.get("jisCache:activeSetName")
    texts = [infotext(repeat=daily("07:00:00", "09:00:00")), infotext("t2", ["U3Z1", "U4S1"])]
    city.post("/v1/jis/infotexts", json=texts)
    name = announced()
    check(client, "jisCache:activeSetName", "string")
    assert name == client.get("jisCache:activeSetName")
    by_stop = {k: set(v.split(",")) for k, v in fields(client, f"{name}:stops-infotexts").items()}
    assert by_stop == {"U3Z1": {"t1", "t2"}, "U4Z301": {"t2"}, "U4Z302": {"t2"}}
    text = json.loads(fields(client, f"{name}:infotexts")["t1"])
    for time in ["active_period_start", "created_timestamp", "updated_timestamp"]:
        assert re.fullmatch(r"2026-\d\d-\d\dT[\d:]{8}\.000Z", text.pop(time))
    assert text == {
        "id": "t1",
        "severity_level": "INFO",
        "display_type": "INLINE",
        "active_period_end": iso("12:00:00"),
        "repeat_enabled": True,
        "repeat_time_start": "07:00:00",
        "repeat_time_end": "09:00:00",
        "description_text": {"cs": "t1", "en": None},
        "stops": [{"stop_id": "U3Z1"}],
    }
    city.post("/v1/jis/infotexts", json=texts[:1])
    assert announced() != name
    for part in ["infotexts", "stops-infotexts"]:
        check(client, f"{name}:{part}", "hash", 60)


def test_a_new_timetable_replaces_our_keys_under_the_prefix_and_no_others(serve, redis, gtfs):
    others = {
        "bus:gtfsRunSchedule:R1_9": "theirs",
        "bus:gtfsStopsCache:theirs:staticData": "too",
        "gtfsBlockSchedule:duty": "and this",
    }
    client, announced = redis.client, listen(redis.client, "bus:gtfsStopsCache")
    client.mset(others | {"bus:gtfsStopsCache:activeSetName": "bus:gtfsStopsCache:theirs"})
    server = serve("--redis", redis.url, "--redis-prefix", "bus:")
    server.report(fix(750, "08:04:00", trip_id="T1"))
    old, doomed = announced(), ["vpPublicStopTimeCache:V1-T1", "gtfsBlockSchedule:duty"]
    doomed = [f"bus:{key}" for key in [*doomed, "files:gtfsStatic:shapes.txt"]]
    eventually(lambda: client.exists(*doomed) == 3)
    # Golemio looks for a stop under the first number in its id, and these have none.
    assert client.hget(f"{old}:aswNodeToGtfsStops", "") == "A,B,C,D,E"
    nobody = {"registrationNumbers": []}
    empty = {"tram": nobody, "road": nobody, "routeIds": []}
    assert value(client, "bus:config:notPublicVehicles") == empty

    files = tiny_feed.files(out="N1")
    files["trips.txt"] = [row.replace("duty", "R1/4") for row in files["trips.txt"]]
    files["trips.txt"][0] = files["trips.txt"][0].replace("shape_id", "other")
    del files["shapes.txt"]
    tiny_feed.write(gtfs, files)
    assert announced() == client.get("bus:gtfsStopsCache:activeSetName") != old
    eventually(lambda: not client.exists(*doomed))
    check(client, f"{old}:staticData", "hash", 60)
    assert client.exists("bus:vpPublicStopTimeCache:V1-N1")
    trips = json.loads(client.get("bus:gtfsRunSchedule:R1_4"))["schedule"]
    assert [it["trip_id"] for it in trips] == ["N1", "T2"]
    assert {key: (client.get(key), client.ttl(key)) for key in others} == {
        key: (text, -1) for key, text in others.items()
    }
    assert [key for key in client.keys("*") if not key.startswith("bus:")] == [
        "gtfsBlockSchedule:duty"
    ]


def test_a_flushed_or_restarted_redis_is_healed_with_the_same_set_names(serve, redis):
    def keys():
        found = [key for key in redis.client.keys("*") if "timepoint:" not in key]
        return {re.sub(r"^vpPublicCache:\w+", "vpPublicCache", key) for key in found}

    serve("--redis", redis.url).report(fix(750, "08:04:00", trip_id="T1"))
    filled(redis.client)
    # By the second announcement of the vehicle, every lane has written it.
    eventually(lambda: len(redis.client.keys("vpPublicCache:*:vehicle-V1")) > 1)
    before = keys()
    redis.client.flushall()
    eventually(lambda: keys() == before, seconds=10)
    redis.stop()
    redis.start()
    eventually(lambda: keys() == before, seconds=10)


def test_ensure_cache_rebuilds_the_slow_caches_before_it_returns(serve, redis):
    client, actives = redis.client, [f"{it}:activeSetName" for it in ["gtfsStopsCache", "jisCache"]]
    refused = ensure_cache(redis)
    assert (refused.returncode, "no server keeps" in refused.stderr) == (1, True)
    serve("--redis", redis.url).report(fix(750, "08:04:00", trip_id="T1"))
    lost = ["gtfsPublicDepartureCache:B", "gtfsTripStopsCache:T1", "gtfsTripDelayComputation:T1"]
    eventually(lambda: client.exists(*lost) == 3)
    sets = client.mget(actives)
    client.delete(*lost)
    assert ensure_cache(redis).returncode == 0
    assert client.exists(*lost) == 3
    assert not set(sets) & set(client.mget(actives))
    assert ensure_cache(redis, "--redis-prefix", "other:").returncode == 1


def is_routed(channel, queue):
    with contextlib.suppress(UnroutableError):
        channel.basic_publish("", queue, b"{}", mandatory=True)
        return True


def test_a_message_on_the_queue_rebuilds_them_too(serve, redis, tmp_path):
    with contextlib.closing(Rabbit(tmp_path)) as rabbit:
        rabbit.start()
        with rabbit.connect() as connection:
            channel = connection.channel()
            channel.confirm_delivery()
            # As Golemio leaves it, with arguments of its own.
            channel.queue_declare(QUEUE, durable=True, arguments={"x-message-ttl": 300_000})
            for prefix in ["", "bus:"]:
                server = serve("--redis", redis.url, "--amqp", rabbit.url, "--redis-prefix", prefix)
                filled(redis.client, prefix)
                redis.client.delete(key := f"{prefix}gtfsPublicDepartureCache:B")
                # A message is dropped until the server has made the queue.
                eventually(lambda prefix=prefix: is_routed(channel, prefix + QUEUE))
                eventually(lambda key=key: redis.client.exists(key))
                server.stop()


def test_ten_thousand_finished_runs_leave_no_key_without_an_expiry(start, redis, tmp_path):
    def lasting():
        script = "local n = {} for _, k in ipairs(redis.call('keys', '*')) do "
        script += "if redis.call('ttl', k) == -1 then n[#n + 1] = k end end return n"
        keys = {key for key in client.eval(script, 0) if not re.match("timepoint:(?!golemio)", key)}
        return {key: client.scard(key) if key.endswith(":keys") else None for key in keys}

    def report(east_m, clock):
        fixes = [fix(east_m, clock, f"V{trip}", trip_id=trip) for trip in trips]
        for first in range(0, len(fixes), 1000):
            assert not server.report(*fixes[first : first + 1000])["rejected"]

    client, files, trips = redis.client, tiny_feed.files(), [f"T{n}" for n in range(10_000)]
    files["trips.txt"][1:] = [f"{trip},R1,daily,0,,,East" for trip in trips]
    files["stop_times.txt"][1:] = [row for it in trips for row in tiny_feed.calls(it, "AB", 0)]
    gtfs = tiny_feed.write(tmp_path / "many.zip", files)
    server = start("serve", "--gtfs", gtfs, "--now", tiny_feed.at("08:02:00"), "--redis", redis.url)
    filled(client)
    eventually(lambda: client.hlen("files:gtfsRt") == len(FEEDS))
    before = lasting()
    report(200, "08:01:00")
    report(350, "08:01:30")
    for family in ["vpPublicStopTimeCache", *COMPUTATIONS]:
        eventually(lambda family=family: len(client.keys(f"{family}:*")) == len(trips))
    report(500, "08:02:00")
    report(500, "08:02:30")
    assert not server.get("/v2/public/vehiclepositions").json()["features"]
    eventually(lambda: lasting() == before)
