"""Reports go in by MQTT and HTTP, and come out on feeds and boards."""

import re
from datetime import datetime

import paho.mqtt.client as mqtt
import pytest

from devices import Paho, Refused, mosquitto_pub
from server import TOKEN, eventually
from tiny_feed import at, place

# Due half way to B at 08:01, so three minutes late.
LATE = place(250) | {"trip_id": "T1", "timestamp": at("08:04:00"), "speed": 6}


def by_paho(server, protocol):
    with Paho(server.mqtt_port, TOKEN, protocol) as device:
        device.publish("V1", LATE)


SENDERS = {
    "mosquitto_pub 3.1.1": lambda s: mosquitto_pub(s.mqtt_port, TOKEN, "V1", LATE, "mqttv311"),
    "mosquitto_pub 5": lambda s: mosquitto_pub(s.mqtt_port, TOKEN, "V1", LATE, "mqttv5"),
    "Paho 3.1.1": lambda s: by_paho(s, mqtt.MQTTv311),
    "Paho 5": lambda s: by_paho(s, mqtt.MQTTv5),
    "HTTP": lambda s: s.report(LATE | {"vehicle_id": "V1"}),
}


@pytest.mark.parametrize("sender", SENDERS)
def test_a_late_bus_is_on_the_board_once_acknowledged_and_the_feeds_agree(serve, sender):
    server = serve()
    SENDERS[sender](server)

    row = server.board("C")[0]
    leaves = datetime.fromisoformat(row["departure_timestamp"]["predicted"]).timestamp()
    assert (row["trip"]["id"], row["delay"]["seconds"], leaves) == ("T1", 180, at("08:07:00"))

    updates = {
        e.trip_update.trip.trip_id: e.trip_update for e in server.feed("trip_updates").entity
    }
    at_c = next(call for call in updates["T1"].stop_time_update if call.stop_id == "C")
    assert (updates["T1"].delay, at_c.departure.time, at_c.departure.delay) == (180, leaves, 180)
    assert updates["T2"].stop_time_update[0].departure.time == at("08:11:00")

    [entity] = server.feed("vehicle_positions").entity
    assert (entity.id, entity.vehicle.trip, entity.vehicle.stop_id) == (
        "V1",
        updates["T1"].trip,
        "B",
    )


@pytest.mark.parametrize("protocol", [mqtt.MQTTv311, mqtt.MQTTv5])
@pytest.mark.parametrize("password", [None, "wrong"])
def test_mqtt_refuses_a_connection_without_a_valid_token(serve, protocol, password):
    with pytest.raises(Refused, match="Not authorized"):
        Paho(serve().mqtt_port, password, protocol)


def test_http_takes_the_token_in_three_ways_and_refuses_a_write_without_it(serve):
    server = serve()
    ways = [
        ({}, 401),
        ({"Authorization": "Token wrong"}, 401),
        ({"Authorization": f"Token {TOKEN}"}, 200),
        ({"Authorization": f"Bearer {TOKEN}"}, 200),
        ({"X-Access-Token": TOKEN}, 200),
    ]
    for headers, status in ways:
        assert (
            server.call("POST", "/api/telemetry/", headers=headers, json=[]).status_code == status
        )
    assert server.metric("timepoint_unauthorized_total") == 2


def test_the_first_start_shows_a_token_once_and_keeps_only_its_hash(serve, tmp_path):
    first = serve(env={})
    token = re.search(r"Admin token +(\S+)", first.banner)[1]
    assert first.stop() == 0
    second = serve(env={})
    assert second.report(token=token) == {"accepted": 0, "rejected": []}
    assert token not in second.banner + first.log() + second.log()
    stored = [path for path in (tmp_path / "timepoint-data").rglob("*") if path.is_file()]
    assert stored
    assert all(token.encode() not in path.read_bytes() for path in stored)


def test_a_refusal_is_named_and_counted_and_costs_no_other_vehicle(serve):
    server = serve()
    receipt = server.report(LATE | {"vehicle_id": "V2", "speed": -3}, LATE | {"vehicle_id": "V1"})
    assert receipt == {"accepted": 1, "rejected": [{"index": 0, "reason": "speed_out_of_range"}]}
    with Paho(server.mqtt_port, TOKEN) as device:
        device.publish("V3", LATE | {"latitude": float("nan")})
        device.publish("V1", {"occupancy_percentage": 60}, "occupancy")

    [entity] = server.feed("vehicle_positions").entity
    assert (entity.id, entity.vehicle.occupancy_percentage) == ("V1", 60)
    assert server.metric("timepoint_reports_refused_total", reason="latitude_not_finite") == 1
    assert re.search(r"latitude_not_finite.*V3", server.log())


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"[{]", 400, "line 1 column 3"),
        (b"{}", 400, "array"),
        (b"[" * 100_000, 400, "recursion limit"),
        (b" " * (16 << 20 | 1), 413, "16 MiB"),
    ],
    ids=["not JSON", "not an array", "too deep", "too large"],
)
def test_an_unusable_body_is_refused_with_its_cause(serve, body, status, cause):
    reply = serve().call("POST", "/api/telemetry/", TOKEN, data=body)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_a_burst_of_held_fixes_is_taken_whole_and_in_order(serve):
    server = serve(now="08:34:00")
    with Paho(server.mqtt_port, TOKEN) as device:
        for second in range(2000):
            fix = place(second * 0.8) | {"trip_id": "T1", "timestamp": at("08:00:40") + second}
            device.publish("V1", fix, qos=0)
        eventually(lambda: server.metric("timepoint_reports_accepted_total") == 2000)
    assert server.metric("timepoint_reports_accepted_total", outcome="old_fix") == 0
    assert eventually(lambda: server.feed("vehicle_positions").entity)[0].vehicle.stop_id == "E"
