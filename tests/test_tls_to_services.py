"""PostgreSQL, Redis and an outside broker over TLS."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import paho.mqtt.client as mqtt
import trustme

from devices import Paho
from rabbit import free_port
from server import TOKEN, eventually
from services import OWNER, Mosquitto, Postgres, Redis
from tiny_feed import place


def test_each_is_reached_over_tls_and_only_with_a_trusted_certificate(serve, start):
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        authority, ca, pem = trustme.CA(), folder / "ca.pem", folder / "server.pem"
        authority.cert_pem.write_to_path(ca)
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        pem.chmod(0o600)
        for path in [folder, pem] if OWNER else []:
            shutil.chown(path, **OWNER)

        port = free_port()
        files = ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no"]
        stack.callback((redis := Redis("--tls-port", str(port), *files)).stop)
        postgres = Postgres("--ssl=on", f"--ssl_cert_file={pem}", f"--ssl_key_file={pem}")
        stack.callback(postgres.close)
        stack.callback((broker := Mosquitto(f"certfile {pem}", f"keyfile {pem}")).stop)
        services = ["--redis", f"rediss://127.0.0.1:{port}"]
        services += ["--broker", broker.url.replace("mqtt:", "mqtts:")]

        wary = serve(*services)
        eventually(lambda: wary.log().count("certificate") >= 2)
        assert not redis.client.keys()
        wary.stop()

        env = {"SSL_CERT_FILE": str(ca), "TIMEPOINT_ADMIN_TOKEN": TOKEN}
        serve(*services, "--database", f"{postgres.new_database()}?sslmode=verify-full", env=env)
        replica = start("serve", "--replica", *services[:2], env=env)
        eventually(broker.subscriptions)
        with Paho(broker.port, Mosquitto.PASSWORD, mqtt.MQTTv5, user="V1", authority=ca) as bus:
            bus.publish("V1", place(750) | {"trip_id": "T1"})
        assert eventually(lambda: replica.feed("vehicle_positions").entity)[0].id == "V1"
