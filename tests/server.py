"""The real binary, driven only through its command line and its sockets."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
import requests
from google.transit.gtfs_realtime_pb2 import FeedMessage

ROOT = Path(__file__).resolve().parent.parent
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug" / "timepoint"
TOKEN = "an-admin-token-for-tests"
FREE_PORTS = ["--http", "127.0.0.1:0", "--mqtt", "127.0.0.1:0"]
# Variables for every server and command of the present test.
SETTINGS = {}

both_databases = pytest.mark.parametrize("database", ["sqlite", "postgres"], indirect=True)


class NotStored(AssertionError):
    """An unexpected 503."""


def expect(reply, status):
    if reply.status_code != status:
        raise (NotStored if reply.status_code == 503 else AssertionError)(reply.text)


def environment(extra=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("TIMEPOINT_")}
    return inherited | {"TIMEPOINT_STREETS": "off"} | SETTINGS | (extra or {})


def run(*arguments, env=None, cwd=None):
    command = [BINARY, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, env=environment(env), cwd=cwd, timeout=600
    )


def eventually(check, seconds=30):
    """The first true result of `check`."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class Server:
    def __init__(self, arguments, cwd, env):
        self.errors = tempfile.NamedTemporaryFile("a+", dir=cwd)  # noqa: SIM115
        self.process = subprocess.Popen(
            [BINARY, *map(str, arguments), *FREE_PORTS],
            stdout=subprocess.PIPE,
            stderr=self.errors,
            text=True,
            cwd=cwd,
            env=environment(env),
        )
        self.banner = ""
        while "Ctrl-C" not in self.banner:
            line = self.process.stdout.readline()
            assert line, self.log()
            self.banner += line
        self.url = re.search(r"http://[^/]+", self.banner)[0]
        if mqtt := re.search(r"mqtt://[^:]+:(\d+)", self.banner):
            self.mqtt_port = int(mqtt[1])
        if secure := re.search(r"(https://\S+) +and +mqtts://[^:]+:(\d+)", self.banner):
            self.secure_url, self.secure_mqtt_port = secure[1], int(secure[2])
        self.http = requests.Session()
        self.http.trust_env = False

    def stop(self):
        self.process.terminate()
        self.process.stdout.close()
        return self.process.wait(timeout=30)

    def kill(self):
        self.process.kill()
        self.process.wait(timeout=30)

    def log(self):
        return Path(self.errors.name).read_text()

    def call(self, method, path, token=None, headers=None, **options):
        headers = (headers or {}) | ({"Authorization": f"Token {token}"} if token else {})
        return self.http.request(method, self.url + path, headers=headers, timeout=30, **options)

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def api(self, method, path, status=200, token=TOKEN, **options):
        """The JSON of a reply that must have this status."""
        reply = self.call(method, f"/api/{path}", token, **options)
        expect(reply, status)
        return reply.json() if reply.content else None

    def report(self, *reports, token=TOKEN):
        reply = self.call("POST", "/api/telemetry/", token, json=reports)
        expect(reply, 200)
        return reply.json()

    def feed(self, name):
        """As the reference bindings read it."""
        feed = FeedMessage.FromString(self.get(f"/feed/realtime/{name}.pb").content)
        assert feed.IsInitialized()
        return feed

    def board(self, stop):
        query = {"ids": stop, "minutesAfter": 60}
        return self.get("/v2/pid/departureboards", params=query).json()["departures"]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        series = [line.rsplit(" ", 1) for line in self.get("/metrics").text.splitlines()]
        return sum(
            float(value)
            for key, value in series
            if key.split("{")[0] == name and all(label in key for label in wanted)
        )
