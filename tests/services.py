"""A real PostgreSQL and a real Redis of the tests' own, on free loopback ports."""

import glob
import itertools
import os
import shutil
import signal
import subprocess
import tempfile

import redis

from rabbit import free_port
from server import eventually

# Debian keeps PostgreSQL's own commands off the PATH.
SEARCH_PATH = ":".join([os.environ["PATH"], *sorted(glob.glob("/usr/lib/postgresql/*/bin"))])
# It refuses to run as root.
OWNER = {"user": "nobody"} if os.getuid() == 0 else {}


class Postgres:
    def __init__(self):
        self.folder, self.port, self.numbers = tempfile.mkdtemp(), free_port(), itertools.count()
        if OWNER:
            shutil.chown(self.folder, **OWNER)
        options = ["-D", self.folder, "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync"]
        assert self._spawn("initdb", *options).wait() == 0
        self.start()

    def _spawn(self, name, *arguments):
        command = [shutil.which(name, path=SEARCH_PATH), *map(str, arguments)]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self.folder, **quiet, **OWNER)

    def _ask(self, name, *arguments):
        return self._spawn(
            name, "-h", "127.0.0.1", "-p", self.port, "-U", "test", *arguments
        ).wait()

    def start(self):
        options = ["-D", self.folder, "-h", "127.0.0.1", "-p", self.port, "-k", ""]
        self.process = self._spawn("postgres", *options)
        eventually(lambda: self._ask("pg_isready") == 0)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(timeout=60)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        """Its URL."""
        name = f"agency{next(self.numbers)}"
        assert self._ask("createdb", name) == 0
        return f"postgres://test:secret@127.0.0.1:{self.port}/{name}"


class Redis:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True)
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait(timeout=30)

    def contents(self, pattern="*"):
        """Each key's value, by its type, leaving out Timepoint's own two."""
        read = {"hash": self.client.hgetall, "set": self.client.smembers}
        keys = [key for key in self.client.keys(pattern) if "timepoint:" not in key]
        return {key: read.get(self.client.type(key), self.client.get)(key) for key in keys}
