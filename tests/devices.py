"""Real MQTT clients."""

import json
import queue
import subprocess
import threading

import paho.mqtt.client as mqtt
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties


class Refused(Exception):
    pass


class Paho:
    def __init__(
        self,
        port,
        password,
        protocol=mqtt.MQTTv311,
        client_id="",
        transport="tcp",
        authority=None,
        will=None,
        user="any name",
        is_kept=False,
        will_delay=0,
    ):
        session = {}
        if protocol == mqtt.MQTTv5:
            session = {"clean_start": not is_kept, "properties": Properties(PacketTypes.CONNECT)}
            session["properties"].SessionExpiryInterval = 600 if is_kept else 0
        self.client = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if session else not is_kept,
            protocol=protocol,
            transport=transport,
            reconnect_on_failure=False,
        )
        if password:
            self.client.username_pw_set(user, password)
        if authority:
            self.client.tls_set(str(authority))
        if will:
            delay = Properties(PacketTypes.WILLMESSAGE)
            delay.WillDelayInterval = will_delay
            self.client.will_set(will, "gone", properties=delay if will_delay else None)
        self.answers, self.heard, self.closed = queue.Queue(), queue.Queue(), threading.Event()
        self.messages = queue.Queue()
        self.client.on_connect = self._connected
        self.client.on_subscribe = lambda _client, _data, _id, codes, _: self.answers.put(codes[0])
        self.client.on_publish = lambda _client, _data, _id, code, _more: self.answers.put(code)
        self.client.on_message = self._received
        self.client.on_disconnect = self._disconnected
        self.client.connect("127.0.0.1", port, **session)
        self.client.loop_start()
        try:
            self._answer()
        except Refused:
            self.close()
            raise

    def _connected(self, _client, _data, flags, code, _more):
        self.is_resumed = flags.session_present
        self.answers.put(code)

    def _received(self, _client, _data, message):
        self.heard.put(message.topic)
        self.messages.put(message)

    def _disconnected(self, *_):
        self.closed.set()
        self.answers.put(None)

    def _answer(self):
        code = self.answers.get(timeout=30)
        if code is None or code.is_failure:
            raise Refused(str(code or "disconnected"))

    def publish(self, vehicle_id, fields, leaf="position", qos=1):
        """Returns once it is sent or, at QoS 1, acknowledged."""
        self.client.publish(f"transit/vehicle/{vehicle_id}/{leaf}", json.dumps(fields), qos)
        self._answer()

    def subscribe(self, topic, **options):
        self.client.subscribe(topic, **options)
        self._answer()

    def close(self):
        self.client.disconnect()
        self.client.loop_stop()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def mosquitto_pub(port, password, vehicle_id, fields, version):
    command = ["mosquitto_pub", "-h", "127.0.0.1", "-p", str(port), "-V", version, "-q", "1"]
    command += ["-u", "bus", "-P", password, "-t", f"transit/vehicle/{vehicle_id}/position"]
    subprocess.run([*command, "-m", json.dumps(fields)], check=True, timeout=30)
