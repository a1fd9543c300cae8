"""Past each limit in docs/limits.md the refusal is clear, and the server carries on."""

import contextlib
import os
import re
import resource
import sys
import zipfile

import pytest
import requests

import wire
from agency import Agency, fix
from devices import Paho, Refused
from server import TOKEN, eventually, run
from test_polling import late_bus
from tiny_feed import place

MIB = 1 << 20

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it limits another process")


def capped(server):
    """The server can take 400 MiB more than it has, and a minute of CPU time. Then it is killed."""
    with open(f"/proc/{server.process.pid}/status") as status:
        taken = int(re.search(r"VmData:\s+(\d+)", status.read())[1]) * 1024
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (taken + 400 * MIB,) * 2)
    resource.prlimit(server.process.pid, resource.RLIMIT_CPU, (60, 60))
    return server


def assert_unharmed(server):
    assert server.report(fix(250, "08:04:00", trip_id="T1"))["accepted"] == 1
    assert server.board("C")[0]["delay"]["seconds"] == pytest.approx(180, abs=1)


def filled(start, item, end):
    return start + item * ((16 * MIB - len(start + end)) // len(item)) + end


def test_a_request_past_a_limit_is_refused_with_its_cause(serve):
    server = capped(serve())
    crowd, nest = filled(b"[", b'{"a":0},', b"0]"), b"[" * 60_000
    giant = b"[[" + b"0," * MIB + b"0]]"
    for path, body, status, cause in [
        ("/api/telemetry/", crowd, 400, "over 250000 items"),
        ("/api/telemetry/", giant, 400, "item 0 is larger than 1 MiB"),
        ("/v1/jis/events", crowd, 422, "over 250000 items"),
        ("/v1/jis/events", nest, 422, "recursion limit"),
        ("/v1/vehiclepositions", b"<m>" + b"<spoj/>" * 250_001, 422, "over 250000 <spoj>"),
        ("/v1/vehiclepositions", filled(b"<m>", b"<a>", b""), 422, "must be XML"),
        ("/api/osmand/", b"a=1&" * 20_000, 413, "64 KiB"),
        ("/api/company/", b" " * 70_000, 413, "64 KiB"),
        ("/api/company/", b'{"name": ' + nest, 400, "recursion limit"),
        ("/api/company/", b'{"name": "%s"}' % (b"x" * 4097), 400, "4096 bytes"),
        ("/api/company/", b'{"name": "x", "id": "%s"}' % (b"x" * 256), 400, "255 bytes"),
    ]:
        reply = server.call("POST", path, TOKEN, data=body)
        assert (path, reply.status_code, cause in reply.text) == (path, status, True), reply.text

    deep = b'<m><spoj spoj="1">' + b"<a>" * MIB
    assert server.call("POST", "/v1/vehiclepositions", TOKEN, data=deep).ok
    assert server.metric("timepoint_reports_refused_total", reason="report_too_long") == 1
    [refusal] = server.report(fix(0, "08:04:00", "V" * 256))["rejected"]
    assert refusal["reason"] == "vehicle_id_too_long"
    assert server.get("/v2/pid/departureboards?" + "ids=A&" * 11_000).status_code == 414
    head = b"GET /health HTTP/1.1\r\nCookie: " + b"x" * 140_000
    assert b" 431 " in wire.read_to_end(wire.connect(wire.http_port(server), head))
    with Paho(server.mqtt_port, TOKEN) as device, pytest.raises(Refused):
        device.publish("V1", place(0) | {"note": "x" * 70_000})
    assert_unharmed(server)


def test_large_bodies_share_a_bounded_room_and_small_ones_are_still_taken(serve):
    server = capped(serve())
    unfinished = wire.post_head("/api/telemetry/", 16 * MIB) + b" " * (16 * MIB - 1)

    def status():
        with contextlib.suppress(requests.ConnectionError):
            body = b"[" + b" " * 2 * MIB + b"]"
            return server.call("POST", "/api/telemetry/", TOKEN, data=body).status_code

    with contextlib.ExitStack() as clients:
        for _ in range(40):
            with contextlib.suppress(ConnectionError):
                clients.enter_context(wire.connect(wire.http_port(server), unfinished))
        assert status() != 200
        assert_unharmed(server)
    eventually(lambda: status() == 200)


def test_whoever_stalls_is_timed_out(start, gtfs):
    """They all stall at once, since the longest wait is 75 s."""
    with zipfile.ZipFile(gtfs, "a") as archive:
        archive.writestr("map.png", os.urandom(16 * MIB))
    with wire.Faulty() as site:
        site.cure, url = gtfs.read_bytes(), f"{site.url}/hang"
        inputs = ["--positions", url, "--telmax", "127.0.0.1:0"]
        server = start("serve", "--gtfs", url, "--now", "2024-05-06T08:04", *inputs)
        site.cure = None
        add_sensors(Agency(server).register(), site, ["hang"])
        http, tcp = wire.http_port(server), int(re.search(r"tcp://.*:(\d+)", server.banner)[1])
        download = b"GET /feed/schedule/feed.zip HTTP/1.1\r\nHost: test\r\n\r\n"
        reader = wire.connect(http, download, receive_bytes=4096)
        body = wire.connect(http, wire.post_head("/api/telemetry/", 100) + b"[")
        reload = wire.post_head("/api/timetable/reload/", 0, "Connection: close")
        reload = wire.connect(http, reload)
        mute = [
            wire.connect(server.mqtt_port),
            wire.connect(server.mqtt_port, b"\x10\x40\x00"),
            wire.connect(tcp, b"<M><V "),
            wire.connect(http),
            wire.connect(http, b"GET /health HTTP/1.1\r\nHo"),
        ]
        assert_unharmed(server)
        # To PostgreSQL's client, a web server is a database that never answers.
        database = f"postgres://test@127.0.0.1:{site.server_port}/test"
        assert "does not answer" in run("token", "list", "--database", database).stderr
        assert b" 408 " in wire.read_to_end(body)
        assert b"timed out" in wire.read_to_end(reload)
        assert [wire.read_to_end(client) for client in mute] == [b""] * len(mute)
        assert 0 < len(wire.read_to_end(reader)) < 16 * MIB
        assert re.search("cannot poll the positions.*timed out", server.log())
        assert re.search('"hang".*timed out', server.log())


def add_sensors(agency, site, faults):
    agency.add("data-provider", id="gps", name="GPS")
    sensor = {
        "equipment": agency.add("equipment", data_provider="gps", vehicle="V1")["id"],
        "provides_position": True,
        "source_type": "http",
        "source_json_mapping": {"paths": {"lat": "y", "lon": "x"}},
    }
    for fault in faults:
        agency.add("sensor", id=fault, source_http_url=f"{site.url}/{fault}?k=secret", **sensor)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("loop", "redirect"), ("endless", "larger than 64 MiB"), ("crowd", "over 250000 entities")],
)
def test_a_faulty_positions_url_is_reported_until_it_is_cured(serve, fault, cause):
    with wire.Faulty() as site:
        url = f"{site.url}/secret/{fault}?k=secret"
        server = capped(serve("--positions", url, "--poll-every", 1))
        eventually(lambda: cause in server.log())
        site.cure = late_bus()
        eventually(lambda: server.board("C")[0]["delay"]["seconds"])
    assert "secret" not in server.log() + str(site.referrers)


def test_faulty_sensors_are_reported_together(agency):
    causes = {"empty": "not JSON", "endless": "4 MiB", "loop": "redirect", "rubbish": "not JSON"}
    server = capped(agency.server)
    with wire.Faulty() as site:
        add_sensors(agency, site, causes)
        line = ".*".join(f'"{fault}":[^;]*{cause}' for fault, cause in causes.items())
        eventually(lambda: re.search(line, server.log()))
    assert "secret" not in server.log()
    assert agency.api("GET", "position/") == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("loop", "redirect"), ("empty", "zip"), ("rubbish", "zip"), ("endless", "not a zip")],
)
def test_a_faulty_timetable_url_leaves_the_timetable_in_force(start, gtfs, fault, cause):
    with wire.Faulty() as site:
        site.cure = gtfs.read_bytes()
        url = f"{site.url}/{fault}"
        server = capped(start("serve", "--gtfs", url, "--now", "2024-05-06T08:04"))
        site.cure = None
        assert cause in server.api("POST", "timetable/reload/", 422)["detail"]
    assert server.metric("timepoint_timetable_failing") == 1
    assert_unharmed(server)
