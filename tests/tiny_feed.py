"""One line of five stops, 500 m and two minutes apart, worked out and back by one duty."""

import math
import zipfile
from datetime import datetime
from zoneinfo import ZoneInfo

DAY = "2024-05-06"
ZONE = "America/Costa_Rica"
STOPS = "ABCDE"


def at(clock):
    """Unix seconds for a time of that day."""
    local = datetime.fromisoformat(f"{DAY}T{clock}").replace(tzinfo=ZoneInfo(ZONE))
    return int(local.timestamp())


def place(east_m):
    degree_m = 111_195 * math.cos(math.radians(9.93))
    return {"latitude": 9.93, "longitude": round(-84.05 + east_m / degree_m, 7)}


def point(index):
    return "{latitude},{longitude}".format(**place(500 * index))


def calls(trip, stops, start_minute):
    times = [f"08:{start_minute + 2 * index:02}:00" for index in range(len(stops))]
    rows = enumerate(zip(stops, times, strict=True), 1)
    return [f"{trip},{time},{time},{stop},{sequence}" for sequence, (stop, time) in rows]


def files(out="T1", back="T2", dates="20240101,20241231"):
    return {
        "agency.txt": [
            "agency_id,agency_name,agency_url,agency_timezone",
            f"test,Test,https://example.org,{ZONE}",
        ],
        "stops.txt": ["stop_id,stop_name,stop_lat,stop_lon"]
        + [f"{stop},Stop {stop},{point(index)}" for index, stop in enumerate(STOPS)],
        "routes.txt": ["route_id,agency_id,route_short_name,route_type", "R1,test,1,3"],
        "calendar.txt": [
            "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,"
            "start_date,end_date",
            f"daily,1,1,1,1,1,1,1,{dates}",
        ],
        "shapes.txt": [
            "shape_id,shape_pt_lat,shape_pt_lon,shape_pt_sequence",
            f"out,{point(0)},1",
            f"out,{point(4)},2",
            f"back,{point(4)},1",
            f"back,{point(0)},2",
        ],
        "trips.txt": [
            "trip_id,route_id,service_id,direction_id,shape_id,block_id,trip_headsign",
            f"{out},R1,daily,0,out,duty,East",
            f"{back},R1,daily,1,back,duty,West",
        ],
        "stop_times.txt": ["trip_id,arrival_time,departure_time,stop_id,stop_sequence"]
        + calls(out, STOPS, 0)
        + calls(back, STOPS[::-1], 11),
    }


def write(path, content=None):
    with zipfile.ZipFile(path, "w") as archive:
        for name, rows in (content or files()).items():
            archive.writestr(name, "\n".join(rows) + "\n")
    return path
