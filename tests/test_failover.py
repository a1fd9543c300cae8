"""Several servers on one PostgreSQL database."""

import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from agency import Agency, fix, run_request
from devices import Paho
from server import TOKEN, eventually, run
from test_durability import Load, live_picture
from tiny_feed import at


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_standby_takes_over_with_all_that_was_acknowledged(serve, postgres, redis, blow):
    options = ["--database", postgres.new_database(), "--redis", redis.url]
    leader, load = Agency(serve(*options, now="08:00:00")).register().server, Load()
    with ThreadPoolExecutor() as pool:
        standby = pool.submit(serve, *options, now="08:01:00")
        working = pool.submit(load.until_stopped, leader)
        eventually(lambda: len(load.reports) > 300 and len(load.states) > 10)
        assert not standby.done()
        leader.process.send_signal(blow)
        successor = standby.result(timeout=10)
        assert successor.get("/ready").ok
        eventually(lambda: (redis.client.get("timepoint:writer") or "").startswith("2 "))
        taken_over = successor.api("GET", f"position/?since={at('08:00:00')}")
        leader.process.send_signal(signal.SIGCONT)
        assert leader.process.wait(timeout=30) != 0
        working.result()

    assert blow == signal.SIGKILL or "another server has taken over" in leader.log()
    assert successor.api("GET", f"position/?since={at('08:00:00')}") == taken_over
    assert redis.client.get("timepoint:writer").startswith("2 ")
    load.check(successor, since=at("08:00:00"))


def test_a_leader_outlasts_a_restart_of_the_database(serve, postgres):
    agency = Agency(serve("--database", postgres.new_database(), now="08:00:00")).register()
    server, run = agency.server, agency.under_way()
    postgres.stop()
    try:
        eventually(lambda: server.get("/ready").status_code == 503)
        assert server.board("C")[0]["delay"]["seconds"] == -180
    finally:
        postgres.start()
    eventually(lambda: server.get("/ready").ok)
    eventually(
        lambda: server.call("POST", "/api/telemetry/", TOKEN, json=[fix(900, "08:00:20")]).ok
    )
    assert agency.state(run) == "In Progress"
    assert "secret" not in server.log()


def test_a_leader_whose_writes_stall_gives_up_the_lease(serve, postgres):
    server = serve("--database", url := postgres.new_database())
    with postgres.session(url) as ask, Paho(server.mqtt_port, TOKEN) as device:
        ask("BEGIN; LOCK TABLE journal; SELECT 1")
        device.publish("V1", fix(0, "08:04:00"), qos=0)
        leases = (
            "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock'"
        )
        leases += " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
        assert ask(leases) != "0"
        eventually(lambda: ask(leases) == "0", 60)
    assert server.process.wait(timeout=30) != 0
    assert "stalled" in server.log()


def test_a_data_folder_is_copied_whole_into_an_empty_database(agency, serve, postgres, tmp_path):
    url, run_id = postgres.new_database(), agency.under_way()
    reader, before = agency.token("reader"), live_picture(agency.server)

    def copy():
        return run("copy-data", "--database", url, cwd=tmp_path)

    assert "stop the server first" in copy().stderr
    agency.server.stop()
    assert copy().returncode == 0
    assert "already holds" in copy().stderr

    after = Agency(serve("--database", url, "--data", "unused", now="08:00:20"))
    assert live_picture(after.server) == before
    assert len(after.api("GET", "position/", token=reader)) == 7
    assert after.api("POST", "create-run/", 422, json=run_request("V2", "ben"))
    after.server.report(fix(1100, "08:01:00"))
    assert [it["stop_id"] for it in after.api("GET", f"runs/{run_id}/stop-visits/")] == list("ABC")
    assert not (tmp_path / "unused").exists()
