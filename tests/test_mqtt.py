"""The embedded broker keeps to MQTT, as Paho and bare sockets see it."""

import json
import queue
import socket
import struct
import time

import paho.mqtt.client as mqtt
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.subscribeoptions import SubscribeOptions

from devices import Paho, Refused
from server import TOKEN
from tiny_feed import place

VERSIONS = pytest.mark.parametrize("protocol", [mqtt.MQTTv311, mqtt.MQTTv5], ids=["3.1.1", "5"])
NOTES = "transit/vehicle/V1/note"


def properties(packet_type, **values):
    made = Properties(packet_type)
    for name, value in values.items():
        setattr(made, name, value)
    return made


def heard(device, count):
    return [device.messages.get(timeout=30) for _ in range(count)]


def texts(device, count):
    return [message.payload.decode() for message in heard(device, count)]


def packet(kind, *parts):
    """Texts get their lengths. It is for bodies of under 128 bytes."""
    body = b"".join(
        struct.pack("!H", len(it)) + it.encode() if isinstance(it, str) else it for it in parts
    )
    return bytes([kind, len(body)]) + body


def greeting(keep_alive=60, version=4):
    return packet(
        0x10, "MQTT", bytes([version, 0xC2]), struct.pack("!H", keep_alive), "bare", "u", TOKEN
    )


def bare(server, sent):
    connection = socket.create_connection(("127.0.0.1", server.mqtt_port), timeout=30)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.sendall(sent)
    return connection, connection.makefile("rb")


def accepted(server):
    return server.metric("timepoint_reports_accepted_total")


@VERSIONS
@pytest.mark.parametrize("transport", ["tcp", "websockets"])
def test_a_burst_is_stored_and_relayed_whole_and_in_order(serve, protocol, transport):
    server = serve()
    port = server.mqtt_port if transport == "tcp" else int(server.url.rsplit(":", 1)[1])
    with Paho(port, TOKEN, protocol, transport=transport) as reader:
        reader.subscribe("transit/vehicle/+/position", qos=2)
        with Paho(port, TOKEN, protocol, transport=transport) as gateway:
            for qos in [0, 1, 2]:
                topics = [f"transit/vehicle/{qos}-{number}/position" for number in range(300)]
                sent = [gateway.client.publish(it, json.dumps(place(0)), qos) for it in topics]
                sent[-1].wait_for_publish(30)
                assert [(it.topic, it.qos) for it in heard(reader, 300)] == [
                    (topic, min(qos, 1)) for topic in topics
                ]
    assert accepted(server) == 900


@VERSIONS
def test_a_session_keeps_its_mail_until_a_clean_start(serve, protocol):
    port = serve().mqtt_port

    def reader(is_kept=True):
        return Paho(port, TOKEN, protocol, "reader", is_kept=is_kept)

    with Paho(port, TOKEN) as sender:
        with reader() as first:
            first.subscribe(NOTES, qos=1)
        for text, qos in [("lost", 0), ("kept", 1)]:
            sender.publish("V1", text, "note", qos)
        with reader() as second:
            sender.publish("V1", "new", "note")
            assert (first.is_resumed, second.is_resumed) == (False, True)
            assert texts(second, 2) == ['"kept"', '"new"']
        with reader(is_kept=False) as third:
            third.subscribe("transit/vehicle/V1/last")
            for leaf in ["note", "last"]:
                sender.publish("V1", leaf, leaf)
            assert (third.is_resumed, texts(third, 1)) == (False, ['"last"'])


def test_mail_that_was_not_acknowledged_comes_again(serve):
    port = serve().mqtt_port
    with Paho(port, TOKEN, client_id="reader", is_kept=True) as reader:
        reader.client.manual_ack_set(True)
        reader.subscribe(NOTES, qos=1)
        reader.publish("V1", "once more", "note")
        assert not heard(reader, 1)[0].dup
    with Paho(port, TOKEN, client_id="reader", is_kept=True) as reader:
        assert [(it.payload, it.dup) for it in heard(reader, 1)] == [(b'"once more"', True)]


@VERSIONS
def test_a_retained_message_greets_a_subscriber_until_it_is_cleared(serve, protocol):
    port = serve().mqtt_port
    with Paho(port, TOKEN, protocol) as sender, Paho(port, TOKEN, protocol) as reader:
        for leaf, text in [("a", "old"), ("a", "new"), ("b", "cleared"), ("b", "")]:
            topic = f"transit/vehicle/V1/{leaf}"
            sender.client.publish(topic, text, 1, retain=True).wait_for_publish(30)
        reader.subscribe("transit/vehicle/V1/#")
        reader.subscribe("transit/+/V1/live")
        for text in ["first", "second"]:
            sender.client.publish("transit/vehicle/V1/live", text, retain=True)
        assert [(it.payload, it.retain) for it in heard(reader, 3)] == [
            (b"new", True),
            (b"first", False),
            (b"second", False),
        ]


@VERSIONS
def test_only_a_client_that_vanishes_leaves_a_will(serve, protocol):
    server = serve()
    with Paho(server.mqtt_port, TOKEN) as reader:
        reader.subscribe("#")
        Paho(server.mqtt_port, TOKEN, protocol, will="transit/vehicle/polite/position").close()
        with Paho(server.mqtt_port, TOKEN, protocol, will="transit/vehicle/V1/position") as device:
            device.client.socket().shutdown(socket.SHUT_RDWR)
            assert reader.heard.get(timeout=30) == "transit/vehicle/V1/position"
    assert accepted(server) == 0


def test_version_5s_options_and_properties_are_kept(serve):
    port = serve().mqtt_port
    with Paho(port, TOKEN, mqtt.MQTTv5) as own, Paho(port, TOKEN, mqtt.MQTTv5) as other:
        with pytest.raises(Refused, match="Shared"):
            own.subscribe("$share/group/#")
        own.subscribe(NOTES, options=SubscribeOptions(noLocal=True))
        own.publish("V1", "to itself", "note")
        for text, secs in [("expired", 0), ("fresh", 600)]:
            told = properties(PacketTypes.PUBLISH, MessageExpiryInterval=secs, ContentType="note")
            other.client.publish(NOTES, text, 1, properties=told).wait_for_publish(30)
        (message,) = heard(own, 1)
        assert (message.payload, message.properties.ContentType) == (b"fresh", "note")
        own.client.unsubscribe(NOTES)
        own.subscribe("transit/vehicle/V1/last")
        for leaf in ["note", "last"]:
            other.publish("V1", leaf, leaf)
        assert texts(own, 1) == ['"last"']
        with pytest.raises(queue.Empty):
            own.messages.get_nowait()


def test_packets_may_come_in_pieces_and_a_repeat_at_qos_2_counts_once(serve):
    server = serve()
    topic, payload = "transit/vehicle/V1/position", json.dumps(place(0)).encode()
    first, repeat = (packet(kind, topic, b"\0\7", payload) for kind in [0x34, 0x3C])
    connection, answers = bare(server, b"")
    for byte in greeting() + first:
        connection.sendall(bytes([byte]))
        time.sleep(0.001)
    connection.sendall(repeat + packet(0x62, b"\0\7") + packet(0xC0))
    assert answers.read(18).hex(" ", -4) == "20020000 50020007 50020007 70020007 d000"
    assert accepted(server) == 1


def test_a_report_before_a_bad_packet_is_kept_and_the_connection_is_closed(serve):
    server = serve()
    report = packet(0x32, "transit/vehicle/V1/position", b"\0\1", json.dumps(place(0)).encode())
    for count, bad in enumerate([greeting(), packet(0x30, "a/#"), b"\x30\xff\xff\xff\xff\xff"], 1):
        _, answers = bare(server, greeting() + report + bad)
        assert answers.read().hex(" ", 4) == "20020000 40020001"
        assert accepted(server) == count


def test_an_unknown_version_is_told_so_and_a_silent_client_is_dropped(serve):
    server = serve()
    assert bare(server, greeting(version=3))[1].read().hex() == "20020001"
    assert bare(server, greeting(keep_alive=1))[1].read().hex() == "20020000"


def test_a_delayed_will_is_cancelled_by_coming_back_and_hastened_by_a_clean_start(serve):
    port = serve().mqtt_port
    with Paho(port, TOKEN) as reader:
        reader.subscribe("#")
        for name, is_kept in [("back", True), ("afresh", False)]:
            will = f"transit/vehicle/{name}/gone"
            with Paho(
                port, TOKEN, mqtt.MQTTv5, name, will=will, will_delay=500, is_kept=True
            ) as it:
                it.client.socket().shutdown(socket.SHUT_WR)
                assert it.closed.wait(30)
            Paho(port, TOKEN, mqtt.MQTTv5, name, is_kept=is_kept).close()
        assert reader.heard.get(timeout=30) == "transit/vehicle/afresh/gone"


def test_one_device_can_have_only_so_much_held_for_it(agency):
    port, key = agency.server.mqtt_port, agency.token("device", vehicle="V1")
    with Paho(port, key, mqtt.MQTTv5) as device:
        for number in range(16):
            device.subscribe(f"transit/vehicle/V1/other/{number}")
        with pytest.raises(Refused, match="Quota"):
            device.subscribe(NOTES)
        for leaf in ["1", "2", "3", "bell\a", "/" * 600]:
            topic = f"transit/vehicle/V1/{leaf}"
            device.client.publish(topic, "x" * 60_000, 1, retain=True).wait_for_publish(30)
    with Paho(port, TOKEN) as reader:
        reader.subscribe("#")
        reader.publish("V1", "", "last")
        assert [it.topic.rsplit("/")[-1] for it in heard(reader, 3)] == ["1", "2", "last"]

    def visit(number):
        with Paho(port, key, client_id=f"session {number}", is_kept=True) as client:
            return client.is_resumed

    assert [visit(number) for number in [*range(18), 0, 17]] == [False] * 18 + [True, False]
