"""Reports on how the service ran, and a route's diagram."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import morning
import tiny_feed
from morning import FORMULA, drive, fixes
from server import both_databases, eventually, run
from tiny_feed import DAY, at

NAMES = ["punctuality", "headways", "running-times", "service-delivered"]
ACCURACY = "prediction-accuracy"


@pytest.fixture
def gtfs(tmp_path):
    return morning.write(tmp_path / "gtfs.zip")


def table(server, name, **query):
    """Each row's figures, by its key."""
    rows = server.api("GET", f"reports/{name}/", params=query)
    return {row.pop("key"): {k: v for k, v in row.items() if k != "name"} for row in rows}


def column(server, name, figure, **query):
    return {key: row[figure] for key, row in table(server, name, **query).items()}


def everything(server):
    return {name: table(server, name, by="stop", to=DAY) for name in [*NAMES, ACCURACY]}


def cancel(server, trip):
    return server.api(
        "POST", "service-changes/", 201, json={"kind": "cancel_trip", "trip_id": trip}
    )


@pytest.fixture
def server(serve):
    """T0 is on time, T1 so late that T2 catches it up, T3 cancelled, T4 on time and T5 not seen."""
    server = serve(now="09:30:00")
    drive(server, fixes(0), fixes(1, late=480), fixes(2, late=-90), fixes(4))
    cancel(server, "T3")
    return server


@both_databases
def test_each_figure_of_a_morning_that_can_be_worked_out_on_paper(server):
    punctual = {"early_pct": 25, "on_time_pct": 50, "late_pct": 25, "mean_delay_secs": 97.5}
    assert table(server, "punctuality") == {"R1": {"arrivals": 20} | punctual}
    assert table(server, "punctuality", by="hour") == {8: {"arrivals": 20} | punctual}
    assert table(server, "punctuality", by="date", stop_id="B") == {DAY: {"arrivals": 4} | punctual}
    assert table(server, "punctuality", direction_id=1) == {}

    gaps = [1080, 30, 1290]
    wait = sum(gap**2 for gap in gaps) / (2 * sum(gaps))
    assert table(server, "headways", by="stop") == dict.fromkeys(
        "ABCD",
        {"headways": 3, "scheduled_secs": 600, "actual_secs": 800, "bunched_pct": 33.3}
        | {"gapped_pct": 33.3, "excess_wait_secs": round(wait - 300, 1)},
    )

    delivered = {"scheduled": 6, "delivered": 4, "cancelled": 1, "delivered_pct": 66.7}
    assert table(server, "service-delivered") == {"R1": delivered}
    assert table(server, "service-delivered", by="stop") == dict.fromkeys("ABCDE", delivered)

    drive(server, fixes(5, step_secs=45))
    assert table(server, "running-times", route_id="R1") == {
        "R1": {
            "samples": 5,
            "scheduled_secs": 480,
            "median_secs": 480,
            "p85_secs": pytest.approx(720, abs=15),
        }
    }
    assert column(server, "running-times", "median_secs", by="stop") == dict.fromkeys("BCDE", 120)
    assert column(server, "running-times", "p85_secs", by="stop", stop_id="D") == {"D": 180}


def test_on_time_is_from_one_minute_early_to_five_late(serve):
    server = serve(now="09:30:00")
    drive(server, *[fixes(number, late) for number, late in enumerate([-61, -60, 300, 301])])
    row = table(server, "punctuality")["R1"]
    assert (row["early_pct"], row["on_time_pct"], row["late_pct"]) == (25, 50, 25)


def test_two_vehicles_on_a_trip_count_once_and_an_unseen_trip_makes_no_gap(serve):
    server = serve(now="09:30:00")
    drive(server, fixes(0), fixes(0, vehicle="coupled"), fixes(2), fixes(3))
    assert column(server, "punctuality", "arrivals") == {"R1": 15}
    assert column(server, "service-delivered", "delivered") == {"R1": 3}
    row = table(server, "headways", stop_id="B")["R1"]
    assert (row["headways"], row["actual_secs"], row["excess_wait_secs"]) == (1, 600, 0)


def test_a_trip_that_keeps_a_headway_is_delivered_but_never_late(serve, gtfs):
    often = ["trip_id,start_time,end_time,headway_secs", "T0,08:00:00,08:30:00,600"]
    tiny_feed.write(gtfs, tiny_feed.files(out="T0") | {"frequencies.txt": often})
    server = serve(now="09:30:00")
    starts = {"V1": ("08:02:00", 120), "V2": ("08:19:00", 1140)}
    for vehicle, (start, late) in starts.items():
        drive(server, [fix | {"start_time": start} for fix in fixes(0, late, vehicle)])
    assert table(server, "punctuality") == {}
    row = table(server, "service-delivered", direction_id=0)["R1"]
    assert (row["scheduled"], row["delivered"]) == (3, 2)
    row = table(server, "headways", stop_id="B")["R1"]
    assert (row["scheduled_secs"], row["actual_secs"]) == (600, 1020)


@both_databases
def test_a_filed_day_takes_in_live_runs_late_data_and_an_undo(serve, start, gtfs):
    server = serve(now="08:15:00")
    drive(server, fixes(0), fixes(1)[:11])
    change = cancel(server, "T2")
    assert column(server, "punctuality", "arrivals") == {"R1": 8}
    assert column(server, "service-delivered", "scheduled") == {"R1": 1}
    server.stop()

    server = serve(now="08:15:20")
    drive(server, [fix | {"timestamp": at("08:15:20")} for fix in fixes(1)[11:12]])
    assert column(server, "punctuality", "arrivals") == {"R1": 8}
    server.kill()

    server = start("serve", "--gtfs", gtfs, "--now", at("08:00:00") + 86_400)
    before = table(server, "service-delivered", by="date")
    assert before == {DAY: {"scheduled": 6, "delivered": 2, "cancelled": 1, "delivered_pct": 33.3}}
    drive(server, [fix | {"start_date": DAY} for fix in fixes(4, late=400)])
    server.api("DELETE", f"service-changes/{change['id']}/", 204)
    after = table(server, "service-delivered", by="date")
    assert after == {DAY: {"scheduled": 6, "delivered": 3, "cancelled": 0, "delivered_pct": 50}}
    assert column(server, "punctuality", "arrivals") == {"R1": 13}


@both_databases
def test_accuracy_adds_up_to_the_servers_own_score_and_outlasts_a_restart(server, serve):
    score, total = server.api("GET", "accuracy/")["total"], table(server, ACCURACY)["R1"]
    assert total["predictions"] == score["predictions"] > 0
    figures = [total["mean_error_secs"], total["timetable_error_secs"], total["benchmark_pct"]]
    own, timetable = score["timepoint"], score["timetable"]
    assert figures == [own["mean_error_s"], timetable["mean_error_s"], own["eta_benchmark_pct"]]
    for by in ["stop", "hour", "date"]:
        assert sum(column(server, ACCURACY, "predictions", by=by).values()) == total["predictions"]
    assert table(server, ACCURACY, direction_id=0, route_id="R1") == {"R1": total}
    assert table(server, ACCURACY, direction_id=1) == {}
    server.stop()
    server = serve(now="09:31:00")
    assert table(server, ACCURACY) == {"R1": total}
    drive(server, fixes(5))
    assert table(server, ACCURACY)["R1"]["predictions"] > total["predictions"]


def test_the_past_keeps_the_timetable_of_its_time(server, gtfs):
    before = everything(server)
    morning.write(gtfs, prefix="X", count=2)
    eventually(lambda: server.api("GET", "trips/")[0]["trip_id"] == "X0")
    assert everything(server) == before


def publish(server, gtfs, **timetable):
    before = server.get("/console/site").json()["timetable_id"]
    morning.write(gtfs, **timetable)
    server.api("POST", "timetable/reload/")
    eventually(lambda: server.get("/console/site").json()["timetable_id"] != before)


def delivery(server):
    row = table(server, "service-delivered")["R1"]
    return row["scheduled"], row["delivered"], row["cancelled"]


@pytest.mark.parametrize(
    ("prefix", "moved"),
    [("T", {1: 15}), ("T", {1: 7, 2: 11}), ("X", {1: 12})],
    ids=["later", "earlier", "renumbered"],
)
def test_a_trip_that_is_moved_during_the_day_counts_once(serve, gtfs, prefix, moved):
    server = serve(now="08:11:30")
    drive(server, fixes(0))
    publish(server, gtfs, prefix=prefix, moved=moved)
    server.stop()
    server = serve(now="09:30:00")
    trip = fixes(1, late=60 * (moved[1] - 10))
    drive(server, [fix | {"trip_id": f"{prefix}1"} for fix in trip])
    assert delivery(server) == (6, 2, 0)
    row = table(server, "punctuality")["R1"]
    assert (row["arrivals"], row["mean_delay_secs"]) == (10, 0)


def test_a_trip_that_is_moved_under_its_vehicle_is_judged_by_the_time_at_each_stop(serve, gtfs):
    server = serve(now="08:13:30")
    drive(server, fixes(1)[:7])
    publish(server, gtfs, moved={1: 14})
    server.stop()
    server = serve(now="08:14:00")
    drive(server, fixes(1)[7:10])
    server.stop()
    server = serve(now="09:30:00")
    assert delivery(server) == (6, 1, 0)
    delays = column(server, "punctuality", "mean_delay_secs", by="stop")
    assert delays == {"A": 0, "B": 0, "C": -240}


def test_a_trip_under_way_follows_its_route_to_a_new_id(serve, gtfs):
    server = serve(now="08:13:30")
    drive(server, fixes(0), fixes(1)[:7])
    publish(server, gtfs, prefix="X", route="R2")
    drive(server, [fix | {"trip_id": "X1"} for fix in fixes(1)[7:10]])
    server.stop()
    server = serve(now="09:30:00")
    assert column(server, "service-delivered", "scheduled") == {"R1": 1, "R2": 5}
    assert column(server, "service-delivered", "delivered") == {"R1": 1, "R2": 1}


def test_a_cancellation_and_its_undoing_count_after_each_renumbering(server, gtfs):
    publish(server, gtfs, prefix="X")
    assert delivery(server) == (6, 4, 1)
    change = cancel(server, "X5")
    assert delivery(server) == (6, 4, 2)
    publish(server, gtfs, prefix="Y", moved={5: 49})
    assert delivery(server) == (6, 4, 2)
    server.api("DELETE", f"service-changes/{change['id']}/", 204)
    assert delivery(server) == (6, 4, 1)


def test_runs_that_were_never_filed_find_their_trips_under_new_ids(server, serve, gtfs):
    before = [table(server, name) for name in ["punctuality", "running-times"]]
    server.kill()
    morning.write(gtfs, prefix="X")
    server = serve(now="09:31:00")
    assert [table(server, name) for name in ["punctuality", "running-times"]] == before
    assert column(server, "service-delivered", "delivered") == {"R1": 4}


def test_a_night_trip_belongs_to_its_service_day_and_the_hour_on_the_clock(start, gtfs):
    files = tiny_feed.files(out="T0")
    files["stop_times.txt"] = [row.replace(",08:", ",25:") for row in files["stop_times.txt"]]
    tiny_feed.write(gtfs, files)
    server = start("serve", "--gtfs", gtfs, "--now", at("08:30:00") + 17 * 3600)
    drive(server, fixes(0, late=17 * 3600))
    assert column(server, "punctuality", "on_time_pct", by="date") == {DAY: 100}
    assert column(server, "punctuality", "arrivals", by="hour") == {1: 5}
    locations = morning.rows(morning.download(server, "exports/vehicle_locations", to=DAY))
    assert [it["service_date"] for it in locations] == [DAY] * 17


def test_the_past_is_copied_to_postgres_and_forgotten_with_its_runs(
    server, start, gtfs, postgres, tmp_path
):
    before, url = everything(server), postgres.new_database()
    server.stop()
    assert run("copy-data", "--database", url, cwd=tmp_path).returncode == 0
    morning.write(gtfs, prefix="X", count=2)

    def after(days):
        return start(
            "serve", "--gtfs", gtfs, "--database", url, "--now", at("07:00:00") + days * 86_400
        )

    server = after(30)
    assert everything(server) == before
    server.stop()
    server = after(93)
    eventually(lambda: not any(everything(server).values()))


def test_a_formula_in_a_stop_name_stays_text_in_every_report(server):
    for name in [*NAMES, ACCURACY]:
        rows = morning.rows(morning.download(server, f"reports/{name}", by="stop", format="csv"))
        objects = server.api("GET", f"reports/{name}/?by=stop")
        assert [row["name"] for row in rows if row["key"] == "C"] == [f"'{FORMULA}"]
        assert [row["name"] for row in objects if row["key"] == "C"] == [FORMULA]
        objects = [{k: "" if v is None else v for k, v in row.items()} for row in objects]
        figures = [{k: str(v) for k, v in row.items() if k != "name"} for row in objects]
        assert [{k: v for k, v in row.items() if k != "name"} for row in rows] == figures


def test_a_bad_question_is_told_its_fault(server):
    for path, field in {
        "reports/headways/?by=week": "by",
        "reports/headways/?format=xml": "format",
        "reports/headways/?from=yesterday": "from",
        "reports/headways/?from=20240507&to=20240506": "from",
        "reports/headways/?to=99991231": "to",
        "reports/headways/?route_id=R9": "route_id",
        "reports/headways/?stop_id=Z": "stop_id",
        "exports/reports/?from=20200101": "from",
        "route-diagram/": "route_id",
        "route-diagram/?route_id=R9": "route_id",
        "route-diagram/?route_id=R1&direction_id=2": "direction_id",
    }.items():
        assert list(server.api("GET", path, 400)) == [field], path
    assert "punctuality" in server.api("GET", "reports/nothing/", 404)["detail"]
    assert "stop_visits" in server.api("GET", "exports/nothing/", 404)["detail"]


def test_a_diagram_has_the_whole_day_and_a_live_run_as_far_as_it_has_come(serve):
    server = serve(now="08:16:00")
    drive(server, fixes(1, late=60)[:11])
    diagram = server.api("GET", "route-diagram/?route_id=R1&direction_id=0")
    stops = [(it["stop_id"], it["along_m"]) for it in diagram["stops"]]
    assert stops == [
        (stop, pytest.approx(500 * place, abs=3)) for place, stop in enumerate("ABCDE")
    ]
    assert [it["vehicle_id"] for it in diagram["trips"]] == [None, "V1", None, None, None, None]
    trip = diagram["trips"][1]
    assert trip["planned"] == [
        [at("08:10:00") + 120 * n, along] for n, (_, along) in enumerate(stops)
    ]
    assert trip["actual"] == [[time + 60, along] for time, along in trip["planned"][:3]]
    assert server.api("GET", f"runs/{trip['run_id']}/")["trip_id"] == trip["trip_id"] == "T1"
    assert len(server.api("GET", "route-diagram/?route_id=R1&date=20240601")["trips"]) == 6


def test_the_demo_starts_with_a_week_of_history_and_a_run_to_play_back(start):
    server = start("demo", "--now", "2025-03-10T08:00:00")
    for name in NAMES:
        assert len(table(server, name, by="date")) == 7
    assert len(table(server, "punctuality", by="hour")) == 24
    assert all(
        90 < it < 100 for it in column(server, "service-delivered", "delivered_pct").values()
    )
    assert len(table(server, "punctuality", by="stop", stop_id="central")) > 1
    assert len(table(server, ACCURACY)) == 4
    ended = server.api("GET", "runs/?state=Completed")[0]
    assert len(server.api("GET", f"position/?run={ended['run_id']}")) > 10

    # No line begins midway or is drawn twice where the made-up past gives way to the fleet.
    lines = server.api("GET", "route-diagram/?route_id=1")["trips"]
    lines = [it for it in lines if "07:00" < it["start_time"] < "07:50"]
    assert len({it["trip_id"] for it in lines}) == len(lines) > 3
    assert {it["run_id"] is None for it in lines} == {True, False}
    for line in lines:
        planned, actual = ([along for _, along in line[it]] for it in ["planned", "actual"])
        actual = list(dict.fromkeys(actual))
        assert actual == list(dict.fromkeys(planned))[: len(actual) or 1], line


def test_punctuality_in_washington_is_what_hindsight_makes_it(start, reference):
    traces = reference / "data/traces/wmata-2026"
    script = """
import sys, pathlib, truth
for it in truth.journeys(pathlib.Path(sys.argv[1])):
    print(it.arrival[0] - it.planned_departure[0], *(it.arrival - it.planned_arrival)[1:])
"""
    printed = subprocess.check_output(
        [sys.executable, "-Bc", script, traces], cwd=reference / "tools"
    )
    delays = np.array(printed.split(), float)
    delays = delays[~np.isnan(delays)]
    true_pct = 100 * np.mean((delays >= -60) & (delays <= 300))

    columns = {"vehicle_id": str, "trip_id": str, "route_id": str, "block_id": str}
    positions = pd.read_csv(next(traces.glob("positions-*")), dtype=columns)
    server = start("serve", "--gtfs", traces / "gtfs.zip", "--now", positions.timestamp.max())
    reports = positions.to_dict("records")
    server.report(*[{k: v for k, v in report.items() if pd.notna(v)} for report in reports])
    [row] = table(server, "punctuality", by="date").values()
    print(f"hindsight: {true_pct:.1f}% of {len(delays)}; reported: {row}")
    assert row["arrivals"] >= 0.9 * len(delays)
    assert row["on_time_pct"] == pytest.approx(true_pct, abs=2)


def test_spare_laps_do_not_make_up_for_those_missed_hours_before(serve, gtfs):
    files = tiny_feed.files()
    del files["trips.txt"][2], files["stop_times.txt"][6:]
    files["frequencies.txt"] = ["trip_id,start_time,end_time,headway_secs", "T1,6:00,9:00,1800"]
    tiny_feed.write(gtfs, files)
    server = serve(now="09:20:00")
    laps = [morning.fixes(0, 480 * lap, f"V{lap}") for lap in range(6)]
    morning.drive(server, *[[it | {"trip_id": "T1"} for it in lap] for lap in laps])
    rows = server.api("GET", "reports/service-delivered/?by=hour")
    assert [(int(it["key"]), it["delivered"]) for it in rows][::2] == [(6, 0), (8, 2)]
