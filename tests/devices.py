"""Real MQTT clients."""

import json
import queue
import subprocess

import paho.mqtt.client as mqtt


class Refused(Exception):
    pass


class Paho:
    def __init__(self, port, password, protocol=mqtt.MQTTv311, client_id=""):
        self.client = mqtt.Client(
            mqtt.CallbackAPIVersion.VERSION2,
            client_id,
            protocol=protocol,
            reconnect_on_failure=False,
        )
        if password:
            self.client.username_pw_set("any name", password)
        answers = queue.Queue()
        self.client.on_connect = lambda _client, _data, _flags, code, _more: answers.put(code)
        self.client.connect("127.0.0.1", port)
        self.client.loop_start()
        if (code := answers.get(timeout=30)).is_failure:
            self.close()
            raise Refused(str(code))

    def publish(self, vehicle_id, fields, leaf="position", qos=1):
        sent = self.client.publish(f"transit/vehicle/{vehicle_id}/{leaf}", json.dumps(fields), qos)
        sent.wait_for_publish(timeout=30)
        assert sent.is_published()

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
