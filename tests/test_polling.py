"""Polling somebody else's VehiclePositions feed."""

import pytest
from google.transit.gtfs_realtime_pb2 import FeedMessage

from server import eventually
from tiny_feed import at, place


def publish(site, content):
    (site.folder / "next").write_bytes(content)
    (site.folder / "next").replace(site.folder / "positions.pb")


def late_bus():
    vehicle = {"vehicle": {"id": "V1"}, "trip": {"trip_id": "T1"}, "position": place(250)}
    entity = {"id": "1", "vehicle": vehicle | {"timestamp": at("08:04:00")}}
    return FeedMessage(header={"gtfs_realtime_version": "2.0"}, entity=[entity]).SerializeToString()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "404"), (b"", "no header"), (b"<html>Sign in</html>", "not a GTFS-Realtime feed")],
)
def test_a_bad_poll_is_reported_without_the_key_and_the_next_good_one_counts(
    serve, site, content, cause
):
    if content is not None:
        publish(site, content)
    server = serve("--positions", f"{site.url}/positions.pb?key=secret", "--poll-every", 1)
    eventually(lambda: cause in server.log())
    assert server.metric("timepoint_failed_polls_total") >= 1

    publish(site, late_bus())
    delay = eventually(lambda: server.board("C")[0]["delay"]["seconds"])
    assert delay == pytest.approx(180, abs=1)
    assert "secret" not in server.log()
