"""Trackers that send only an id, a time and a position, through the real server."""

import tiny_feed
from agency import fix
from validator import validate


def drive(server, first_step, last_step):
    """Sends fixes in step with T1, which leaves at 08:00: 125 m in every 30 s."""
    steps = range(first_step, last_step + 1)
    server.report(*(fix(125 * n, f"08:{n // 2:02}:{n % 2 * 30:02}") for n in steps))


def test_bare_trackers_give_valid_feeds_and_dispatchers_are_told_why(serve, gtfs):
    server = serve(now="08:04:00")
    drive(server, 0, 8)
    server.report(fix(9000, "08:04:00", "V2"), fix(2000, "08:04:00", "V3", route_id="R1"))

    trips = {it.id: it.vehicle.trip for it in server.feed("vehicle_positions").entity}
    named = {vehicle: (trip.route_id, trip.trip_id) for vehicle, trip in trips.items()}
    assert named == {"V1": ("R1", "T1"), "V3": ("R1", "")}
    assert server.board("D")[0]["delay"]["is_available"]
    names = ["trip_updates", "vehicle_positions"]
    edition = [server.get(f"/feed/realtime/{name}.pb").content for name in names]
    assert validate(gtfs, [edition]) == {}

    rows = server.api("GET", "fleet/")
    assert [(row["vehicle_id"], row["trip_id"], row["reason_code"]) for row in rows] == [
        ("V1", "T1", "matched_by_movement"),
        ("V2", None, "out_of_service"),
        ("V3", None, "trip_unclear"),
    ]
    assert rows[0]["reason"] == "Its path and timing fit this trip best."


def test_a_guessed_run_outlasts_a_restart_and_a_new_timetable(serve, gtfs):
    before = serve(now="08:04:00")
    drive(before, 0, 8)
    [guessed] = before.api("GET", "runs/")
    before.kill()
    tiny_feed.write(gtfs, tiny_feed.files(out="X1", back="X2"))
    after = serve(now="08:08:00")
    drive(after, 9, 16)
    runs = after.api("GET", "runs/")
    assert [(run["trip_id"], run["run_lifecycle_state"]) for run in runs] == [
        ("X2", "Tracking"),
        ("X1", "Completed"),
    ]
    assert runs[1]["run_id"] == guessed["run_id"]
