"""Writes a sample of the stored format, with what its server answered, for later versions to open.

Run it with the build that is being released, and keep the earlier samples:

    cargo build && target/venv/bin/python tests/make_stored.py VERSION
"""

import contextlib
import gzip
import json
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import tiny_feed
from agency import Agency, fix, run_request
from rabbit import free_port
from server import TOKEN, Server, eventually, run
from services import SEARCH_PATH, Postgres

FOLDER = Path(__file__).parent / "stored"
# When the answers were given.
NOW = tiny_feed.at("08:16:10")
KINDS = ["company", "operator", "data-provider", "vehicle", "equipment", "equipment-log", "sensor"]
KINDS += ["token", "alerts", "service-changes", "preset"]


def ask(server, path):
    return json.loads(server.call("GET", path, TOKEN).text.replace(server.url, ""))


def register(agency):
    """Returns a secret of each sort."""
    agency.register()
    agency.add("data-provider", id="gps", name="Sledování", company=["ucr"])
    agency.add("equipment", id="box", data_provider="gps", vehicle="V1", brand="Box")
    mapping = {"paths": {"lat": "y", "lon": "x"}, "units": {"speed": "kmh"}}
    agency.add("sensor", id="aerial", equipment="box", source_json_mapping=mapping)
    agency.add("alerts", id="works", header_text={"es": "Obras"}, routes=["R1"], stops=["B"])
    agency.add("preset", id="hall", query="ids=C")
    agency.add("company", id="gone", name="Gone")
    agency.api("DELETE", "company/gone/", 204)
    tomorrow = {"trip_id": "T1", "start_date": "20240507"}
    for change in [
        {"kind": "cancel_trip", "trip_id": "T2", "start_date": "20240507"},
        {"kind": "change_platform", "stop_id": "A", "platform": "2"} | tomorrow,
        {"kind": "close_stops", "stop_ids": ["B"], "alert": "Closed"} | tomorrow,
        {"kind": "short_turn", "stop_id": "D"} | tomorrow,
        {"kind": "add_trip", "start_time": "09:00:00"} | tomorrow,
        {"kind": "assign_vehicle", "vehicle_id": "V1"} | tomorrow,
        {"kind": "release_vehicle", "vehicle_id": "V2"} | tomorrow,
        {"kind": "detour", "stop_ids": ["C"], "path": [[-84.044, 9.931], [-84.038, 9.931]]}
        | {"route_id": "R1", "start_date": "20240508"},
    ]:
        agency.add("service-changes", **change)
    return {"device": agency.token("device", vehicle="V2"), "driver": agency.sign_in("ana")}


def work(folder):
    """A morning over three starts, so that some reports and visits are filed and some are not."""

    def serve(now, *options):
        arguments = ["serve", "--gtfs", "gtfs.zip", "--now", now, *options]
        return Agency(Server(arguments, folder, {"TIMEPOINT_ADMIN_TOKEN": TOKEN}))

    tiny_feed.write(folder / "gtfs.zip")
    # With its broker down, events wait in the outbox.
    agency = serve(tiny_feed.at("08:00:00"), "--amqp", f"amqp://127.0.0.1:{free_port()}")
    tokens, ended = register(agency), agency.under_way()
    agency.api("POST", "create-run/", 422, json=run_request("V2", "ben"))
    agency.update(ended, "cancel_run", 422)
    agency.server.report(fix(1100, "08:00:50", speed=7.5, bearing=90, odometer=1234.5))
    agency.update(ended, "run_interrupted", actor_role="operator")
    agency.server.stop()

    agency = serve(tiny_feed.at("08:16:00"))
    with contextlib.closing(sqlite3.connect(folder / "timepoint-data/timepoint.db")) as data:
        eventually(lambda: data.execute("SELECT 1 FROM traces").fetchall())
    tiny_feed.write(folder / "gtfs.zip", tiny_feed.files(dates="20240601,20241231"))
    agency.api("POST", "timetable/reload/")
    hints = {"trip_id": "T2", "start_date": "20240506", "occupancy_percentage": 40}
    for minute in range(11, 17):
        agency.server.report(fix(2000 - 250 * (minute - 11), f"08:{minute}:00", "V2", **hints))
    agency.server.report({"vehicle_id": "V3", "occupancy_count": 12})
    paths = [f"/api/{name}/" for name in [*KINDS, "runs", "position", "occupancy", "stop-status"]]
    for it in agency.api("GET", "runs/"):
        paths += [f"/api/runs/{it['run_id']}/{part}/" for part in ["history", "stop-visits"]]
    paths.append("/api/reports/punctuality/?by=stop")
    answers = {path: ask(agency.server, path) for path in paths}
    timetables = ask(agency.server, "/api/timetable/")
    answers["/api/timetable/"] = {key: timetables[key] for key in ["in_force", "waiting"]}
    assert agency.server.stop() == 0
    return {"tokens": tokens, "answers": answers}


def main(version):
    with tempfile.TemporaryDirectory() as name, contextlib.closing(Postgres()) as postgres:
        folder, url = Path(name), postgres.new_database()
        expected = work(folder)
        for command in [("backup", "copy"), ("copy-data", "--database", url)]:
            run(*command, cwd=folder).check_returncode()
        with contextlib.closing(sqlite3.connect(folder / "copy/timepoint.db")) as data:
            tables = data.execute("SELECT name FROM sqlite_schema WHERE type = 'table'").fetchall()
            for (table,) in tables:
                assert data.execute(f"SELECT 1 FROM {table}").fetchall(), f"{table} is empty"
        dump = [shutil.which("pg_dump", path=SEARCH_PATH), "--no-owner", url]
        # An older psql does not know these two commands.
        sql = re.sub(rb"(?m)^\\(un)?restrict .*", b"", subprocess.check_output(dump))
        sqlite = (folder / "copy/timepoint.db").read_bytes()
    (FOLDER / f"{version}.db.gz").write_bytes(gzip.compress(sqlite))
    (FOLDER / f"{version}.sql.gz").write_bytes(gzip.compress(sql))
    (FOLDER / f"{version}.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode()))


if __name__ == "__main__":
    main(sys.argv[1])
