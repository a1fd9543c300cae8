"""The record as CSV: three tables of TIDES, and reports that replay."""

from datetime import UTC, date, datetime

import pytest

import morning
import tiny_feed
from agency import CONFIRM, Agency
from morning import download, drive, fixes, unnamed
from server import both_databases, run
from tiny_feed import DAY, at, place


def instant(cell):
    return int(datetime.strptime(cell, "%Y-%m-%dT%H:%M:%SZ").replace(tzinfo=UTC).timestamp())


def one_of(*values):
    return values.index


def within(low, high=float("inf"), read=float):
    def check(cell):
        assert low <= read(cell) <= high

    return check


# What TIDES 1.0 asks of the columns that are filled. One with no rule here must be empty.
TEXTS = """trip_id_performed trip_id_scheduled vehicle_id stop_id route_id shape_id operator_id
    trip_start_stop_id trip_end_stop_id location_ping_id"""
INSTANTS = """schedule_arrival_time schedule_departure_time actual_arrival_time
    actual_departure_time schedule_trip_start schedule_trip_end actual_trip_start actual_trip_end
    event_timestamp"""
RULES = {
    **dict.fromkeys(TEXTS.split(), str),
    **dict.fromkeys(INSTANTS.split(), instant),
    "service_date": lambda cell: date(*map(int, cell.split("-"))),
    "trip_stop_sequence": within(1, read=int),
    "scheduled_stop_sequence": within(0, read=int),
    "dwell": within(0, read=int),
    "timepoint": one_of("true", "false"),
    "route_type": one_of("Bus"),
    "direction_id": one_of("0", "1"),
    "trip_type": one_of("In service"),
    "schedule_relationship": one_of("Scheduled", "Skipped", "Duplicated"),
    "current_status": one_of("Incoming at", "Stopped at", "In transit to"),
    "latitude": within(-90, 90),
    "longitude": within(-180, 180),
    "heading": within(0, 360),
    "speed": within(0),
    "odometer": within(0),
}
# Each table's count of columns, its primary key, and what else it requires.
TABLES = {
    "stop_visits": (31, ["service_date", "trip_id_performed", "trip_stop_sequence"], []),
    "trips_performed": (21, ["service_date", "trip_id_performed"], ["vehicle_id"]),
    "vehicle_locations": (22, ["location_ping_id"], ["event_timestamp", "vehicle_id"]),
}


@pytest.fixture
def gtfs(tmp_path):
    return morning.write(tmp_path / "gtfs.zip")


def tides(server):
    """The three tables, once they have passed the specification's rules."""
    tables = {name: morning.rows(download(server, f"exports/{name}")) for name in TABLES}
    trips = {(it["service_date"], it["trip_id_performed"]) for it in tables["trips_performed"]}
    for name, (width, key, required) in TABLES.items():
        assert len({tuple(row[it] for it in key) for row in tables[name]}) == len(tables[name]) > 0
        for row in tables[name]:
            assert len(row) == width
            assert all(row[it] for it in key + required)
            for column, cell in row.items():
                if cell:
                    RULES[column](cell)
            trip = row["trip_id_performed"]
            assert not trip or (row["service_date"], trip) in trips
    return tables.values()


@both_databases
def test_the_tides_tables_say_what_happened_and_agree_with_each_other(serve):
    server = serve(now="08:30:00")
    waiting, unassigned = (
        fixes(3)[:1],
        [place(9000) | {"vehicle_id": "spare", "timestamp": at("08:29:00")}],
    )
    drive(server, fixes(0, late=90, vehicle="=1+1"), fixes(2)[6:], waiting, unassigned)
    visits, trips, locations = tides(server)

    assert [(it["trip_id_scheduled"], it["vehicle_id"]) for it in trips] in [
        [("T0", "'=1+1"), ("T2", "V2")],
        [("T2", "V2"), ("T0", "'=1+1")],
    ]
    whole, joined = sorted(trips, key=lambda it: it["trip_id_scheduled"])
    times = [
        instant(whole[f"{kind}_trip_{end}"])
        for kind in ["schedule", "actual"]
        for end in ["start", "end"]
    ]
    assert times == [at(it) for it in ["08:00:00", "08:08:00", "08:01:30", "08:09:30"]]
    assert (whole["service_date"], joined["actual_trip_start"]) == (DAY, "")

    own = [it for it in visits if it["vehicle_id"] == "V2"]
    numbers = [
        (it["trip_stop_sequence"], it["scheduled_stop_sequence"], it["stop_id"]) for it in own
    ]
    assert numbers == [("1", "3", "C"), ("2", "4", "D"), ("3", "5", "E")]
    assert instant(own[0]["actual_arrival_time"]) == at("08:24:00")
    assert len(locations) == 17 + 11 + 2
    assert {it["vehicle_id"] for it in visits + locations} == {"'=1+1", "V2", "V3", "spare"}
    assert morning.rows(download(server, "exports/vehicle_locations", to="20240505")) == []


def test_an_added_trip_is_a_duplicate_that_delivers_none_of_the_timetable(serve):
    server = serve(now="08:14:00")
    added = {"kind": "add_trip", "trip_id": "T0", "start_time": "08:05:00"}
    server.api("POST", "service-changes/", 201, json=added)
    drive(server, [fix | {"trip_id": "T0~080500"} for fix in fixes(0, late=300)])
    _, [trip], locations = tides(server)
    assert (trip["trip_id_scheduled"], trip["schedule_relationship"]) == ("T0", "Duplicated")
    assert {it["trip_id_scheduled"] for it in locations} == {"T0"}
    assert server.api("GET", "reports/punctuality/")[0]["mean_delay_secs"] == 0
    [row] = server.api("GET", "reports/service-delivered/")
    assert (row["scheduled"], row["delivered"]) == (1, 0)


@pytest.mark.parametrize("corrector", ["vehicle", "dispatcher"])
def test_a_corrected_guess_gives_its_stops_to_the_right_trip(serve, corrector):
    """It is T0, so late that it is taken for T1."""
    server, trip = serve(now="08:19:00"), fixes(0, late=600)
    drive(server, unnamed(trip[:11]))
    assert [it["trip_id"] for it in server.api("GET", "runs/")] == ["T1"]
    if corrector == "dispatcher":
        order = {"kind": "assign_vehicle", "vehicle_id": "V0", "trip_id": "T0"}
        server.api("POST", "service-changes/", 201, json=order)
        trip = unnamed(trip)
    drive(server, trip[11:14])
    server.stop()
    server = serve(now="08:19:00")
    drive(server, trip[14:])

    visits, [performed], locations = tides(server)
    assert performed["trip_id_scheduled"] == "T0"
    assert [(it["stop_id"], instant(it["actual_arrival_time"])) for it in visits] == [
        (stop, pytest.approx(at("08:12:00") + 120 * place, abs=5))
        for place, stop in enumerate("BCDE")
    ]
    assert {it["trip_id_scheduled"] for it in locations} == {"", "T0"}
    [row] = server.api("GET", "reports/punctuality/")
    assert (row["arrivals"], row["late_pct"]) == (4, 100)
    [row] = server.api("GET", "reports/service-delivered/")
    assert (row["scheduled"], row["delivered"]) == (2, 1)


def test_a_long_guess_that_the_fleet_corrects_is_exported_as_the_right_trip(serve, gtfs):
    """V1 is eight minutes late on T0, which looks like T1 until T1's own bus sets out."""
    files, points = tiny_feed.files(), [tiny_feed.point(it) for it in [0, 2, 8, 18]]
    files["stops.txt"][1:] = [f"{stop},{stop},{points[n]}" for n, stop in enumerate("ABCD")]
    files["shapes.txt"][1:] = [f"out,{points[0]},1", f"out,{points[-1]},2"]
    files["trips.txt"][1:] = [f"T{number},R1,daily,0,out,,East" for number in range(2)]
    files["stop_times.txt"][1:] = [
        f"T{number},{time},{time},{stop},{minute}"
        for number in range(2)
        for stop, minute in zip("ABCD", [0, 4, 16, 36], strict=True)
        for time in [f"08:{10 * number + minute:02}:00"]
    ]
    tiny_feed.write(gtfs, files)
    server = serve(now="08:38:00")

    def way(start, steps, **hints):
        return [
            place(125 * max(0, it)) | hints | {"timestamp": at(start) + 30 * it} for it in steps
        ]

    def performed():
        visits, trips, _ = tides(server)
        names = {it["trip_id_performed"]: it["trip_id_scheduled"] for it in trips}
        own = [it for it in visits if it["vehicle_id"] == "V1"]
        return [(names[it["trip_id_performed"]], it["stop_id"]) for it in own]

    late = way("08:08:00", range(-1, 59), vehicle_id="V1")
    drive(server, late[:36])
    assert performed() == [("T1", "B"), ("T1", "C")]
    drive(server, way("08:25:30", range(24), vehicle_id="V2", trip_id="T1"), late[36:])
    assert performed() == [("T0", "B"), ("T0", "C")]


@pytest.mark.parametrize(("vehicle", "trip"), [("V1", "T0"), ("V2", "T1")])
def test_a_guess_that_a_driver_disproves_counts_for_nothing(serve, vehicle, trip):
    agency = Agency(serve(now="08:16:00")).register()
    server, guessed = agency.server, unnamed(fixes(1))
    drive(server, guessed[:11])
    assert server.api("GET", "reports/punctuality/")[0]["arrivals"] == 2
    agency.update(agency.create(vehicle_id=vehicle, trip_id=trip), CONFIRM)
    drive(server, guessed[11:12])
    assert server.api("GET", "reports/punctuality/") == []
    assert morning.rows(download(server, "exports/trips_performed")) == []


@both_databases
def test_exported_reports_replay_to_the_same_stop_visits(serve, gtfs, tmp_path):
    """Some are filed as traces, more than a page of them, and some are still in the journal."""
    server = serve(now="08:10:00")
    spares = [
        place(9000) | {"vehicle_id": f"spare-{it}", "timestamp": at("08:05:00")}
        for it in range(150)
    ]
    drive(server, fixes(0, late=90, vehicle="=1+1"), spares)
    server.stop()
    agency = Agency(serve(now="08:19:00")).register()
    server = agency.server
    agency.update(agency.create(), CONFIRM)
    drive(server, unnamed(fixes(1, late=30)))
    server.report({"vehicle_id": "V1", "occupancy_percentage": 40})

    (tmp_path / "reports.csv").write_text(text := download(server, "exports/reports"))
    assert len(morning.rows(text)) == 150 + 17 + 17 + 1
    done = run("replay", "--gtfs", gtfs, "--out", tmp_path / "out", tmp_path / "reports.csv")
    assert (done.returncode, done.stderr) == (0, "")
    replayed = morning.rows((tmp_path / "out/stop_visits.csv").read_text())
    served = morning.rows(download(server, "exports/stop_visits"))
    assert len(served) == 10
    assert sorted(
        (it["vehicle_id"], it["stop_id"], int(it["departure_time"])) for it in replayed
    ) == sorted(
        (it["vehicle_id"], it["stop_id"], instant(it["actual_departure_time"])) for it in served
    )
