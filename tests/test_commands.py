"""`check`, `replay`, and how options are given."""

import csv
import gzip
import json
import socket

import pytest

import tiny_feed
from server import FREE_PORTS, run
from tiny_feed import at, place


def test_check_counts_a_feed_and_names_a_bad_row_by_file_and_line(tmp_path):
    files = tiny_feed.files()
    files["stop_times.txt"][7] = "T2,soon,soon,D,2"
    feed = tiny_feed.write(tmp_path / "gtfs.zip", files)
    summary = json.loads(run("check", feed, "--json").stdout)
    assert (summary["stops"], summary["routes"]) == (5, 1)
    assert [(it["file"], it["line"]) for it in summary["problems"]] == [("stop_times.txt", 8)]
    for_a_person = run("check", feed)
    assert for_a_person.returncode == 0
    assert "stop_times.txt line 8" in for_a_person.stdout


def test_a_feed_may_be_a_zip_a_folder_or_a_url(site, tmp_path):
    feed = tiny_feed.write(site.folder / "gtfs.zip")
    for name, rows in tiny_feed.files().items():
        (tmp_path / name).write_text("\n".join(rows))
    [summary] = {
        run("check", it, "--json").stdout for it in [feed, tmp_path, f"{site.url}/gtfs.zip"]
    }
    assert json.loads(summary)["stop_times"] == 10


def test_an_unusable_feed_is_refused_with_its_cause(site, tmp_path):
    (tmp_path / "page.zip").write_text("<html>")
    causes = {
        tmp_path / "absent.zip": "No such file",
        tmp_path / "page.zip": "not a readable zip",
        site.folder: "stops.txt",
        f"{site.url}/gtfs.zip": "404",
    }
    for feed, cause in causes.items():
        refused = run("check", feed)
        assert refused.returncode == 1
        assert cause in refused.stderr


def replay(gtfs, folder, fixes, *options):
    rows = [
        f"T1,{place(east)['longitude']},9.93,V1,{at('08:00:00') + second}" for second, east in fixes
    ]
    log = folder / "positions.csv.gz"
    text = "\n".join(["trip_id,longitude,latitude,vehicle_id,timestamp", *rows])
    log.write_bytes(gzip.compress(text.encode()))
    done = run("replay", "--gtfs", gtfs, "--out", folder / "out", *options, log)
    assert done.returncode == 0, done.stderr
    tables = (folder / "out").glob("*.csv")
    return {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in tables}


# It leaves a minute late, and keeps to the timetable's pace.
JOURNEY = [(0, 0), (30, 0)] + [(60 + 30 * step, 125 * step) for step in range(17)]


def test_replay_writes_what_a_server_would_have_published(gtfs, tmp_path):
    tables = replay(gtfs, tmp_path, JOURNEY, "--feeds-every", 120)
    states = [row["state"] for row in tables["matches"]]
    assert states == ["Tracking"] * 3 + ["In Progress"] * 15 + ["Completed"]
    visits = [(row["stop_id"], int(row["departure_time"])) for row in tables["stop_visits"]]
    assert visits == [(stop, at("08:01:00") + 120 * n) for n, stop in enumerate("ABCDE")]
    at_e = [row for row in tables["predictions"] if (row["trip_id"], row["stop_id"]) == ("T1", "E")]
    assert {int(row["arrival_time"]) for row in at_e[2:]} == {at("08:09:00")}
    first = tmp_path / "out" / "feeds" / str(at("08:00:00"))
    assert {path.name for path in first.iterdir()} == {"trip_updates.pb", "vehicle_positions.pb"}


def test_replay_never_looks_ahead(gtfs, tmp_path):
    whole, part = replay(gtfs, tmp_path, JOURNEY), replay(gtfs, tmp_path, JOURNEY[:9])
    for table in ["matches", "predictions"]:
        assert part[table] == whole[table][: len(part[table])] != []


def test_replay_can_ignore_a_column(gtfs, tmp_path):
    matches = replay(gtfs, tmp_path, JOURNEY, "--ignore", "trip_id")["matches"]
    reasons = [row["reason"] for row in matches]
    assert reasons[0] == "trip_unclear"
    assert "matched_by_movement" in reasons


def test_the_command_line_overrides_the_environment_which_overrides_the_file(start, gtfs, tmp_path):
    settings = tmp_path / "timepoint.toml"
    settings.write_text(f'gtfs = "{gtfs}"\nnow = 2024-05-06T07:00:00\n')
    variable = {"TIMEPOINT_NOW": "2024-05-06T08:00:00"}
    for env, options, clock in [
        ({}, [], "07:00"),
        (variable, [], "08:00"),
        (variable, ["--now", "2024-05-06T09:00:00"], "09:00"),
    ]:
        server = start("serve", "--config", settings, *options, env=env)
        assert f"2024-05-06 {clock}" in server.banner
        server.stop()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("htpp = 1", '"htpp"'), ("\nhttp = ", "line 2"), ("poll_every = 0", "--poll-every")],
)
def test_a_bad_setting_is_an_error(gtfs, tmp_path, text, cause):
    (tmp_path / "timepoint.toml").write_text(text)
    refused = run("serve", "--gtfs", gtfs, "--config", "timepoint.toml", *FREE_PORTS, cwd=tmp_path)
    assert refused.returncode != 0
    assert cause in refused.stderr


@pytest.mark.parametrize(("busy", "free"), [("--http", "--mqtt"), ("--mqtt", "--http")])
def test_a_port_in_use_is_one_clear_line(gtfs, tmp_path, busy, free):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        refused = run("serve", "--gtfs", gtfs, busy, address, free, "127.0.0.1:0", cwd=tmp_path)
    [line] = refused.stderr.splitlines()
    assert f"{address} (choose another with {busy})" in line
