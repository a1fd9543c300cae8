"""Data that a released version wrote still opens, whole. make_stored.py writes the samples."""

import contextlib
import gzip
import json
import shutil
import sqlite3
import subprocess

import pytest

from agency import PASSWORD, fix
from make_stored import FOLDER, NOW, ask
from server import SETTINGS, both_databases, run
from services import SEARCH_PATH

VERSIONS = sorted(path.name.removesuffix(".db.gz") for path in FOLDER.glob("*.db.gz"))


def sample(version, kind):
    return gzip.decompress((FOLDER / f"{version}.{kind}.gz").read_bytes())


def unpack(version, folder):
    folder.mkdir()
    (folder / "timepoint.db").write_bytes(sample(version, "db"))
    return folder


def as_then(now, then):
    """Without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_then, now, then))
    return now


def assert_whole(version, start, *options):
    # There is no such file, so the stored timetable is used.
    server = start("serve", "--gtfs", "gtfs.zip", "--now", NOW, *options)
    expected = json.loads(sample(version, "json"))
    for path, answer in expected["answers"].items():
        assert (path, as_then(ask(server, path), answer)) == (path, answer)
    [position] = server.feed("vehicle_positions").entity
    assert (position.id, position.vehicle.trip.trip_id) == ("V2", "T2")
    for role, token in expected["tokens"].items():
        assert server.api("GET", "session/", token=token)["role"] == role
    assert server.api("POST", "login/", token=None, json={"username": "ana", "password": PASSWORD})
    later = fix(700, "08:16:10", "V2")
    assert server.report(later, token=expected["tokens"]["device"])["accepted"] == 1
    assert server.stop() == 0
    [warning] = [line for line in server.log().splitlines() if " WARN " in line]
    assert "gtfs.zip" in warning


@both_databases
@pytest.mark.parametrize("version", VERSIONS)
def test_a_released_versions_data_opens_whole(start, tmp_path, version):
    if url := SETTINGS.get("TIMEPOINT_DATABASE"):
        psql = [shutil.which("psql", path=SEARCH_PATH), "-qX", "-v", "ON_ERROR_STOP=1", url]
        subprocess.run(psql, input=sample(version, "sql"), check=True, capture_output=True)
    else:
        unpack(version, tmp_path / "timepoint-data")
    assert_whole(version, start)


def contents(folder):
    with contextlib.closing(sqlite3.connect(folder / "timepoint.db")) as data:
        return list(data.iterdump())


def test_a_backup_is_restored_whole_and_neither_step_changes_the_format(start, tmp_path):
    data = unpack(VERSIONS[0], tmp_path / "timepoint-data")
    before = contents(data)
    assert run("backup", "monday", cwd=tmp_path).returncode == 0
    assert contents(data) == before

    restore = ["backup", data, "--data", "monday"]
    (data / "timepoint.db").rename(data / "timepoint.db-wal")
    assert "already holds" in run(*restore, cwd=tmp_path).stderr
    shutil.rmtree(data)
    assert run(*restore, cwd=tmp_path).returncode == 0
    assert contents(data) == before
    assert_whole(VERSIONS[0], start)
    assert contents(tmp_path / "monday") == before
