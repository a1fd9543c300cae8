"""A real PostgreSQL, Redis and Mosquitto of the tests' own, on free loopback ports."""

import contextlib
import glob
import itertools
import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote

import redis

from rabbit import free_port
from server import ROOT, eventually

# Debian keeps PostgreSQL's own commands off the PATH.
SEARCH_PATH = ":".join(
    [os.environ["PATH"], "/usr/sbin", *sorted(glob.glob("/usr/lib/postgresql/*/bin"))]
)
# It refuses to run as root.
OWNER = {"user": "nobody"} if os.getuid() == 0 else {}


class Postgres:
    def __init__(self, *options):
        self.options = options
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
        self.process = self._spawn("postgres", *options, *self.options)
        eventually(lambda: self._ask("pg_isready") == 0)

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(timeout=60)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)

    @contextlib.contextmanager
    def session(self, url):
        """Yields a function from SQL to the one line that it prints."""

        def ask(sql):
            print(f"{sql};", file=psql.stdin, flush=True)
            return psql.stdout.readline().strip()

        command = [shutil.which("psql", path=SEARCH_PATH), "-qAtX", url]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, text=True, **pipes) as psql:
            yield ask

    def new_database(self):
        """Its URL."""
        name = f"agency{next(self.numbers)}"
        assert self._ask("createdb", name) == 0
        return f"postgres://test:secret@127.0.0.1:{self.port}/{name}"


class Redis:
    def __init__(self, *options):
        self.port, self.options = free_port(), options
        self.url = f"redis://127.0.0.1:{self.port}"
        self.client = redis.Redis("127.0.0.1", self.port, decode_responses=True)
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, *self.options], stdout=subprocess.DEVNULL)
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
        """Each key's value, by its type, leaving out what is there for replicas."""
        read = {"hash": self.client.hgetall, "set": self.client.smembers}
        keys = [key for key in self.client.keys(pattern) if not re.search("timepoint:|files:", key)]
        return {key: read.get(self.client.type(key), self.client.get)(key) for key in keys}


class Mosquitto:
    """With the settings and the access rules in deploy/, and three users."""

    PASSWORD = "p@ss/word"

    def __init__(self, *listener_settings):
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.url = f"mqtt://timepoint:{quote(self.PASSWORD, safe='')}@127.0.0.1:{self.port}"
        self.log, passwords = self.folder / "log", self.folder / "passwords"
        passwords.write_text("".join(f"{it}:{self.PASSWORD}\n" for it in ["timepoint", "V1", "V2"]))
        subprocess.run(["mosquitto_passwd", "-U", passwords], check=True, capture_output=True)
        shutil.copy(ROOT / "deploy/mosquitto.acl", self.folder)
        settings = (ROOT / "deploy/mosquitto.conf").read_text()
        settings = re.sub(r"/mosquitto/\w+", str(self.folder), settings)
        settings = settings.replace("listener 1883", f"listener {self.port} 127.0.0.1")
        own = [*listener_settings, "log_type subscribe", "log_type information"]
        (self.folder / "settings").write_text(settings + "\n".join(own) + "\n")
        for path in [self.folder, *self.folder.iterdir()] if OWNER else []:
            shutil.chown(path, **OWNER)
        command = [shutil.which("mosquitto", path=SEARCH_PATH), "-c", self.folder / "settings"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stderr=log, **OWNER)
        eventually(lambda: "running" in self.log.read_text())

    def subscriptions(self):
        return self.log.read_text().count("/occupancy")

    def stop(self):
        self.process.kill()
        self.process.wait(timeout=30)
        shutil.rmtree(self.folder)
