"""Stopping a server, and what its log says."""

import json
import re
import signal

import pytest

import wire
from agency import fix
from rabbit import free_port
from server import FREE_PORTS, TOKEN, eventually, run

NOW = "2024-05-06T14:00:00Z"


def warnings(server):
    return [line for line in server.log().splitlines() if " WARN " in line]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_stop_lets_a_request_finish_and_does_not_wait_for_idle_clients(serve, stop):
    server, body = serve(), json.dumps([fix(250, "08:04:00")]).encode()
    idle = wire.connect(wire.http_port(server))
    head = wire.post_head("/api/telemetry/", len(body), "Expect: 100-continue")
    sender = wire.connect(wire.http_port(server), head)
    assert b"100 Continue" in sender.recv(100)

    server.process.send_signal(stop)
    assert wire.read_to_end(idle) == b""
    sender.sendall(body)
    assert b'"accepted":1' in wire.read_to_end(sender)
    assert server.process.wait(timeout=30) == 0
    assert "stopped, with everything stored" in server.log()
    assert "slow clients" not in server.log()
    assert len(serve().api("GET", "position/")) == 1


def test_a_flood_of_bad_input_leaves_a_short_log(serve):
    server = serve()
    event = {"id": "1", "type": "x" * 4000, "header_text": "x", "last_modified_timestamp": 1}
    events = [event | {"active_period": "x" * 5000}]
    events.append(
        {"id": "2", "type": "INCIDENT", "header_text": "Fine", "active_period": {"start": NOW}}
        | {"last_modified_timestamp": NOW}
    )
    for _ in range(200):
        assert server.call("POST", "/v1/jis/events", TOKEN, json=events).ok
    server.report(*[{"vehicle_id": f"V{number}\n", "latitude": 99} for number in range(5000)])
    assert 100 < len(warnings(server)) < 120
    assert max(map(len, server.log().splitlines())) < 2100


@pytest.mark.parametrize("level", ["info", "trace"])
def test_each_unreachable_service_is_one_line_without_its_password(serve, level):
    address = f"ana:secret@127.0.0.1:{(port := free_port())}"
    services = {"redis": "redis", "amqp": "amqp", "broker": "mqtt", "positions": "http"}
    options = [f"--{name}={scheme}://{address}" for name, scheme in services.items()]
    server = serve(*options, env={"TIMEPOINT_LOG": level, "TIMEPOINT_ADMIN_TOKEN": TOKEN})
    for name in ["redis", "events", "broker"]:
        eventually(lambda name=name: server.metric(f"timepoint_{name}_failing"))
    eventually(lambda: server.metric("timepoint_failed_polls_total"))
    server.report(fix(250, "08:04:00"))
    assert server.stop() == 0
    for work in ["Redis", "send events", "the broker", "the positions"]:
        [line] = [line for line in warnings(server) if work in line]
        assert (line.count("refused"), f"127.0.0.1:{port}" in line) == (1, True)
    assert not re.search(f"secret|{TOKEN}", server.log())


@pytest.mark.parametrize(
    ("option", "url", "cause"),
    [
        ("--database", "postgres://ana:secret@127.0.0.1:{}/x", "refused"),
        ("--gtfs", "http://ana:secret@127.0.0.1:{}/x?key=secret", "refused"),
        ("--positions", "http://ana:secret@127.0.0.1:port/?key=secret", "invalid port"),
    ],
)
def test_a_start_that_fails_does_not_show_a_password(gtfs, tmp_path, option, url, cause):
    options = {"--gtfs": gtfs, option: url.format(free_port())}
    arguments = [f"{name}={value}" for name, value in options.items()]
    failed = run("serve", *arguments, *FREE_PORTS, cwd=tmp_path)
    assert cause in failed.stderr.splitlines()[0]
    assert (failed.returncode != 0, "secret" in failed.stderr) == (True, False)


def test_a_timetable_that_soon_ends_or_has_ended_is_one_line(start, gtfs):
    assert warnings(early := start("serve", "--gtfs", gtfs, "--now", "2024-12-24T12:00")) == []
    early.stop()
    server = start("serve", "--gtfs", gtfs, "--now", "2024-12-31T23:59:57")
    assert "ends on 2024-12-31, and no newer one is waiting" in warnings(server)[0]
    eventually(lambda: server.metric("timepoint_timetable_failing"))
    [_, ended] = warnings(server)
    assert "no trips today, 2025-01-01" in ended
