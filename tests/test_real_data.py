"""Real agencies' timetables and traces."""

import gzip
import json
import subprocess
import sys

import pytest

from server import run
from validator import validate

REFUSED = {"ctran-flex-2025": "on demand", "region-nord-2018": "not UTF-8"}
SCORED_FROM = {"wmata-2026": "", "nyc-b63-2010": "2010-11-28", "austin-2016-autumn": "2016-11-26"}
# The mean error in seconds and the ETA benchmark that each set must keep to.
ACCURACY = {"wmata-2026": (102, 84), "nyc-b63-2010": (91, 83), "austin-2016-autumn": (78.5, 86.5)}
# The validator is slow, so it gets a sample of each day.
FEEDS_EVERY = {"wmata-2026": 3600, "nyc-b63-2010": 3600, "austin-2016-autumn": 28_800}


def test_every_timetable_loads_or_is_refused_with_its_true_cause(reference):
    feeds = sorted((reference / "data" / "feeds").glob("*.zip"))
    assert len(feeds) > len(REFUSED)
    for feed in feeds:
        checked = run("check", feed, "--json")
        if feed.stem in REFUSED:
            assert REFUSED[feed.stem] in checked.stderr
        else:
            assert json.loads(checked.stdout)["trips"] > 0, feed
    norwegian = reference / "data" / "feeds" / "region-nord-2018.zip"
    assert run("check", norwegian, "--encoding", "windows-1252").returncode == 0


@pytest.fixture(scope="module", params=SCORED_FROM)
def replayed(request, reference, tmp_path_factory):
    traces, out = reference / "data" / "traces" / request.param, tmp_path_factory.mktemp("replay")
    options = ["--out", out, "--feeds-every", FEEDS_EVERY[request.param]]
    done = run("replay", "--gtfs", traces / "gtfs.zip", *options, *traces.glob("positions-*"))
    assert done.returncode == 0, done.stderr
    yield traces, out
    (out / "predictions.csv").unlink()


def test_predictions_are_as_accurate_as_the_manual_says(reference, replayed):
    traces, out = replayed
    command = [sys.executable, reference / "tools" / "score.py", traces, out, "--json"]
    printed = subprocess.check_output([*command, "--from", SCORED_FROM[traces.name]])
    score, (error_s, benchmark_pct) = json.loads(printed), ACCURACY[traces.name]
    own = score["predictions"]["replay"]
    assert own["mae_s"] <= error_s
    assert own["eta_benchmark_pct"] >= benchmark_pct
    assert own["coverage_pct"] >= 97
    assert -5 <= own["median_error_s"] <= 25
    assert 75 <= score["within_uncertainty_pct"] <= 85


def test_cutting_off_the_rest_of_a_recording_changes_no_earlier_prediction(reference, tmp_path):
    traces = reference / "data" / "traces" / "wmata-2026"
    [recording] = traces.glob("positions-*")
    header, *rows = gzip.decompress(recording.read_bytes()).decode().splitlines()
    rows.sort(key=lambda row: int(row.split(",")[0]))

    def predictions(count):
        (tmp_path / "part.csv").write_text("\n".join([header, *rows[:count]]))
        done = run("replay", "--gtfs", traces / "gtfs.zip", "--out", ".", "part.csv", cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return (tmp_path / "predictions.csv").read_bytes()

    shorter, longer = predictions(5000), predictions(8000)
    assert len(longer) > len(shorter) > 1_000_000
    assert longer.startswith(shorter)


def test_the_only_feed_error_is_a_bus_away_from_its_route(replayed):
    traces, out = replayed
    names = ["trip_updates.pb", "vehicle_positions.pb"]
    folders = (out / "feeds").iterdir()
    editions = [[(folder / name).read_bytes() for name in names] for folder in folders]
    assert set(validate(traces / "gtfs.zip", editions)) <= {"E029"}
