"""The tiny feed's line with a trip every ten minutes, and vehicles that work it."""

import csv
import io

import tiny_feed
from server import TOKEN, expect
from tiny_feed import STOPS, at, place

FORMULA = '=HYPERLINK("https://example.org")'


def write(path, prefix="T", count=6, moved=None, route="R1"):
    """T0 leaves A at 08:00, T1 at 08:10, and so on. Stop C's name is a formula.

    `moved` gives some trips, by number, another minute.
    """
    files, trips = tiny_feed.files(), [f"{prefix}{number}" for number in range(count)]
    quoted = FORMULA.replace('"', '""')
    files["stops.txt"] = [row.replace("Stop C", f'"{quoted}"') for row in files["stops.txt"]]
    files["trips.txt"][1:] = [f"{trip},{route},daily,0,out,,East" for trip in trips]
    files["routes.txt"][1] = f"{route},test,1,3"
    files["stop_times.txt"][1:] = [
        row
        for number, trip in enumerate(trips)
        for row in tiny_feed.calls(trip, STOPS, (moved or {}).get(number, 10 * number))
    ]
    tiny_feed.write(path.with_name("next"), files).replace(path)
    return path


def fixes(number, late=0, vehicle=None, step_secs=30):
    """A trip from end to end: a fix every 125 m, so that every fourth is at a stop."""
    start = at("08:00:00") + 600 * number + late
    hints = {"vehicle_id": vehicle or f"V{number}", "trip_id": f"T{number}"}
    return [
        place(125 * step) | hints | {"timestamp": start + step_secs * step} for step in range(17)
    ]


def unnamed(trip):
    return [{name: value for name, value in fix.items() if name != "trip_id"} for fix in trip]


def drive(server, *trips):
    """Sends them as a gateway would that had held them back."""
    reports = sorted((fix for trip in trips for fix in trip), key=lambda it: it["timestamp"])
    assert server.report(*reports)["accepted"] == len(reports)


def download(server, path, **query):
    reply = server.call("GET", f"/api/{path}/", TOKEN, params=query)
    expect(reply, 200)
    assert reply.headers["Content-Type"].startswith("text/csv")
    return reply.text


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))
