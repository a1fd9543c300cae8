"""What was acknowledged is never lost, and what cannot be stored is never acknowledged."""

import contextlib
import itertools
import os
import random
import resource
import sqlite3
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

from agency import CONFIRM, Agency, fix, run_request
from devices import Paho, Refused
from server import FREE_PORTS, TOKEN, NotStored, both_databases, eventually, run
from tiny_feed import at, place

KILL_ROUNDS = int(os.environ.get("KILL_ROUNDS", "4"))


def live_picture(server):
    feeds = [list(server.feed(name).entity) for name in ["vehicle_positions", "trip_updates"]]
    return feeds, [run | {"url": None} for run in server.api("GET", "runs/")]


@both_databases
def test_a_restart_brings_back_runs_claims_positions_and_predictions(agency, serve):
    run = agency.under_way()
    agency.server.report(fix(2000, "08:00:00", "V2", trip_id="T2", occupancy_percentage=40))
    before = live_picture(agency.server)
    agency.server.kill()

    after = Agency(serve(now="08:00:20"))
    assert live_picture(after.server) == before
    assert after.api("POST", "create-run/", 422, json=run_request("V2", "ben"))
    after.server.report(fix(1100, "08:01:00"))
    assert [it["stop_id"] for it in after.api("GET", f"runs/{run}/stop-visits/")] == list("ABC")


@both_databases
def test_a_run_that_fell_silent_while_the_server_was_down_is_lost_and_then_expires(agency, serve):
    run = agency.under_way()
    agency.server.kill()
    after = Agency(serve(now="08:11:00"))
    assert after.events(run)[-2:] == ["run_tracking_lost", "run_tracking_expired"]
    assert after.state(after.create()) == "Initialized"


class Load:
    """Clients that work until the server is gone, and note what it acknowledged."""

    def __init__(self):
        self.serials, self.reports, self.states, self.companies = (
            itertools.count(),
            set(),
            {},
            set(),
        )

    def report(self):
        return place(random.uniform(0, 100)) | {"odometer": next(self.serials), "trip_id": "T2"}

    def by_http(self, server):
        while True:
            batch = [self.report() | {"vehicle_id": f"H{number}"} for number in range(5)]
            assert server.report(*batch)["accepted"] == 5
            self.reports.update(it["odometer"] for it in batch)

    def by_mqtt(self, server):
        with Paho(server.mqtt_port, Agency(server).token("fleet")) as device:
            while True:
                device.publish("M1", report := self.report())
                self.reports.add(report["odometer"])

    def by_driver(self, server):
        agency = Agency(server)
        for stale in agency.api("GET", "runs/?live=true&operator_id=ana"):
            agency.update(stale["run_id"], "cancel_run")
        while True:
            self.states[run := agency.create()] = "Initialized"
            for event in [CONFIRM, "cancel_run"]:
                self.states[run] = agency.update(run, event)["run_lifecycle_state"]
            self.companies.add(agency.add("company", name="More")["id"])

    def until_stopped(self, server):
        def work(client):
            # A server that has lost its lease may answer 503 before it ends.
            with contextlib.suppress(requests.RequestException, Refused, OSError, NotStored):
                client(server)

        with ThreadPoolExecutor() as pool:
            list(pool.map(work, [self.by_http, self.by_mqtt, self.by_driver]))

    def check(self, server, since):
        order = ["Initialized", "Confirmed", "Cancelled"]
        stored = server.api("GET", f"position/?since={since}")
        assert self.reports <= {it["odometer"] for it in stored}
        for run_id, state in self.states.items():
            assert order.index(Agency(server).state(run_id)) >= order.index(state)
        assert self.companies <= {it["id"] for it in server.api("GET", "company/")}


@both_databases
def test_killing_the_server_under_load_loses_nothing_acknowledged(agency, serve):
    server, totals, moments = agency.server, [0, 0], random.Random(1)
    for round in range(KILL_ROUNDS):
        load = Load()
        threading.Timer(moments.uniform(0.1, 1.2), server.kill).start()
        load.until_stopped(server)
        server.kill()
        server = serve(now=f"08:{round + 1:02}:00")
        load.check(server, since=at("08:00:00") + 60 * round)
        totals = [totals[0] + len(load.reports), totals[1] + len(load.states)]
    print(f"{KILL_ROUNDS} rounds kept {totals[0]} reports and {totals[1]} runs")
    assert min(totals) > 0


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_a_full_disk_gives_errors_while_boards_answer_and_heals_when_there_is_room(agency):
    server, run = agency.server, agency.under_way()
    # No write may go past the first page of any file.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    agency.api("POST", "telemetry/", 503, json=[fix(900, "08:00:20")])
    agency.update(run, "run_interrupted", 503)
    agency.api("POST", "create-run/", 503, json=run_request("V2", "ben", "T2"))
    agency.api("POST", "company/", 503, json={"name": "More"})
    with Paho(server.mqtt_port, TOKEN) as device, pytest.raises(Refused):
        device.publish("V1", fix(950, "08:00:25"))
    assert server.board("C")[0]["delay"]["seconds"] == -180
    assert (agency.state(run), server.metric("timepoint_store_failing")) == ("In Progress", 1)

    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    retry = [fix(1100, "08:00:50")]
    eventually(lambda: server.call("POST", "/api/telemetry/", TOKEN, json=retry).ok)
    assert len(agency.api("GET", "position/?vehicle=V1")) == 8
    assert (agency.state(run), server.metric("timepoint_store_failing")) == ("In Progress", 0)


@both_databases
def test_a_clean_stop_stores_reports_that_nobody_waited_for(agency, serve):
    with Paho(agency.server.mqtt_port, agency.token("fleet")) as device:
        device.publish("V1", place(0), qos=0)
        eventually(lambda: agency.server.metric("timepoint_reports_accepted_total"))
    assert agency.server.stop() == 0
    assert len(serve().api("GET", "position/")) == 1


def test_a_backup_made_while_serving_can_be_served(agency, serve, tmp_path):
    agency.under_way()
    before, copy = live_picture(agency.server), tmp_path / "copy? #1 ñ"
    assert run("backup", copy, cwd=tmp_path).returncode == 0
    assert "already holds" in run("backup", copy, cwd=tmp_path).stderr
    assert "no Timepoint data" in run("backup", "other", "--data", "absent", cwd=tmp_path).stderr
    assert live_picture(serve("--data", copy, now="08:00:20")) == before


def test_a_second_server_and_data_from_a_newer_version_are_refused(serve, gtfs, tmp_path):
    def refusal():
        refused = run("serve", "--gtfs", gtfs, *FREE_PORTS, cwd=tmp_path)
        assert refused.returncode == 1
        return refused.stderr

    server = serve()
    assert "another server" in refusal()
    server.stop()
    with contextlib.closing(sqlite3.connect(tmp_path / "timepoint-data/timepoint.db")) as data:
        data.executescript(
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)"
            " VALUES (999, 'from the future', 1, x'00', 0)"
        )
    assert "newer version" in refusal()


@both_databases
def test_old_reports_and_then_old_runs_are_forgotten(agency, start, gtfs):
    agency.update(agency.under_way(), "run_interrupted")
    server = agency.server
    for days, counts in [(1, [7, 1]), (15, [0, 1]), (91, [0, 0])]:
        server.stop()
        server = start("serve", "--gtfs", gtfs, "--now", at("08:00:00") + days * 86_400)
        eventually(
            lambda server=server, counts=counts: (
                [len(server.api("GET", path)) for path in ["position/", "runs/"]] == counts
            )
        )
    assert len(server.api("GET", "vehicle/")) == 2
