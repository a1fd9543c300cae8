"""How Golemio's caches in Redis are replaced, healed, rebuilt and cleared up."""

import contextlib
import json
import re

from pika.exceptions import UnroutableError

import tiny_feed
from agency import fix
from prague import Prague
from rabbit import Rabbit
from server import eventually, run
from test_alerts import daily, infotext
from test_golemio_redis import COMPUTATIONS, FEEDS, check, fields, filled, iso, listen, value

QUEUE = "vehicle-positions.ropidgtfs.ensureCache"


def ensure_cache(redis, *arguments):
    return run("ensure-cache", "--redis", redis.url, *arguments)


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
        fixes = [
            fix(east_m, clock, f"V{n}", trip_id=f"T{n}", latitude=latitudes[n % len(latitudes)])
            for n in trips
        ]
        for first in range(0, len(fixes), 1000):
            assert not server.report(*fixes[first : first + 1000])["rejected"]

    # Parallel streets, a kilometre apart, with ten trips on each.
    client, files, trips = redis.client, tiny_feed.files(), range(10_000)
    latitudes = [street / 100 for street in range(1000)]
    files["stops.txt"][1:] = [
        f"{end}{street},{end}{street},{latitude},{tiny_feed.place(east_m)['longitude']}"
        for street, latitude in enumerate(latitudes)
        for end, east_m in [("A", 0), ("B", 500)]
    ]
    files["trips.txt"][1:] = [f"T{n},R1,daily,0,,,East" for n in trips]
    files["stop_times.txt"][1:] = [
        row
        for n in trips
        for row in tiny_feed.calls(f"T{n}", [f"{end}{n % len(latitudes)}" for end in "AB"], 0)
    ]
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
