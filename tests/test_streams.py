"""Boards and maps as server-sent events: a first state, then changes."""

import json
import socket
import time
from contextlib import contextmanager
from itertools import takewhile
from urllib.parse import urlsplit

import pytest

import junction
from agency import Agency, fix
from junction import BUS
from tiny_feed import place

BOARD, MAP = "/v2/stream/departureboards", "/v2/stream/vehiclepositions"
# From A to 100 m short of C.
WEST = f"boundingBox=9.94,-84.051,9.92,{place(900)['longitude']}"


@pytest.fixture
def server(start, tmp_path):
    return junction.serve(start, tmp_path)


def parse(lines):
    deadline = time.monotonic() + 30
    for line in lines:
        assert time.monotonic() < deadline, "it never happened"
        if line.startswith(b"event: "):
            yield line[7:].decode().strip(), json.loads(next(lines).removeprefix(b"data: "))


@contextmanager
def listen(server, path):
    with server.get(path, stream=True) as reply:
        assert (reply.status_code, reply.headers["Content-Type"]) == (200, "text/event-stream")
        yield parse(reply.iter_lines(chunk_size=None))


def delays(collection):
    features = [feature["properties"] for feature in collection["features"]]
    return {it["vehicle_id"]: it["delay"] for it in features}


def test_a_board_is_sent_again_for_a_report_a_cancellation_and_a_notice(server):
    with listen(server, f"{BOARD}?aswIds=3") as events:
        assert next(events) == ("board", server.get("/v2/pid/departureboards?aswIds=3").json())

        server.report(fix(1000, "08:04:00", "tram", trip_id="T3", latitude=9.935))
        name, board = next(events)
        assert (name, board["departures"][1]["trip"]["id"]) == ("board", "T3")
        assert board["departures"][1]["delay"] == {"is_available": True, "minutes": 0, "seconds": 0}

        server.api("POST", "service-changes/", 201, json={"kind": "cancel_trip", "trip_id": "T5"})
        cancelled = [
            it["trip"] for it in next(events)[1]["departures"] if it["trip"]["is_canceled"]
        ]
        assert [trip["id"] for trip in cancelled] == ["T4", "T5"]

        notice = {"description_text": "Closed", "stops": ["C"], "severity_level": "SEVERE"}
        server.api("POST", "alerts/", 201, json=notice)
        assert [it["text"] for it in next(events)[1]["infotexts"]] == ["Closed"]


def test_a_board_counts_down_with_no_news(serve):
    with listen(serve(now="08:02:27"), f"{BOARD}?ids=C&limit=1") as events:
        minutes = [next(events)[1]["departures"][0]["departure_timestamp"]["minutes"] for _ in "12"]
    assert minutes == ["2", "1"]


def test_a_map_gets_only_what_changes_in_its_box(server):
    with listen(server, f"{MAP}?{WEST}") as events:
        assert next(events) == ("state", server.get(f"/v2/public/vehiclepositions?{WEST}").json())

        server.report(fix(1000, "08:04:00", "tram", trip_id="T3", latitude=9.935))
        server.report(fix(0, "08:04:00", "second", trip_id="T1"))
        name, change = next(events)
        assert (name, list(delays(change)), change["removed"]) == ("change", ["second"], [])

        server.report(fix(800, "08:04:06", BUS, trip_id="T1"))
        assert delays(next(events)[1]) == {BUS: 54}

        server.report(fix(950, "08:04:20", BUS, trip_id="T1"))
        _, change = next(events)
        assert (change["features"], change["removed"]) == ([], [BUS])


def test_a_bad_query_gets_an_error_and_no_stream(server):
    paths = [BOARD, f"{BOARD}?ids=nowhere", f"{MAP}?boundingBox=here"]
    assert [server.get(path).json()["error_status"] for path in paths] == [400, 404, 400]


def test_a_stream_ends_when_its_token_is_revoked(serve):
    server = serve("--riders-need-token")
    made = Agency(server).add("token", role="rider")
    with listen(server, f"{MAP}?token={made['token']}") as events:
        assert next(events)[0] == "state"
        server.api("DELETE", f"token/{made['id']}/", 204)
        assert list(events) == []


def test_an_open_stream_does_not_delay_a_stop(server):
    with listen(server, MAP) as events:
        next(events)
        began = time.monotonic()
        assert server.stop() == 0
    assert time.monotonic() - began < 3


def test_a_client_that_stops_reading_holds_nobody_back_and_is_brought_up_to_date(server):
    # These make a board of 600 kB, so that a socket holds only a few.
    for index in range(20):
        notice = {
            "description_text": f"{index:.<30000}",
            "stops": ["C"],
            "severity_level": "SEVERE",
        }
        server.api("POST", "alerts/", 201, json=notice)
    rounds, path, address = 25, f"{BOARD}?ids=C", urlsplit(server.url)
    move = {"kind": "change_platform", "trip_id": "T2", "stop_id": "C"}

    def platforms(events):
        return (board["departures"][1]["stop"]["platform_code"] for _, board in events)

    with socket.socket() as stalled, listen(server, path) as events:
        stalled.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 256 * 1024)
        stalled.settimeout(30)
        stalled.connect((address.hostname, address.port))
        stalled.sendall(f"GET {path} HTTP/1.0\r\n\r\n".encode())
        for platform in map(str, range(rounds)):
            server.api("POST", "service-changes/", 201, json=move | {"platform": platform})
            assert platform in platforms(events)
        late = platforms(parse(stalled.makefile("rb")))
        assert len(list(takewhile(lambda it: it != platform, late))) < rounds - 5
