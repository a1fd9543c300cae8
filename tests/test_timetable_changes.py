"""A new timetable, with no restart and no gap."""

import threading
from concurrent.futures import ThreadPoolExecutor

import tiny_feed
from agency import Agency, fix
from server import FREE_PORTS, both_databases, eventually, run
from tiny_feed import at

pytestmark = both_databases


def publish(path, **changes):
    tiny_feed.write(path.with_name("next"), tiny_feed.files(**changes)).replace(path)


def trips(server):
    return [it["trip_id"] for it in server.api("GET", "trips/")]


def test_a_run_carries_on_under_its_new_id_and_a_corrupt_zip_changes_nothing(agency, gtfs):
    server, run, done = agency.server, agency.under_way(), threading.Event()

    def read():
        while not done.is_set():
            assert server.board("C")[0]["delay"]["seconds"] == -180
            assert server.report(fix(2000, "08:00:00", "V2"))["accepted"] == 1

    with ThreadPoolExecutor() as pool:
        reader = pool.submit(read)
        try:
            publish(gtfs, out="X1", back="X2")
            eventually(lambda: trips(server) == ["X1", "X2"])
            good = gtfs.read_bytes()
            gtfs.write_bytes(good[:200])
            assert "zip" in eventually(lambda: server.api("GET", "timetable/")["error"])
        finally:
            done.set()
        reader.result()

    assert server.get("/feed/schedule/feed.zip").content == good
    assert server.metric("timepoint_timetable_failing") == 1
    assert "zip" in server.api("POST", "timetable/reload/", 422)["detail"]
    server.report(fix(1100, "08:00:50"))
    assert (agency.state(run), agency.api("GET", f"runs/{run}/")["trip_id"]) == (
        "In Progress",
        "X1",
    )
    assert len(agency.events(run)) == 5
    assert [it["stop_id"] for it in agency.api("GET", f"runs/{run}/stop-visits/")] == list("ABC")
    assert server.feed("vehicle_positions").entity[0].vehicle.trip.trip_id == "X1"


def test_a_hinted_run_carries_on_when_the_timetable_changed_while_the_server_was_down(serve, gtfs):
    before = serve(now="08:03:00")
    before.report(fix(625, "08:02:30", trip_id="T1"), fix(750, "08:03:00", trip_id="T1"))
    before.kill()
    publish(gtfs, out="X1", back="X2")
    after = serve(now="08:03:30")
    after.report(fix(875, "08:03:30", trip_id="T1"))
    [run] = after.api("GET", "runs/")
    assert (run["trip_id"], run["run_lifecycle_state"]) == ("X1", "In Progress")


def test_a_run_with_no_counterpart_is_pinned_to_its_end_across_a_restart(agency, gtfs, serve):
    run, files = agency.under_way(), tiny_feed.files()
    del files["trips.txt"][1], files["stop_times.txt"][1:6]
    tiny_feed.write(gtfs, files)
    agency.api("POST", "timetable/reload/")
    assert trips(agency.server) == ["T2"]
    agency.server.kill()

    after = Agency(serve(now="08:00:20"))
    assert after.server.board("C")[0]["trip"]["id"] == "T1"
    # The feeds name only what the published timetable has.
    [entity] = after.server.feed("vehicle_positions").entity
    assert (entity.vehicle.trip.route_id, entity.vehicle.trip.trip_id) == ("R1", "")
    assert not after.server.feed("trip_updates").entity
    after.server.report(fix(1400, "08:00:45"), fix(2000, "08:01:15"))
    assert after.state(run) == "Completed"


def test_a_feed_published_ahead_waits_for_its_first_day(serve, gtfs):
    evening = serve(now="20:00:00")
    publish(gtfs, out="X1", back="X2", dates="20240507,20241231")
    assert evening.api("POST", "timetable/reload/")["waiting"][0]["first_day"] == "2024-05-07"
    assert trips(evening) == ["T1", "T2"]
    evening.stop()
    midnight = serve(now="23:59:56")
    assert trips(midnight) == ["T1", "T2"]
    eventually(lambda: trips(midnight) == ["X1", "X2"])


def test_a_feed_that_has_run_out_does_not_replace_one_that_has_not(serve, gtfs):
    server = serve()
    publish(gtfs, out="X1", dates="20230101,20231231")
    assert "no trips today" in server.api("POST", "timetable/reload/", 422)["detail"]
    assert trips(server) == ["T1", "T2"]
    server.stop()
    assert trips(serve()) == ["T1", "T2"]


def test_last_nights_trip_can_be_run_after_midnight_and_a_restart(serve, start, gtfs):
    def at_night(**changes):
        files = tiny_feed.files(**changes)
        rows = [
            row.replace("08:0", "24:3").replace("08:1", "24:4") for row in files["stop_times.txt"]
        ]
        tiny_feed.write(gtfs, files | {"stop_times.txt": rows})

    at_night(dates="20240101,20240506")
    agency = Agency(serve(now="23:59:57")).register()
    at_night(dates="20240507,20241231", out="X1")
    agency.api("POST", "timetable/reload/")
    eventually(lambda: "X1" in trips(agency.server))
    run = agency.create()
    assert agency.api("GET", f"runs/{run}/")["start_date"] == "20240506"
    agency.server.kill()
    after = start("serve", "--gtfs", gtfs, "--now", at("23:59:59") + 10)
    assert [it["trip"]["id"] for it in after.board("B")] == ["T1", "T2"]


def test_a_trip_that_is_over_stays_over_under_a_new_timetable(agency, gtfs):
    agency.server.report(
        *[
            fix(125 * step, f"07:5{6 + step // 2}:{step % 2 * 3}0", trip_id="T1")
            for step in range(7)
        ]
    )
    [run] = agency.api("GET", "runs/")
    agency.update(run["run_id"], "run_interrupted")
    files = tiny_feed.files()
    files["stop_times.txt"][1:6] = tiny_feed.calls("T1", "ABCDE", 1)
    tiny_feed.write(gtfs, files)
    agency.api("POST", "timetable/reload/")
    agency.server.report(fix(950, "08:00:00", trip_id="T1"))
    assert [it["run_lifecycle_state"] for it in agency.api("GET", "runs/")] == ["Interrupted"]


def test_a_run_keeps_its_visit_to_a_stop_that_is_taken_away(agency, gtfs):
    run, files = agency.under_way(), tiny_feed.files()
    del files["stop_times.txt"][2]
    tiny_feed.write(gtfs, files)
    agency.api("POST", "timetable/reload/")
    agency.server.report(fix(1100, "08:00:45"))
    assert [it["stop_id"] for it in agency.api("GET", f"runs/{run}/stop-visits/")] == list("ABC")


def test_a_url_is_asked_conditionally_and_a_start_works_with_it_down(start, site, tmp_path):
    path, url = site.folder / "gtfs.zip", f"{site.url}/gtfs.zip?key=secret"
    publish(path)
    arguments = ["serve", "--gtfs", url, "--check-every", 1, "--now", at("08:00:00")]
    server = start(*arguments)
    eventually(lambda: site.statuses[:3] == [200, 304, 304])
    publish(path, out="X1")
    eventually(lambda: trips(server) == ["X1", "T2"])
    server.stop()

    path.unlink()
    assert "404" in run("serve", "--gtfs", f"{site.url}/typo.zip", *FREE_PORTS, cwd=tmp_path).stderr
    server = start(*arguments)
    assert trips(server) == ["X1", "T2"]
    assert "404" in server.log()
    assert "secret" not in server.log() + str(server.api("GET", "timetable/"))
