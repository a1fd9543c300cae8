"""What the server learns, keeps and says of its own predictions."""

import contextlib
import csv
import hashlib
import re
import resource
import sqlite3
import sys
from datetime import datetime

import pytest

import morning
import tiny_feed
from agency import Agency, fix
from server import FREE_PORTS, ROOT, SETTINGS, TOKEN, both_databases, eventually, run
from tiny_feed import at

DAY_S = 86_400


def slow_trip(vehicle="V1", days_ago=0, late_s=0):
    """T1, which takes five minutes from B to C where the timetable has two."""
    way = [0, 0, 250, 500, 600, 700, 800, 900, 1000, 1250, 1500, 1750, 2000]
    start = at("07:59:00") - days_ago * DAY_S + late_s
    return [
        fix(east_m, "08:00:00", vehicle, trip_id="T1") | {"timestamp": start + 60 * minute}
        for minute, east_m in enumerate(way)
    ]


def record(path, reports):
    with path.open("w") as file:
        writer = csv.DictWriter(file, reports[0])
        writer.writeheader()
        writer.writerows(reports)
    return path


MONTH = [report for days_ago in range(30, 0, -1) for report in slow_trip(days_ago=days_ago)]


@pytest.fixture
def recording(tmp_path):
    return record(tmp_path / "month.csv", MONTH)


def late_at_e(server):
    """By how much a bus that waits at A is expected to be."""
    server.report(fix(0, "08:00:00", "V9", trip_id="T1"))
    updates = [entity.trip_update for entity in server.feed("trip_updates").entity]
    [out] = [update for update in updates if update.trip.start_time == "08:00:00"]
    return out.stop_time_update[-1].arrival.time - at("08:08:00")


def has_learned(server):
    return 120 < late_at_e(server) < 200


def teach(server):
    """Twenty-five buses have just worked T1, and have since been silent."""
    server.report(*[report for bus in range(25) for report in slow_trip(f"B{bus}", days_ago=1)])


@pytest.fixture
def execute(database, request, tmp_path):
    """Runs SQL on a stopped server's data."""

    def execute(sql):
        if url := SETTINGS.get("TIMEPOINT_DATABASE"):
            with request.getfixturevalue("postgres").session(url) as ask:
                assert ask(f"BEGIN; {sql}; COMMIT; SELECT 1") == "1"
        else:
            path = tmp_path / "timepoint-data/timepoint.db"
            with contextlib.closing(sqlite3.connect(path)) as data:
                data.executescript(sql)

    return execute


def test_a_server_learns_from_a_recording_once_and_keeps_none_of_its_runs(serve, recording):
    server = serve("--learn-from", recording, now="08:00:00")
    assert server.api("GET", "runs/") == []
    assert server.api("GET", "accuracy/")["total"]["predictions"] == 0
    assert has_learned(server)
    server.kill()
    recording.unlink()
    assert has_learned(serve("--learn-from", recording, now="08:00:00"))


def test_a_recording_that_teaches_too_little_is_refused(gtfs, tmp_path):
    short = record(tmp_path / "short.csv", slow_trip())
    refused = run("serve", "--gtfs", gtfs, "--learn-from", short, *FREE_PORTS, cwd=tmp_path)
    assert (refused.returncode, "too few trips" in refused.stderr) == (1, True)


@both_databases
def test_what_is_learned_live_survives_a_new_timetable_and_a_restart(serve, gtfs):
    server = serve(now="08:00:00")
    teach(server)
    scored = server.api("GET", "accuracy/")
    renamed = tiny_feed.files(back="X2")
    tiny_feed.write(gtfs.with_name("next"), renamed).replace(gtfs)
    eventually(lambda: server.api("GET", "trips/")[-1]["trip_id"] == "X2")
    assert has_learned(server)
    assert server.stop() == 0
    server = serve(now="08:00:00")
    assert has_learned(server)
    assert server.api("GET", "accuracy/") == scored


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_what_is_learned_survives_a_failed_commit(serve):
    server, unlimited = serve(now="08:00:00"), resource.RLIM_INFINITY
    teach(server)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, unlimited))
    server.api("POST", "telemetry/", 503, json=[fix(0, "07:59:00")])
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
    eventually(lambda: server.call("POST", "/api/telemetry/", TOKEN, json=[fix(0, "07:59:00")]).ok)
    assert has_learned(server)


def test_what_is_learned_is_copied_to_postgresql(serve, recording, postgres, tmp_path):
    serve("--learn-from", recording, now="08:00:00").stop()
    url = postgres.new_database()
    assert run("copy-data", "--database", url, cwd=tmp_path).returncode == 0
    assert has_learned(serve("--database", url, now="08:00:00"))


@both_databases
@pytest.mark.parametrize("damage", ["version = 0", "checkpoint = substr(checkpoint, 1, 99)"])
def test_a_model_that_cannot_be_read_is_thrown_away(serve, recording, execute, damage):
    serve("--learn-from", recording, now="08:00:00").stop()
    execute(f"UPDATE model SET {damage}")
    server = serve(now="08:00:00")
    assert late_at_e(server) < 30
    assert "start again from the timetable" in server.log()


@both_databases
def test_data_in_the_first_format_opens_whole(agency, serve, execute):
    migrations = ROOT / "crates/store/migrations"
    first = b"".join(path.read_bytes() for path in sorted(migrations.glob("*/0001_facts.sql")))
    assert hashlib.sha256(first).hexdigest().startswith("f42d7bb7500d8cc2"), "it has been released"
    later = "".join(path.read_text() for path in migrations.glob("sqlite/*") if path.name > "0002")

    run_id = agency.under_way()
    paths = ["vehicle/", "operator/", "position/", f"runs/{run_id}/stop-visits/"]
    before = [len(agency.api("GET", path)) for path in paths]
    agency.server.stop()
    drops = [f"DROP TABLE {table}" for table in re.findall(r"CREATE TABLE (\w+)", later)]
    execute("; ".join([*drops, "DELETE FROM _sqlx_migrations WHERE version > 1"]))

    after = Agency(serve(now="08:00:20"))
    assert [len(after.api("GET", path)) for path in paths] == before
    assert after.state(run_id) == "In Progress"
    assert after.server.stop() == 0
    assert "cannot" not in after.server.log()


def test_the_server_scores_itself_for_staff_and_prometheus(serve):
    server = serve(now="08:00:00")
    assert server.api("GET", "accuracy/")["total"]["timepoint"]["mean_error_s"] is None
    teach(server)
    score = server.api("GET", "accuracy/")["latest_day"]
    assert (score["service_date"], score["coverage_pct"]) == ("2024-05-05", 100)
    assert score["timepoint"]["mean_error_s"] < score["timetable"]["mean_error_s"]
    name = "timepoint_prediction_mean_error_seconds"
    shown = eventually(lambda: server.metric(name, method="timetable"))
    assert shown == pytest.approx(score["timetable"]["mean_error_s"], abs=0.1)


def test_congestion_is_in_the_feed_and_in_redis(serve, recording, redis):
    server = serve("--learn-from", recording, "--redis", redis.url, now="08:25:00")

    def level(vehicle):
        server.report(fix(750, "08:25:00", vehicle, trip_id="T1"))
        [entity] = eventually(
            lambda: [it for it in server.feed("vehicle_positions").entity if it.id == vehicle]
        )
        return entity.vehicle.HasField("congestion_level") and entity.vehicle.congestion_level

    assert not level("before")
    for bus in range(3):
        reports = slow_trip(f"B{bus}", late_s=bus)
        for minute, report in enumerate(reports):
            report["timestamp"] += 160 * min(max(minute - 3, 0), 5)
        server.report(*reports[:9])
    assert level("after") == 4  # SEVERE_CONGESTION
    key = f"run:{server.api('GET', 'runs/?vehicle_id=after')[0]['run_id']}:congestion_level"
    assert eventually(lambda: redis.client.hgetall(key)) == {
        "congestion_level": "SEVERE_CONGESTION"
    }
    assert redis.client.ttl(key) == -1


def replay(gtfs, recording):
    out = recording.with_suffix("")
    done = run("replay", "--gtfs", gtfs, "--out", out, recording)
    assert done.returncode == 0, done.stderr
    return done.stdout, (out / "predictions.csv").read_text().splitlines()


def test_a_replay_ends_with_its_score(gtfs, recording):
    printed, _ = replay(gtfs, recording)
    errors = dict(re.findall(r"^([a-z ]+?) +([\d.]+) s", printed, re.MULTILINE))
    assert sorted(errors, key=lambda it: float(errors[it])) == [
        "timepoint",
        "carried delay",
        "timetable",
    ]
    assert printed.endswith("coverage: 100.0%\n")


@pytest.mark.parametrize("hint", [{}, {"route_id": "R1"}])
def test_trackers_that_name_no_trip_teach_the_model_and_are_told_by_it(gtfs, tmp_path, hint):
    # Each day, D to E takes five minutes.
    way = [0, 0, *range(250, 1500, 250), *range(1500, 2001, 100)]
    reports = [
        fix(east_m, "08:00:00", **hint) | {"timestamp": at("07:59:00") + DAY_S * day + 60 * minute}
        for day in range(-120, 1)
        for minute, east_m in enumerate(way)
    ]
    _, rows = replay(gtfs, record(tmp_path / "months.csv", reports))
    [at_d] = [row for row in rows if re.match(f"{at('08:06:00')},V1,T1,.*,E,", row)]
    assert at("08:10:00") < int(at_d.split(",")[7]) <= at("08:11:00")


@pytest.mark.parametrize("edit", ["a holiday trip is added", "its own trip is removed"])
def test_a_new_timetable_leaves_an_unchanged_trips_times_alone(serve, recording, gtfs, edit):
    def leaves():
        [row] = [it for it in server.board("D") if it["trip"]["id"] == "T1"]
        return datetime.fromisoformat(row["departure_timestamp"]["predicted"]).timestamp()

    server, files = serve("--learn-from", recording, now="08:01:00"), tiny_feed.files()
    server.report(*[fix(125 * it, f"08:0{it // 2}:{it % 2 * 3}0", trip_id="T1") for it in range(3)])
    before = leaves()
    if "holiday" in edit:
        files["calendar.txt"].append("holiday,1,1,1,1,1,1,1,20241225,20241225")
        files["trips.txt"].append("X,R1,holiday,0,out,,East")
        calls = [(f"17:{4 * number:02}:00", stop, number) for number, stop in enumerate("ABCDE")]
        files["stop_times.txt"] += [f"X,{time},{time},{stop},{it}" for time, stop, it in calls]
    else:
        del files["trips.txt"][1], files["stop_times.txt"][1:6]
    tiny_feed.write(gtfs, files)
    server.api("POST", "timetable/reload/")
    assert leaves() == pytest.approx(before, abs=20)


def test_a_restart_does_not_count_the_calls_behind_as_unpredicted(serve, gtfs):
    morning.write(gtfs)
    server, fixes = serve(now="08:08:00"), morning.fixes(0)
    server.report(*fixes[:11])
    server.stop()
    server = serve(now="08:08:10")
    server.report(*fixes[11:])
    assert server.api("GET", "accuracy/")["latest_day"]["coverage_pct"] == 100
