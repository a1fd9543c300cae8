"""Databús's keys in a real Redis."""

import json
import signal
from datetime import datetime

import pytest

from agency import CONFIRM, Agency, fix
from server import FREE_PORTS, eventually, run
from tiny_feed import at, place

TRIP = {
    "trip_id": "T1",
    "route_id": "R1",
    "direction_id": "0",
    "schedule_relationship": "SCHEDULED",
    "start_time": "08:00:00",
    "start_date": "20240506",
}


@pytest.fixture
def agency(serve, redis):
    return Agency(serve("--redis", redis.url, "--no-golemio-caches", now="08:00:00")).register()


def under_way(agency, redis):
    run = agency.under_way()
    eventually(lambda: redis.client.smembers("runs:in_progress") == {run})
    return run


def test_a_new_run_has_its_hashes_and_claims(agency, redis):
    run = agency.create()
    own = {"run_id": run, "shape_id": "out", "vehicle": "V1", "operator": "ana"}
    eventually(redis.contents)
    assert redis.contents() == {
        f"run:{run}": TRIP | own | {"run_lifecycle_state": "Initialized"},
        f"run:{run}:trip": TRIP,
        "vehicle:V1:metadata": {"id": "V1", "label": "V1", "license_plate": "SJB-V1"},
        "vehicle:V1:current_run": run,
        "operator:ana:current_run": run,
        "trip:T1:current_run": run,
    }
    agency.update(run, CONFIRM)
    agency.server.report(fix(0, "08:00:00"))
    eventually(lambda: redis.client.smembers("runs:tracking") == {run})
    assert redis.client.hget(f"run:{run}", "run_lifecycle_state") == "Tracking"
    assert not redis.client.exists("runs:in_progress")


def test_telemetry_keys_hold_the_contracts_fields_and_only_the_prediction_expires(agency, redis):
    run = under_way(agency, redis)
    more = {"speed": 8, "bearing": 90, "odometer": 12.5, "occupancy_percentage": 90}
    agency.server.report(fix(800, "08:00:06", **more))
    eventually(lambda: redis.client.exists("vehicle:V1:occupancy"))
    keys = redis.contents()
    assert keys["vehicle:V1:position"] == {
        "latitude": "9.93",
        "longitude": str(place(800)["longitude"]),
        "bearing": "90.0",
        "speed": "8.0",
        "odometer": "12.5",
        "timestamp": str(agency.server.feed("vehicle_positions").entity[0].vehicle.timestamp),
    }
    assert keys["vehicle:V1:occupancy"] == {
        "occupancy_status": "FULL",
        "occupancy_percentage": "90",
    }
    assert keys[f"run:{run}:vehicle_stop_status"] == {
        "current_status": "IN_TRANSIT_TO",
        "current_stop_sequence": "3",
        "stop_id": "C",
    }
    heard = datetime.fromisoformat(keys[f"runs:last_seen:{run}"])
    assert (heard.utcoffset().seconds, 0 <= heard.timestamp() - at("08:00:00") < 60) == (0, True)

    [update] = [it.trip_update for it in agency.server.feed("trip_updates").entity if "T1" in it.id]
    assert json.loads(keys[f"run:{run}:stop_time_updates"]) == [
        {
            "stop_sequence": it.stop_sequence,
            "stop_id": it.stop_id,
            "arrival_time": it.arrival.time,
            "departure_time": it.departure.time,
            "uncertainty": it.arrival.uncertainty,
        }
        for it in update.stop_time_update[-3:]
    ]
    lives = {key: redis.client.ttl(key) for key in keys}
    assert 0 < lives.pop(f"run:{run}:stop_time_updates") <= 60
    assert (set(lives.values()), len(lives)) == ({-1}, 12)


def test_a_record_is_replaced_whole_and_a_run_leaves_nothing_behind(agency, redis):
    run = under_way(agency, redis)
    agency.server.report(fix(800, "08:00:06", speed=8, occupancy_percentage=90))
    eventually(lambda: redis.client.hget("vehicle:V1:position", "speed"))
    agency.server.report(fix(850, "08:00:12", occupancy_count=3))
    wanted = {"occupancy_status": "NO_DATA_AVAILABLE", "occupancy_count": "3"}
    eventually(lambda: redis.client.hgetall("vehicle:V1:occupancy") == wanted)
    assert set(redis.client.hkeys("vehicle:V1:position")) == {"latitude", "longitude", "timestamp"}

    agency.update(run, "run_interrupted")
    following = agency.create(trip="T2")
    eventually(lambda: redis.client.get("vehicle:V1:current_run") == following)
    assert redis.client.get("operator:ana:current_run") == following
    assert not [key for key in redis.contents() if run in key or "occupancy" in key or "T1" in key]
    agency.update(following, "cancel_run")
    eventually(lambda: not redis.contents())


def test_a_silent_run_keeps_its_position_and_loses_its_prediction(agency, redis):
    run = under_way(agency, redis)
    agency.update(run, "run_tracking_lost", last_seen_at="2024-05-06T07:00:00-06:00")
    eventually(lambda: not redis.client.exists("runs:in_progress"))
    keys = redis.contents()
    assert (keys["runs:tracking"], keys["vehicle:V1:position"]["latitude"]) == ({run}, "9.93")
    assert f"run:{run}:stop_time_updates" not in keys


def test_a_redis_that_is_flushed_paused_or_dead_holds_nothing_back_and_is_healed(agency, redis):
    run = under_way(agency, redis)
    before = redis.contents()
    redis.client.flushall()
    eventually(lambda: redis.contents() == before, seconds=10)

    redis.process.send_signal(signal.SIGSTOP)
    agency.server.report(fix(800, "08:00:06", speed=7))
    assert agency.server.board("C")[0]["delay"]["is_available"]
    redis.stop()
    eventually(lambda: agency.server.metric("timepoint_redis_failing"))
    redis.start()
    eventually(lambda: redis.client.hget("vehicle:V1:position", "speed") == "7.0", seconds=10)
    assert (set(redis.contents()), redis.client.smembers("runs:tracking")) == (set(before), {run})


def test_a_restart_clears_up_its_own_keys_and_no_others(serve, redis):
    others = {"vehicle:V1:current_run": "theirs", "bus:run:theirs": "too"}
    redis.client.mset(others | {"bus:files:gtfsStatic:obehy.csv": "theirs"})
    options = ["--redis", redis.url, "--redis-prefix", "bus:", "--no-golemio-caches"]
    agency = Agency(serve(*options, now="08:00:00")).register()
    run = agency.create()
    eventually(lambda: redis.client.get("bus:vehicle:V1:current_run") == run)
    agency.server.kill()
    serve(*options, now="09:00:00")
    eventually(lambda: redis.contents() == others)
    assert redis.client.exists("bus:files:gtfsStatic:obehy.csv")


def test_a_bad_url_is_refused_without_being_shown(gtfs, tmp_path):
    for option in ["--redis", "--database", "--broker"]:
        refused = run("serve", "--gtfs", gtfs, option, "x://:secret@y", *FREE_PORTS, cwd=tmp_path)
        assert f"{option} must be a URL" in refused.stderr
        assert "secret" not in refused.stderr


def test_ten_thousand_finished_runs_leave_no_key_without_an_expiry(agency, redis):
    def lasting():
        keys = redis.client.keys()
        lives = redis.client.pipeline(transaction=False)
        lives = zip(keys, [lives.ttl(key) for key in keys] and lives.execute(), strict=True)
        return {key for key, life in lives if life == -1}

    eventually(lambda: redis.client.exists("timepoint:leader"))
    before, fleet = lasting(), [f"bus{number}" for number in range(10_000)]
    for step in range(3):
        clock, more = f"08:00:{step}0", {"trip_id": "T1", "occupancy_count": 1}
        agency.server.report(*[fix(1700 + 100 * step, clock, it, **more) for it in fleet])
    eventually(lambda: redis.client.scard("runs:in_progress") == len(fleet))
    agency.server.report(*[fix(2000, "08:00:30", it, speed=0, trip_ended=True) for it in fleet])
    eventually(lambda: not redis.client.exists("runs:tracking"))
    assert agency.server.metric("timepoint_run_transitions_total", state="Completed") == len(fleet)
    assert lasting() - before <= {f"timepoint:{it}" for it in ["vehicles", "trips", "resources"]}
    assert redis.client.scard("timepoint:keys") < 10
