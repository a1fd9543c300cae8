"""The tiny feed with a tram across its middle stop, a late bus, and notices of each kind."""

import tiny_feed
from agency import fix
from server import TOKEN, eventually

BUS = "service-3-1001"
EVENT_ID, TEXT_ID, LATER_TEXT_ID = (f"00000000-0000-4000-8000-00000000000{n}" for n in "123")
TODAY = {"start": "2024-05-06T06:00:00.000Z", "end": "2024-05-07T06:00:00.000Z"}
TOMORROW = {"start": TODAY["end"], "end": None}
STAMPS = {"created_timestamp": TODAY["start"], "last_modified_timestamp": TODAY["start"]}

EVENT = STAMPS | {
    "id": EVENT_ID,
    "type": "INCIDENT",
    "header_text": {"cs": "Strom na silnici", "en": "Tree on the road"},
    "cause": "WEATHER",
    "cause_detail": {"cs": "Vítr", "en": None},
    "severity_level": "WARNING",
    "active_period": TODAY,
    "effect": ["DETOUR", "SIGNIFICANT_DELAYS"],
    "effect_detail": {"cs": "Objížďka", "en": None},
    "description_text": {"cs": "Autobusy jedou oklikou.", "en": None},
    "url": {"cs": "https://example.org/strom", "en": None},
    "organization_name": "TEST",
    "informed_entity": {"routes": [{"id": "R1"}]},
}
TEXT = STAMPS | {
    "id": TEXT_ID,
    "event_id": EVENT_ID,
    "severity_level": "WARNING",
    "display_type": "INLINE",
    "active_period": TODAY,
    "repeat": {"enabled": True, "time_start": "06:00:00", "time_end": "22:00:00"},
    "description_text": {"cs": "Čekejte zpoždění", "en": "Expect delays"},
    "informed_entity": {"stops": [{"id": "C"}]},
}
LATER_TEXT = TEXT | {
    "id": LATER_TEXT_ID,
    "display_type": "GENERAL",
    "active_period": TOMORROW,
    "repeat": None,
    "description_text": {"cs": "Zavřeno", "en": None},
}
PRESET = {
    "routeName": "square",
    "note": "On the square",
    "apiVersion": 2,
    "route": "/pid/departureboards",
    "query": "?aswIds=3&limit=4",
}


def files():
    """The bus's stops are nodes 1 to 5. Trams T3 to T5 leave node 3 from 08:10, every 10 min."""
    files = tiny_feed.files()
    header, *stops = files["stops.txt"]
    east = tiny_feed.place(1000)["longitude"]
    files["stops.txt"] = [
        f"{header},stop_code,asw_node_id,asw_stop_id,platform_code",
        *(f"{stop},{50 + node},{node},1,A" for node, stop in enumerate(stops, 1)),
        f"N,North,9.935,{east},56,6,1,",
        f"C2,Stop C,9.9301,{east},53,3,2,B",
        f"S,South,9.925,{east},57,7,1,",
    ]
    files["routes.txt"].append("R2,test,2,0")
    for trip, minute in [("T3", 8), ("T4", 18), ("T5", 28)]:
        files["trips.txt"].append(f"{trip},R2,daily,0,,,South")
        files["stop_times.txt"] += tiny_feed.calls(trip, ["N", "C2", "S"], minute)
    return files


def serve(start, folder, *arguments):
    """At 08:04 the bus is on T1, between B and C and a minute late. T4 is cancelled."""
    gtfs = tiny_feed.write(folder / "junction.zip", files())
    server = start("serve", "--gtfs", gtfs, "--now", tiny_feed.at("08:04:00"), *arguments)
    inputs = {
        "jis/events": [EVENT],
        "jis/infotexts": [TEXT, LATER_TEXT],
        "ropidgtfs/presets": [PRESET],
    }
    for path, items in inputs.items():
        reply = server.call("POST", f"/v1/{path}", TOKEN, json=items)
        assert (reply.status_code, reply.headers.get("X-Refused")) == (204, "0"), reply.text
    server.api("POST", "service-changes/", 201, json={"kind": "cancel_trip", "trip_id": "T4"})
    trail = [(0, "08:01:00"), (250, "08:02:00"), (500, "08:03:00"), (750, "08:04:00")]
    server.report(*(fix(east_m, clock, BUS, trip_id="T1", speed=4) for east_m, clock in trail))
    eventually(lambda: "on_track" in server.get("/v2/vehiclepositions", token=TOKEN).text)
    return server
