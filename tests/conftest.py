import http.server
import os
import threading
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

import browser
import tiny_feed
from agency import Agency
from server import ROOT, SETTINGS, TOKEN, Server
from services import Postgres, Redis


@pytest.fixture(scope="session")
def postgres():
    yield (server := Postgres())
    server.close()


@pytest.fixture
def redis():
    yield (server := Redis())
    server.stop()


@pytest.fixture
def database(request, monkeypatch):
    """A data folder, unless the test asks for PostgreSQL."""
    if getattr(request, "param", None) == "postgres":
        url = request.getfixturevalue("postgres").new_database()
        monkeypatch.setitem(SETTINGS, "TIMEPOINT_DATABASE", url)


@pytest.fixture
def start(tmp_path, database):
    """Starts the binary with some arguments, and stops it after the test."""
    started = []

    def start(*arguments, env=None):
        env = {"TIMEPOINT_ADMIN_TOKEN": TOKEN} if env is None else env
        started.append(Server(arguments, tmp_path, env))
        return started[-1]

    yield start
    for server in started:
        server.stop()
        assert "panicked" not in server.log()


@pytest.fixture
def gtfs(tmp_path):
    return tiny_feed.write(tmp_path / "gtfs.zip")


@pytest.fixture
def serve(start, gtfs):
    """Serves the tiny feed, from a time of its day."""

    def serve(*arguments, now="08:04:00", **options):
        return start("serve", "--gtfs", gtfs, "--now", tiny_feed.at(now), *arguments, **options)

    return serve


@pytest.fixture
def agency(serve):
    """A server at 08:00 with a company, two vehicles and two drivers."""
    return Agency(serve(now="08:00:00")).register()


@pytest.fixture
def site(tmp_path):
    """Somebody else's web server. It serves the files in its `folder`."""
    folder = tmp_path / "site"
    folder.mkdir()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=folder)

        def end_headers(self):
            self.send_header("Access-Control-Allow-Origin", "*")
            super().end_headers()

        def log_request(self, code="-", _size="-"):
            site.statuses.append(int(code))

        def log_message(self, *_):
            pass

    site = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    site.folder, site.url, site.statuses = folder, f"http://127.0.0.1:{site.server_port}", []
    threading.Thread(target=site.serve_forever, args=[0.05]).start()
    yield site
    site.shutdown()
    site.server_close()


@pytest.fixture(scope="session")
def reference():
    """Real timetables and traces, which are not ours to distribute."""
    named = os.environ.get("REFERENCE_DATA")
    folder = Path(named or ROOT.parent / "shared")
    if not named and not (folder / "data").is_dir():
        pytest.skip(f"there is no real data in {folder}; REFERENCE_DATA names another folder")
    return folder


@pytest.fixture(scope="module")
def chromium():
    with sync_playwright() as playwright, browser.launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def visit(chromium, start):
    """Opens a server's page. It depends on `start`, so that pages close before their servers."""
    yield (visitor := browser.Visitor(chromium))
    visitor.close()
    assert visitor.problems == []
