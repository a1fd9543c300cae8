"""A real RabbitMQ of the test's own, on free loopback ports."""

import os
import shutil
import socket
import subprocess

import pika

from server import eventually

# Debian's command on the PATH only hands over to these, as another user.
SEARCH_PATH = f"/usr/lib/rabbitmq/bin:{os.environ['PATH']}"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Rabbit:
    def __init__(self, folder):
        self.port, self.process = free_port(), None
        self.url = f"amqp://guest:guest@127.0.0.1:{self.port}/"
        (folder / "plugins").write_text("[].")
        self.env = os.environ | {
            "HOME": str(folder),
            "ERL_EPMD_ADDRESS": "127.0.0.1",
            "ERL_EPMD_PORT": str(free_port()),
            "RABBITMQ_NODENAME": "test@localhost",
            "RABBITMQ_NODE_IP_ADDRESS": "127.0.0.1",
            "RABBITMQ_NODE_PORT": str(self.port),
            "RABBITMQ_DIST_PORT": str(free_port()),
            "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS": "-kernel inet_dist_use_interface {127,0,0,1}",
            "RABBITMQ_MNESIA_BASE": str(folder / "data"),
            "RABBITMQ_LOG_BASE": str(folder / "log"),
            "RABBITMQ_ENABLED_PLUGINS_FILE": str(folder / "plugins"),
        }
        # Erlang would start its port mapper as a daemon, which would outlive the test.
        self.mapper = subprocess.Popen(["epmd"], env=self.env)

    def start(self):
        command = [shutil.which("rabbitmq-server", path=SEARCH_PATH)]
        self.process = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL)
        eventually(self._answers, seconds=120)

    def _answers(self):
        assert self.process.poll() is None, "RabbitMQ did not start"
        try:
            self.connect().close()
        except pika.exceptions.AMQPConnectionError:
            return False
        return True

    def connect(self):
        return pika.BlockingConnection(pika.URLParameters(self.url))

    def stop(self):
        self.process.terminate()
        self.process.wait(timeout=120)

    def close(self):
        if self.process:
            self.stop()
        self.mapper.terminate()
        self.mapper.wait(timeout=30)
