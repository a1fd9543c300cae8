"""How the feeds are served."""

from concurrent.futures import ThreadPoolExecutor
from email.utils import parsedate_to_datetime

import requests
from google.protobuf import json_format
from google.transit.gtfs_realtime_pb2 import FeedMessage

from server import eventually
from tiny_feed import at, place

UPDATES = "/feed/realtime/trip_updates.pb"
BUS = place(250) | {"vehicle_id": "V1", "trip_id": "T1"}


def test_before_any_report_every_feed_is_empty_and_valid(serve):
    server = serve()
    for name in ["trip_updates", "vehicle_positions", "alerts"]:
        feed = server.feed(name)
        assert (feed.header.gtfs_realtime_version, len(feed.entity)) == ("2.0", 0)
        assert feed.header.timestamp >= at("08:04:00")
    assert [server.get(path).status_code for path in ["/health", "/ready"]] == [200, 200]


def test_json_and_both_systems_addresses_give_the_same_feed(serve):
    server = serve()
    server.report(BUS | {"speed": 6.5, "bearing": 90, "occupancy_percentage": 30})
    for name in ["trip_updates", "vehicle_positions"]:
        entities = server.feed(name).entity
        as_json = json_format.Parse(server.get(f"/feed/realtime/{name}.json").text, FeedMessage())
        golemio = server.get(f"/v2/vehiclepositions/gtfsrt/{name}.pb").content
        assert entities
        assert as_json.entity == entities == FeedMessage.FromString(golemio).entity


def test_a_known_feed_is_not_sent_again_until_it_changes(serve):
    server = serve()
    first = server.get(UPDATES)
    stamped = FeedMessage.FromString(first.content).header.timestamp
    assert parsedate_to_datetime(first.headers["Last-Modified"]).timestamp() == stamped
    conditions = [
        {"If-None-Match": first.headers["ETag"]},
        {"If-Modified-Since": first.headers["Last-Modified"]},
    ]
    assert [server.get(UPDATES, headers=known).status_code for known in conditions] == [304, 304]

    server.report(BUS)
    assert eventually(lambda: server.feed("trip_updates").entity)
    assert [server.get(UPDATES, headers=known).status_code for known in conditions] == [200, 200]


def test_gzip_is_sent_only_to_those_who_ask(serve):
    server = serve()
    server.report(BUS)
    for accepted, coding in [("br, gzip", "gzip"), ("identity", None), ("gzip;q=0", None)]:
        reply = server.get(UPDATES, headers={"Accept-Encoding": accepted})
        assert reply.headers.get("Content-Encoding") == coding
        assert FeedMessage.FromString(reply.content).entity


def test_a_page_on_another_site_may_read_feeds_and_boards(serve):
    server, origin = serve(), {"Origin": "https://example.org"}
    for path in [UPDATES, "/v2/pid/departureboards?ids=A"]:
        assert server.get(path, headers=origin).headers["Access-Control-Allow-Origin"] == "*"
    asking = {
        "Access-Control-Request-Method": "GET",
        "Access-Control-Request-Headers": "x-access-token",
    }
    preflight = server.call("OPTIONS", UPDATES, headers=origin | asking)
    assert preflight.headers["Access-Control-Allow-Headers"] == "x-access-token"


def test_a_feed_fetched_while_it_changes_is_always_whole(serve):
    server = serve()
    fleet = [BUS | {"vehicle_id": f"V{number}"} for number in range(200)]
    server.report(*fleet)

    def read():
        times = []
        while len(set(times)) < 3:
            reply = requests.get(server.url + "/feed/realtime/vehicle_positions.pb", timeout=30)
            feed = FeedMessage.FromString(reply.content)
            assert len(feed.entity) == len(fleet)
            times.append(feed.header.timestamp)
        assert times == sorted(times)

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(read) for _ in range(2)]
        while not all(reader.done() for reader in readers):
            server.report(*fleet)
        for reader in readers:
            reader.result()
