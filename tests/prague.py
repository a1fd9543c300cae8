"""A small town in Prague's conventions, with its side files and its vehicles' messages.

                    8 Letiště
                    6 Háj
    1 Alfa  2 Brod  3 Centrum  4 Dvůr  5 Eden
                    7 Jih

Neighbours are a kilometre apart. Every trip takes four minutes from stop to stop.
"""

import json
import math
import re
import socket
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from google.protobuf.empty_pb2 import Empty
from google.protobuf.unknown_fields import UnknownFieldSet
from google.transit.gtfs_realtime_pb2 import FeedMessage

import tiny_feed
from server import TOKEN, eventually

DAY, ZONE, NOW = "2026-05-04", "Europe/Prague", "08:06:00"
NODES = {
    1: ("Alfa", 0, 0),
    2: ("Brod", 1000, 0),
    3: ("Centrum", 2000, 0),
    4: ("Dvůr", 3000, 0),
    5: ("Eden", 4000, 0),
    6: ("Háj", 2000, 1000),
    7: ("Jih", 2000, -1000),
    8: ("Letiště ✈", 2000, 2000),
}
# Each post's platform code. Post 3 has a name of its own, 101 is the metro, and 30x the railway.
POSTS = {1: "A", 2: "B", 3: "C", 101: "M", 301: "1", 302: "2"}
ROUTES = {
    **{f"L{line}": (line, 0) for line in [9, 10, 11, 12]},
    **{f"L{line}": (line, 3) for line in [177, 200, 201, 350]},
    "L58": (58, 11),
    "L992": ("B", 1),
    "L1301": ("S1", 2),
    "L1302": ("S2", 2),
}
# Route, direction, nodes, post, and the minute past eight at which it starts.
TRIPS = {
    "9_out": ("L9", 0, "12345", 1, 0),
    "9_back": ("L9", 1, "54321", 2, 18),
    "9_behind": ("L9", 0, "12345", 1, 5),
    "10_follows": ("L10", 0, "34", 1, 16),
    "11_returns": ("L11", 0, "321", 2, 17),
    "12_forks": ("L12", 0, "346", 1, 18),
    **{f"177_{n}": ("L177", 0, "7368", 1, 10 * n) for n in range(4)},
    "200_yard": ("L200", 0, "37", 3, 19),
    "201_tight": ("L201", 0, "37", 2, 9),
    "201_airport": ("L201", 1, "85", 2, 15),
    "350_north": ("L350", 0, "7368", 1, 0),
    "350_south": ("L350", 1, "863", 2, 20),
    "350_waits": ("L350", 0, "345", 1, 10),
    "58_up": ("L58", 0, "68", 1, 4),
    **{f"B_{n}": ("L992", 0, "736", 101, 1 + 5 * n) for n in range(5)},
    "1301_9301_1": ("L1301", 0, "123", 301, 0),
    "1302_9301_1": ("L1302", 0, "345", 301, 8),
    "1302_9303_1": ("L1302", 0, "345", 301, 21),
}
RUNS = """route_id,run_number,service_id,trip_id,vehicle_type,trip_number,route_licence_number
L9,2,daily,9_out,0,,
L9,2,daily,9_back,0,,
L9,3,daily,9_behind,0,,
L177,4,daily,177_0,3,,
L177,4,daily,177_2,3,,
L58,1,daily,58_up,11,,
L350,1,daily,350_north,3,1001,100350
L350,1,daily,350_south,3,1002,100350
L350,2,daily,350_waits,3,1003,100350
L992,7,daily,B_0,1,131,
L992,8,daily,B_1,1,133,
"""


def local(clock):
    return datetime.fromisoformat(f"{DAY}T{clock}").replace(tzinfo=ZoneInfo(ZONE))


def at(clock):
    return int(local(clock).timestamp())


def utc(clock):
    return local(clock).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")


def place(east_m, north_m=0):
    degree_m = 111_195
    east = east_m / (degree_m * math.cos(math.radians(50.08)))
    return {"lat": round(50.08 + north_m / degree_m, 7), "lng": round(14.4 + east, 7)}


def point(east_m, north_m):
    return "{lat},{lng}".format(**place(east_m, north_m))


def files():
    stops, trips, calls = [], [], []
    for node, (name, *where) in NODES.items():
        stops.append(f"U{node}S1,{name},{point(*where)},1,,,{node},")
        for post, platform in POSTS.items():
            named = f"{name} - dvůr" if post == 3 else name
            station = f"U{node}S1" if post > 300 else ""
            stops.append(
                f"U{node}Z{post},{named},{point(*where)},0,{station},{platform},{node},{post}"
            )
    for trip, (route, direction, nodes, post, start) in TRIPS.items():
        train = trip.split("_")[1] if post > 300 else ""
        headsign, icons = NODES[int(nodes[-1])][0], {"8": "Ap", "6": "Mb"}.get(nodes[-1], "")
        trips.append(
            f"{trip},{route},daily,{direction},{headsign},{icons},{train and 'Os '}{train},{train}"
        )
        for index, node in enumerate(nodes):
            time, icons = f"08:{start + 4 * index:02}:00", "SbMbXxMcRa" if node == "3" else ""
            calls.append(f"{trip},{time},{time},U{node}Z{post},{index + 1},{icons}")
    return {
        "agency.txt": [
            "agency_id,agency_name,agency_url,agency_timezone,agency_lang",
            f"town,Town,https://example.org,{ZONE},cs",
        ],
        "calendar.txt": tiny_feed.files(dates="20260101,20261231")["calendar.txt"],
        "routes.txt": ["route_id,route_short_name,route_type"]
        + [f"{route},{name},{mode}" for route, (name, mode) in ROUTES.items()],
        "stops.txt": [
            "stop_id,stop_name,stop_lat,stop_lon,location_type,parent_station,platform_code,"
            "asw_node_id,asw_stop_id",
            *stops,
        ],
        "trips.txt": [
            "trip_id,route_id,service_id,direction_id,trip_headsign,headsign_icons,"
            "trip_short_name,block_id",
            *trips,
        ],
        "stop_times.txt": [
            "trip_id,arrival_time,departure_time,stop_id,stop_sequence,stop_icons",
            *calls,
        ],
        "transfers.txt": [
            "from_stop_id,to_stop_id,transfer_type,from_trip_id,to_trip_id,max_waiting_time",
            "U3Z1,U3Z1,1,9_out,350_waits,180",
        ],
    }


def side_files():
    def group(cis, node, posts):
        return {"cis": cis, "node": node, "stops": [{"id": f"{node}/{post}"} for post in posts]}

    groups = [group(61_000 + node, node, [1, 2]) for node in NODES]
    groups += [group(5_400_000 + node, node, [301, 302]) for node in NODES]
    tram = {"traction": "tramvaj", "operator": "Trams", "manufacturer": "Acme", "type": "T1"}
    bus = {"traction": "elektrobus", "operator": "Buses", "manufacturer": "Acme", "type": "E2"}
    vehicles = [
        tram | {"number": "9001", "lowFloor": 1, "airCondition": 1, "usbChargers": 0},
        bus | {"number": "9001", "lowFloor": 0, "airCondition": 0, "usbChargers": 1},
    ]
    not_public = {
        "tram": {"registrationNumbers": ["5500"]},
        "road": {"registrationNumbers": ["7700"]},
        "routeIds": ["861"],
    }
    return {
        "obehy.csv": RUNS,
        "Stops.Min.json": json.dumps({"stopGroups": groups}, indent=1),
        "vehicles.json": json.dumps(vehicles, indent=1),
        "not_public_vehicles.json": json.dumps(not_public, indent=1),
        "metro_tracks.csv": "track_section,line,gps_lat,gps_lon,stop_id\n"
        f"5201,B,{point(2000, -750)},\n"
        f"5202,B,{point(2000, 0)},U3Z101\n"
        f"5202,A,{point(0, 0)},U1Z101\n",
        "directions.csv": "departure_stop_id,next_stop_id_regexp,direction,rule_order\n"
        "U3Z1,^U6Z,top,2\n"
        "U3Z1,^U[46]Z,right,1\n",
    }


def xml(tag, *children, **attributes):
    """An attribute that is None is left out."""
    given = "".join(f' {name}="{value}"' for name, value in attributes.items() if value is not None)
    return f"<{tag}{given}>{''.join(children)}</{tag}>" if children else f"<{tag}{given}/>"


def tram(east_m, clock=NOW, **changes):
    """Run 9/2, which by the timetable is at 1,500 m now."""
    fields = {"turnus": "9/2", "line": 9, "evc": 9001, "np": "ano", "pkt": 1, "events": "T"}
    times = {"tm": utc(clock), "takt": utc(clock), "tjr": utc("08:00:00")}
    return xml("V", **fields | place(east_m) | times | changes)


def train(east_m=None, platforms=None, number=9301, clock=NOW, **changes):
    """An MPVNet train, with the platform that it is to use at some nodes."""
    calls = [xml("zast", zast=5_400_000 + n, stan=(platforms or {}).get(n)) for n in range(1, 6)]
    fix = {} if east_m is None else place(east_m) | {"cpoz": clock}
    fields = {"lin": "none", "alias": "S1", "spoj": number, "t": 0, "sled": 2, "zrus": "false"}
    return xml("spoj", *calls, **fields | fix | changes)


def ovapi(message):
    """The fields of a message's OVapi extension, by number."""
    [extension] = [it.data for it in UnknownFieldSet(message) if it.field_number == 1003]
    return {it.field_number: it.data for it in UnknownFieldSet(Empty.FromString(extension))}


class Prague:
    """A server that has the town, and listens on all four TCP inputs."""

    def __init__(self, start, folder, *arguments, now=NOW, feed=None):
        self.side = folder / "side"
        self.side.mkdir(exist_ok=True)
        for name, text in side_files().items():
            (self.side / name).write_text(text)
        gtfs = folder / "prague.zip"
        if not gtfs.exists():
            tiny_feed.write(gtfs, feed or files())
        inputs = [f"--{it}=127.0.0.1:0" for it in ["dpp-tram", "dpp-bus", "dpp-metro", "telmax"]]
        options = ["--gtfs", gtfs, "--side-files", self.side, "--now", at(now)]
        self.server = start("serve", *options, *inputs, *arguments)
        self.api = self.server.api

    def connect(self, name):
        port = re.search(rf"{name} +tcp://127.0.0.1:(\d+)", self.server.banner)[1]
        connection = socket.create_connection(("127.0.0.1", int(port)), timeout=30)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def heard(self):
        counters = [f"timepoint_reports_{it}_total" for it in ["accepted", "refused"]]
        return sum(map(self.server.metric, counters))

    def send(self, name, *messages, root="M", **attributes):
        """One document over TCP. Returns when each message has been taken or refused."""
        expected = self.heard() + len(messages)
        with self.connect(name) as connection:
            connection.sendall(xml(root, *messages, **attributes).encode())
            eventually(lambda: self.heard() == expected, 5)
        # An HTTP batch is answered only when all that came before it is on show.
        self.server.report()

    def post(self, path, status=204, token=TOKEN, **options):
        headers = {"X-Access-Token": token} | options.pop("headers", {})
        reply = self.server.call("POST", path, headers=headers, **options)
        assert reply.status_code == status, reply.text
        return reply

    def mpvnet(self, *messages):
        """How many of the messages were refused."""
        body, headers = xml("m", *messages).encode(), {"Content-Type": "text/xml"}
        reply = self.post("/v1/vehiclepositions", data=body, headers=headers)
        return int(reply.headers["X-Refused"])

    def get(self, path, status=200, **query):
        reply = self.server.get(path, params=query)
        assert reply.status_code == status, reply.text
        return reply.json()

    def vehicles(self):
        """The map: each vehicle's trip and delay."""
        points = [it["properties"] for it in self.get("/v2/public/vehiclepositions")["features"]]
        return {it["vehicle_id"]: (it["gtfs_trip_id"], it["delay"]) for it in points}

    def live_trips(self, **query):
        return [it["properties"] for it in self.get("/v2/vehiclepositions", **query)["features"]]

    def board(self, stop, **query):
        """Its rows by trip."""
        rows = self.get("/v2/pid/departureboards", ids=stop, minutesAfter=60, **query)["departures"]
        return {row["trip"]["id"]: row for row in rows}

    def leaves(self, stop, trip):
        return self.board(stop)[trip]["departure_timestamp"]["predicted"][11:19]

    def feed(self, name):
        reply = self.server.get(f"/v2/vehiclepositions/gtfsrt/{name}.pb")
        assert reply.status_code == 200, reply.text
        feed = FeedMessage.FromString(reply.content)
        assert feed.IsInitialized()
        return list(feed.entity)

    def updates(self):
        return {it.trip_update.trip.trip_id: it.trip_update for it in self.feed("trip_updates")}
