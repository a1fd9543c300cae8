"""The timetable as REST resources, and the trip pickers."""

import pytest

import tiny_feed


@pytest.fixture
def gtfs(tmp_path):
    files = tiny_feed.files()
    files["calendar.txt"].append("weekday,1,1,1,1,1,0,0,20240101,20241231")
    files["calendar_dates.txt"] = [
        "service_id,date,exception_type",
        "weekday,20240501,2",
        "extra,20240502,1",
    ]
    files["trips.txt"].append("N1,R1,daily,0,out,,Night")
    files["stop_times.txt"] += ["N1,25:10:00,25:10:00,A,1", "N1,25:18:00,25:18:00,E,2"]
    files["fare_attributes.txt"] = ["fare_id,price,currency_type", "flat,350.5,CRC"]
    files["transfers.txt"] = ["from_stop_id,to_stop_id,transfer_type", "A,B,0"]
    return tiny_feed.write(tmp_path / "gtfs.zip", files)


def test_a_days_services_are_the_calendar_with_additions_and_removals(serve):
    server = serve()
    days = {
        "": ["daily", "weekday"],
        "2024-05-01": ["daily"],
        "2024-05-02": ["daily", "extra", "weekday"],
    }
    for day, services in days.items():
        assert [
            it["service_id"] for it in server.api("GET", f"service-today/?date={day}")
        ] == services
    assert list(server.api("GET", "service-today/?date=x", 400)) == ["date"]


def test_the_pickers_work_on_a_plain_feed(serve):
    server = serve()
    shapes = server.api("GET", "which-shapes/?route_id=R1")
    assert [(it["shape_id"], it["shape_to"]) for it in shapes] == [
        ("back", "Stop A"),
        ("out", "Stop E"),
    ]
    trips = server.api("GET", "find-trips/?route_id=R1&service_id=daily&shape_id=out")
    assert [(it["trip_time"], it["run_lifecycle_state"]) for it in trips] == [
        ("08:00:00", "UNKNOWN"),
        ("25:10:00", "UNKNOWN"),
    ]
    assert server.api("GET", "which-shapes/?route_id=R9") == []
    assert "requeridos" in server.api("GET", "find-trips/?route_id=R1", 400)["error"]


def test_resources_hold_the_files_own_values_and_can_be_filtered(serve):
    server = serve()
    cases = [
        ("stop-times/?trip=N1", "arrival_time", ["25:10:00", "25:18:00"]),
        ("stop-times/?stop_id=B&limit=1&offset=1", "trip_id", ["T2"]),
        ("trips/?route_id=R1&direction_id=1", "trip_id", ["T2"]),
        ("routes/?route_type=3", "route_short_name", ["1"]),
        ("stops/?stop_id=A", "stop_lon", [-84.05]),
        ("calendars/?service_id=weekday", "sunday", [False]),
        ("calendar-dates/", "date", ["2024-05-01", "2024-05-02"]),
        ("fare-attributes/", "price", [350.5]),
        ("fare-rules/", "fare_id", []),
    ]
    for path, field, values in cases:
        rows = server.api("GET", path)
        assert [row[field] for row in rows] == values
        assert all(server.api("GET", it["url"].split("/api/")[1]) in [it, [it]] for it in rows)
    [line] = server.api("GET", "geo-shapes/?shape_id=back")["features"]
    assert line["geometry"]["coordinates"][-1] == [-84.05, 9.93]
    assert len(server.api("GET", "geo-stops/?location_type=0")["features"]) == 5
    server.api("POST", "routes/", 405, json={})


def test_the_zip_is_republished_as_it_came(serve, gtfs):
    server = serve()
    first = server.get("/feed/schedule/feed.zip")
    assert first.content == gtfs.read_bytes()
    known = {"If-None-Match": first.headers["ETag"]}
    assert server.get("/feed/schedule/feed.zip", headers=known).status_code == 304
