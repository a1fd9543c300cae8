"""How often the right trip is found on real traces. The limits are just short of the figures."""

import csv
import importlib
import itertools

import pytest

from server import run

# The first day that counts, then percentages: the least right, and the most wrong.
LIMITS = {
    "wmata-2026": ("", 94, 2.5),
    "nyc-b63-2010": ("2010-11-28", 89.5, 8),
    "austin-2016-autumn": ("2016-11-26", 96, 1),
}
MOST_GHOSTS = 7.2
# Each bus's trips by their start, as its block has them.
BLOCKS = {
    "wmata-2016-3t": [("3757", "14:45:00")],
    "wmata-2016-s2": [("2113", "08:11:00")],
    "wmata-2016-5a": [
        ("8087", "18:40:00"),
        ("8087", "20:00:00"),
        ("8062", "10:45:16"),
        ("8062", "11:55:00"),
    ],
}


def replay(traces, out, *options):
    files = traces.glob("positions-*")
    done = run("replay", "--gtfs", traces / "gtfs.zip", "--out", out, *options, *files)
    assert done.returncode == 0, done.stderr
    (out / "predictions.csv").unlink()
    return out / "matches.csv"


@pytest.mark.parametrize("name", LIMITS)
def test_trips_are_found_from_positions_alone(reference, tmp_path, monkeypatch, name):
    monkeypatch.syspath_prepend(reference / "tools")
    score, truth = map(importlib.import_module, ["score", "truth"])
    traces, (first_day, least_right, most_wrong) = reference / "data/traces" / name, LIMITS[name]
    matches = replay(traces, tmp_path, "--ignore", "trip_id,route_id,block_id")
    journeys = [journey for journey in truth.journeys(traces) if journey.day >= first_day]
    found = score.assignment(journeys, matches)
    assert found["right_pct"] >= least_right, found
    assert found["wrong_pct"] <= most_wrong, found
    if labels := sorted(traces.glob("labels-*")):
        assert score.ghosts(labels, matches) <= MOST_GHOSTS


@pytest.mark.parametrize("name", BLOCKS)
def test_a_bus_is_followed_along_its_block_from_the_block_id_alone(reference, tmp_path, name):
    with replay(reference / "data/traces" / name, tmp_path).open() as file:
        rows = list(csv.DictReader(file))
    trips = [(row["vehicle_id"], row["start_time"]) for row in rows if row["trip_id"]]
    assert [trip for trip, _ in itertools.groupby(trips)] == BLOCKS[name]
    assert len(trips) >= 0.85 * len(rows)
