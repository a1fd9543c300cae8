"""The demo runs by itself, and its feeds are valid."""

import re

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from server import eventually
from validator import validate

# A simulated tracker reports this often, so these many editions have seen each bus move.
EDITIONS = 7


def check_feeds(server, tmp_path):
    editions = {}

    def collect():
        names = ["trip_updates", "vehicle_positions"]
        replies = [server.get(f"/feed/realtime/{name}.pb") for name in names]
        is_one_edition = replies[0].headers["ETag"] == replies[1].headers["ETag"]
        if is_one_edition and FeedMessage.FromString(replies[1].content).entity:
            editions[replies[0].headers["ETag"]] = [reply.content for reply in replies]
        return len(editions) == EDITIONS

    eventually(collect, seconds=90)
    timetable = tmp_path / "served.zip"
    timetable.write_bytes(server.get("/feed/schedule/feed.zip").content)
    assert validate(timetable, list(editions.values())) == {}
    assert server.metric("timepoint_reports_refused_total") == 0


@pytest.mark.parametrize("now", [[], ["--now", "2025-03-09T00:05:00"]], ids=["now", "night"])
def test_the_town_needs_no_file_and_every_address_that_it_prints_works(start, tmp_path, now):
    server = start("demo", *now, env={})
    check_feeds(server, tmp_path)
    assert server.metric("timepoint_reports_accepted_total", input="mqtt") > 10
    assert len(server.feed("vehicle_positions").entity) >= 8

    pages = [url for url in re.findall(r"http://\S+", server.banner) if "telemetry" not in url]
    replies = [server.http.get(url, timeout=30) for url in pages]
    assert {reply.status_code for reply in replies} == {200}
    [board] = [reply.json() for reply in replies if "departureboards" in reply.url]
    assert any(row["delay"]["is_available"] for row in board["departures"])
    assert not (tmp_path / "timepoint-data").exists()


@pytest.mark.parametrize("clock", ["00:03", "12:00", "17:26"])
def test_the_town_starts_with_a_late_bus_and_a_trip_that_has_none(start, clock):
    server = start("demo", "--now", f"2025-03-05T{clock}:00")
    kinds = [concern["kind"] for concern in server.api("GET", "attention/")]
    assert (kinds.count("late"), kinds.count("no_vehicle")) == (1, 1)


@pytest.mark.parametrize("name", ["bucr-2024", "bullrunner", "hart-2018"])
def test_it_runs_on_a_real_timetable_whatever_its_dates(start, reference, tmp_path, name):
    check_feeds(start("demo", "--gtfs", reference / f"data/feeds/{name}.zip"), tmp_path)
