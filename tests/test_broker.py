"""Reports through a real Mosquitto, under the access rules in deploy/."""

import resource
import sys

import paho.mqtt.client as mqtt
import pytest

from agency import fix
from devices import Paho, Refused
from server import eventually
from services import Mosquitto
from tiny_feed import place


@pytest.fixture
def broker():
    yield (server := Mosquitto())
    server.stop()


def subscribed(serve, broker, **options):
    before = broker.subscriptions()
    server = serve("--broker", broker.url, **options)
    eventually(lambda: broker.subscriptions() > before)
    return server


def device(broker, vehicle):
    return Paho(broker.port, Mosquitto.PASSWORD, mqtt.MQTTv5, user=vehicle)


def stored(server):
    return {(it["vehicle"], it["odometer"]) for it in server.api("GET", "position/")}


def test_what_is_sent_while_no_server_listens_is_stored_by_the_next(serve, broker):
    server = subscribed(serve, broker)
    with device(broker, "V1") as bus:
        bus.publish("V1", fix(750, "08:04:00", trip_id="T1", odometer=0))
        assert eventually(lambda: server.board("C")[0]["delay"]["seconds"]) == 60
        for serial in range(1, 3000):
            bus.publish("V1", place(750) | {"odometer": serial})
            if serial == 1500:
                server.kill()
    server = serve("--broker", broker.url, now="08:05:00")
    eventually(lambda: stored(server) == {("V1", it) for it in range(3000)})


def test_a_device_writes_only_its_own_vehicle_and_a_bad_report_costs_no_other(serve, broker):
    with device(broker, "V2") as bus:
        bus.client.publish("transit/vehicle/V2/position", '{"latitude":9,"longitude":9}', 0, True)
    server = subscribed(serve, broker)
    with device(broker, "V1") as bus:
        with pytest.raises(Refused):
            bus.publish("V2", place(0) | {"odometer": 1})
        bus.publish("V1", {"latitude": 91, "longitude": 0})
        bus.publish("V1", place(0) | {"odometer": 2, "padding": "x" * 100_000})
        bus.publish("V1", place(0) | {"odometer": 3})
    assert eventually(lambda: stored(server)) == {("V1", 3)}
    assert server.metric("timepoint_reports_refused_total") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's files")
def test_what_cannot_be_stored_stays_with_the_broker(serve, broker):
    server = subscribed(serve, broker)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    with device(broker, "V1") as bus:
        bus.publish("V1", place(0) | {"odometer": 1})
    eventually(lambda: server.metric("timepoint_broker_failing"))
    server.kill()
    server = serve("--broker", broker.url)
    assert eventually(lambda: stored(server)) == {("V1", 1)}


def test_a_wrong_password_is_logged_without_being_shown(serve, broker):
    server = serve("--broker", f"mqtt://timepoint:secret@127.0.0.1:{broker.port}")
    eventually(lambda: "cannot take reports from the broker" in server.log())
    assert "secret" not in server.log()
