"""Programs written for Golemio get what they read. One is run, and the others are replayed."""

import json
import socket
from urllib.parse import urlsplit

import pytest
from golemio import GolemioClient
from golemio.errors import NotFoundError, UnauthorizedError
from google.transit.gtfs_realtime_pb2 import FeedMessage

import junction
from junction import BUS
from server import TOKEN, eventually

BOARD = "/v2/pid/departureboards"
KEY = {"x-access-token": "a-key-from-golemio"}
# The late bus at C, in every field that Home Assistant and the Qt client read.
BUS_ROW = {
    "arrival_timestamp": {
        "predicted": "2024-05-06T08:05:00-06:00",
        "scheduled": "2024-05-06T08:04:00-06:00",
    },
    "departure_timestamp": {
        "predicted": "2024-05-06T08:05:00-06:00",
        "scheduled": "2024-05-06T08:04:00-06:00",
        "minutes": "1",
    },
    "delay": {"is_available": True, "minutes": 1, "seconds": 60},
    "last_stop": {"id": "B", "name": "Stop B"},
    "route": {
        "short_name": "1",
        "type": 3,
        "is_night": False,
        "is_regional": False,
        "is_substitute_transport": False,
    },
    "stop": {"id": "C", "platform_code": "A"},
    "trip": {
        "id": "T1",
        "short_name": None,
        "direction": None,
        "headsign": "East",
        "is_air_conditioned": None,
        "is_at_stop": False,
        "is_canceled": False,
        "is_wheelchair_accessible": False,
    },
}


@pytest.fixture
def server(start, tmp_path):
    return junction.serve(start, tmp_path)


def pypi_client(server, key):
    client = GolemioClient(key, ssl=False)
    client.base_url, client.session.trust_env = urlsplit(server.url).netloc, False
    return client


def trips(board):
    return [row["trip"]["id"] for row in board["departures"]]


def pick(fields, *names):
    return [fields[name] for name in names]


def test_the_pypi_client_works_against_the_demo(start):
    client = pypi_client(start("demo", "--now", "2025-03-10T08:00:00"), "a-key-from-golemio")
    assert [it["service_id"] for it in client.getGTFSServices(date="2025-03-10")] == ["daily"]
    assert [it["route_short_name"] for it in client.getGTFSRoutes()] == list("1234")
    assert client.getGTFSRoute("1")["route_long_name"] == "Crosstown"
    some = client.getGTFSTrips(stop_id="1a08", date="2025-03-10")
    assert [it["shape_id"] for it in some] == ["1a"] * 10
    assert client.getGTFSTrips(stop_id="1a08", offset=9)[0] == some[9]
    assert client.getGTFSTrip(some[0]["trip_id"]) == some[0]
    assert client.getGTFSShape("1a")["features"][-1]["properties"]["shape_dist_traveled"] > 5

    stops = client.getGTFSAllStops(names=["Quarry and Castle", "Heron and Cooper"])["features"]
    assert [it["properties"]["stop_id"] for it in stops] == ["1a00", "1b17", "3a15", "3b00"]
    assert client.getGTFSStop("1a00") == stops[0]
    times = client.getGTFSStopTimes("1a00", time_from="10:00:00")
    assert "08:00:00" in [it["departure_time"] for it in times]
    assert "stop" not in times[0]

    eventually(lambda: len(client.getAllVehiclePositions()["features"]) >= 8)
    board = client.getDepartureBoards(ids=["1a08", "1b09"], skip=["canceled", "atStop"])
    assert [row["route"]["short_name"] for row in board["departures"]] == ["1"] * 20
    assert board["departures"][0]["departure_timestamp"]["predicted"].endswith("+01:00")
    assert any(row["delay"]["is_available"] for row in board["departures"])
    assert isinstance(client.getInfoTexts(), list)
    assert FeedMessage.FromString(client.getAlertsProtobuf()).IsInitialized()
    for read in ["getPidFeedProtobuf", "getVehiclePositionsProtobuf", "getTripUpdatesProtobuf"]:
        eventually(lambda read=read: FeedMessage.FromString(getattr(client, read)()).entity)
    with pytest.raises(NotFoundError):
        client.getGTFSStop("nowhere")


def test_the_pypi_client_reads_notices_and_knows_a_wrong_key(start, tmp_path):
    server = junction.serve(start, tmp_path, "--riders-need-token")
    client = pypi_client(server, TOKEN)
    assert [it["text_en"] for it in client.getInfoTexts()] == ["Expect delays"]
    [entity] = eventually(lambda: FeedMessage.FromString(client.getAlertsProtobuf()).entity)
    assert entity.id == f"alert-{junction.EVENT_ID}"
    with pytest.raises(UnauthorizedError):
        pypi_client(server, "wrong").getGTFSRoutes()


def test_golemio_mcp(server):
    query = "ids=C&ids=C2&limit=5&minutesAfter=60"
    board = server.get(f"{BOARD}?{query}", headers=KEY | {"Accept": "application/json"}).json()
    assert board["stops"][0]["stop_name"] == "Stop C"
    assert trips(board) == ["T1", "T3", "T2", "T4", "T5"]
    bus, tram = board["departures"][:2]
    assert bus == BUS_ROW
    assert (tram["route"]["short_name"], tram["trip"]["headsign"]) == ("2", "South")
    assert tram["delay"]["minutes"] is None
    assert tram["departure_timestamp"]["predicted"] == "2024-05-06T08:10:00-06:00"


def test_home_assistant(server):
    def get(path):
        return server.get(path, headers=KEY | {"Content-Type": "application/json; charset=utf-8"})

    board = get(f"{BOARD}?aswIds=3_1&limit=1000&minutesBefore=0&minutesAfter=4320").json()
    assert board["departures"][0] == BUS_ROW
    assert trips(board) == ["T1", "T2"] * 3 + ["T1"]
    assert board["departures"][2]["delay"]["is_available"] is False
    [stop] = board["stops"]
    assert pick(stop, "stop_name", "platform_code", "stop_lat") == ["Stop C", "A", 9.93]
    assert pick(stop, "zone_id", "wheelchair_boarding") == ["", 0]
    assert stop["stop_lon"] == pytest.approx(-84.0409, abs=1e-4)
    assert board["infotexts"][0]["text"] == "Čekejte zpoždění"

    # A first stop has no arrival, and no key may be missing there either.
    row = get(f"{BOARD}?aswIds=6_1&limit=1&minutesBefore=-5&minutesAfter=4320").json()
    assert trips(row) == ["T4"]
    for name, fields in BUS_ROW.items():
        assert row["departures"][0][name].keys() == fields.keys()

    live = get("/v2/vehiclepositions/T1?includeNotTracking=false&includePositions=false").json()
    assert live["geometry"]["coordinates"] == pytest.approx([-84.0432, 9.93], abs=1e-4)
    assert "all_positions" not in live["properties"]
    assert [get(path).status_code for path in ["/", f"{BOARD}?aswIds=99_1"]] == [200, 404]


def test_the_qt_client(server):
    query = "cisIds=53&minutesAfter=120&includeMetroTrains=true&mode=departures&order=real"
    query += "&filter=routeHeadingOnce&skip=canceled&limit=10"
    board = server.get(f"{BOARD}/?{query}", headers=KEY, allow_redirects=False).json()
    assert (trips(board), board["departures"][0]) == (["T1", "T3", "T2"], BUS_ROW)
    assert [it["platform_code"] for it in board["stops"]] == ["A", "B"]
    assert board["infotexts"] == [
        {
            "text": "Čekejte zpoždění",
            "text_en": "Expect delays",
            "valid_from": "2024-05-06T00:00:00-06:00",
            "valid_to": "2024-05-07T00:00:00-06:00",
            "display_type": "inline",
            "related_stops": ["C"],
        }
    ]

    query = "aswId=3_1&routeType=3&vehicleRegistrationNumber=1001"
    transfers = server.get(f"/v4/pid/transferboards?{query}", headers=KEY).json()
    assert trips(transfers) == ["T3", "T5"]
    assert transfers["departures"][0] == {
        "departure_timestamp": {"minutes": ["6"]},
        "route": {"short_name": "2", "type": 0},
        "stop": {"platform_code": "B"},
        "trip": {
            "id": "T3",
            "headsign": "South",
            "is_wheelchair_accessible": None,
            "is_guaranteed_transfer": False,
        },
        "icons": [],
        "substitution_text": None,
    }

    bus = server.get(f"/v2/public/vehiclepositions/{BUS}?scopes=info", headers=KEY).json()
    assert pick(bus, "gtfs_trip_id", "route_type", "trip_headsign") == ["T1", "bus", "East"]
    assert pick(bus, "route_short_name", "origin_route_name", "run_number") == ["1", "1", None]
    assert bus["geometry"]["coordinates"] == pytest.approx([-84.0432, 9.93], abs=1e-4)


def test_the_esp32_display_gets_a_plain_body_of_a_stated_length(server):
    query = "aswIds=3_1&minutesBefore=1&minutesAfter=60&limit=5&mode=departures&order=real"
    address = urlsplit(server.url)
    request = f"GET {BOARD}?{query} HTTP/1.1\r\nHost: {address.netloc}\r\nConnection: close\r\n"
    request += "Accept-Encoding: identity;q=1,chunked;q=0.1,*;q=0\r\n"
    request += "X-Access-Token: a-key-from-golemio\r\nContent-Length: 0\r\n\r\n"
    with socket.create_connection((address.hostname, address.port), timeout=30) as connection:
        connection.sendall(request.encode())
        head, body = connection.makefile("rb").read().split(b"\r\n\r\n", 1)
    assert head.startswith(b"HTTP/1.1 200")
    assert f"content-length: {len(body)}" in head.decode().lower()
    board = json.loads(body)
    assert (trips(board), board["departures"][0]) == (["T1", "T2"], BUS_ROW)
    assert pick(board["stops"][0], "stop_name", "platform_code") == ["Stop C", "A"]
    assert pick(board["infotexts"][0], "text", "display_type") == ["Čekejte zpoždění", "inline"]

    long = server.get(f"{BOARD}?aswIds=3&minutesAfter=4320", headers={"Accept-Encoding": "gzip"})
    assert len(long.content) > 8000
    assert "Content-Encoding" not in long.headers


def test_the_e_paper_display_is_capped_by_total_alone(server):
    query = "ids=C2&total=2&preferredTimezone=Europe%2FPrague&minutesBefore=-9"
    headers = KEY | {"accept": "application/json; charset=utf-8"}
    rows = server.get(f"{BOARD}?{query}", headers=headers).json()["departures"]
    assert [row["arrival_timestamp"]["scheduled"] for row in rows] == [
        "2024-05-06T16:20:00+02:00",
        "2024-05-06T16:30:00+02:00",
    ]
    assert (rows[1]["route"]["short_name"], rows[1]["trip"]["headsign"]) == ("2", "South")
    assert rows[1]["delay"]["minutes"] is None
    assert trips(server.get(f"{BOARD}?{query.replace('total=2', 'total=1')}").json()) == ["T4"]
