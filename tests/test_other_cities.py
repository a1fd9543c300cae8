"""Golemio's endpoints on real timetables that have nothing of Prague's."""

import json
from typing import NamedTuple

import pytest


class City(NamedTuple):
    now: str
    stop: str
    name: str
    # What a rider types to find it.
    search: str
    # The next departures there: the time, the line and the headsign.
    departures: list[tuple[str, str, str]]
    mode: str
    # A trip that is coming to the stop, and where its vehicle is.
    trip: str
    place: tuple[float, float]
    # The first line and headsign that its riders can change to.
    change: tuple[str, str]


CITIES = {
    "hart-2018": City(
        "2018-04-10T08:00:35-04:00",
        "6968",
        "Marion Transit Center",
        "transit MARION",
        [("08:01:00", "60", "West to Airport"), ("08:05:00", "30", "West to Airport")],
        "bus",
        "316812",
        (27.945166, -82.457492),
        ("400", "North to University Area"),
    ),
    "bucr-2024": City(
        "2024-05-06T08:00:35-06:00",
        "bUCR_1_02",
        "Escuela de Educación Física y Deportes (EDUFI)",
        "educacion fisica",
        [("08:04:16", "bUCR L1", "Artes Plásticas"), ("08:39:01", "bUCR L1", "Educación")],
        "bus",
        "hacia_artes_entresemana_08:00",
        (9.94653, -84.045355),
        ("bUCR L1", "Educación"),
    ),
    "wmata-rail-2026": City(
        "2026-06-05T08:00:35-04:00",
        "STN_A01_C01",
        "Metro Center",
        "metro center",
        [("08:01:00", "S", "Ashburn"), ("08:02:00", "R", "Glenmont")],
        "metro",
        "9411029_20576",
        (38.934905, -77.058126),
        ("B", "Largo"),
    ),
    # All of its service is by frequency.
    "cdmx-2018": City(
        "2018-06-05T08:00:35-05:00",
        "14969",
        "Hidalgo",
        "HIDÁLGO",
        [("08:01:33", "3", "Etiopía - Tenayuca"), ("08:02:03", "3", "Tenayuca - Balderas")],
        "bus",
        "135567",
        (19.436073, -99.149058),
        ("3", "Tenayuca - Balderas"),
    ),
}


@pytest.fixture
def visit(start, reference):
    """Serves a city. The result is its server, and a function for the JSON of a good reply."""

    def visit(name):
        feed = reference / f"data/feeds/{name}.zip"
        server = start("serve", "--gtfs", feed, "--now", CITIES[name].now)

        def get(path, **query):
            reply = server.get(path, params=query)
            assert reply.status_code == 200, reply.text
            return reply.json()

        return server, get

    return visit


def properties(collection):
    return [feature["properties"] for feature in collection["features"]]


def sign(row):
    return row["route"]["short_name"], row["trip"]["headsign"]


def board_the_vehicle(server, city):
    latitude, longitude = city.place
    report = {"vehicle_id": "V", "trip_id": city.trip, "latitude": latitude, "longitude": longitude}
    assert server.report(report)["accepted"] == 1


@pytest.mark.parametrize("name", CITIES)
def test_boards_and_look_ups_agree_with_the_timetable(visit, name):
    city, (_, get) = CITIES[name], visit(name)
    day, offset = city.now[:10], city.now[-6:]
    expected = [(f"{day}T{time}{offset}", *rest) for time, *rest in city.departures]

    def board(**selector):
        rows = get("/v2/pid/departureboards", **selector)["departures"]
        return [(row["departure_timestamp"]["scheduled"], *sign(row)) for row in rows]

    stop = get(f"/v2/gtfs/stops/{city.stop}")["properties"]
    node, post = stop["asw_id"]["node"], stop["asw_id"]["stop"]
    assert board(ids=city.stop, limit=2) == expected
    assert board(aswIds=f"{node}_{post}" if post else node, limit=2) == expected
    assert board(names=city.name) == board(aswIds=node) == board(cisIds=node)
    assert set(expected) <= set(board(names=city.name))

    [rows] = get("/v2/public/departureboards", stopIds=json.dumps({0: [city.stop]}), limit=2)
    assert [(row["departure"]["timestamp_scheduled"], *sign(row)) for row in rows] == expected
    assert rows[0]["route"]["type"] == city.mode
    assert expected[0][1:] in map(sign, get("/v3/pid/transferboards", cisId=node)["departures"])

    times = get(
        f"/v2/gtfs/stoptimes/{city.stop}", date=day, **{"from": "08:00:35", "to": "09:00:00"}
    )
    trip_id = rows[0]["trip"]["id"]
    assert times[0]["departure_time"] == city.departures[0][0]
    assert trip_id in [it["trip_id"] for it in times]
    trip = get(f"/v2/gtfs/trips/{trip_id}", includeRoute="true", includeShapes="true")
    assert (trip["route"]["route_short_name"], trip["trip_headsign"]) == expected[0][1:]
    assert trip["shapes"] == get(f"/v2/gtfs/shapes/{trip['shape_id']}")["features"] != []
    assert trip["service_id"] in [it["service_id"] for it in get("/v2/gtfs/services", date=day)]


@pytest.mark.parametrize("name", CITIES)
def test_a_search_ignores_case_and_accents_and_finds_places_to_board(visit, name):
    city, (_, get) = CITIES[name], visit(name)
    found = properties(get("/v2/gtfs/stops", search=city.search, limit=5))
    assert found[0]["stop_name"] == city.name
    assert city.stop in [it["stop_id"] for it in found]
    assert {it["location_type"] for it in found} <= {0, 1}


@pytest.mark.parametrize("name", CITIES)
def test_a_vehicle_is_on_the_map_and_its_riders_see_where_to_change(visit, name):
    city, (server, get) = CITIES[name], visit(name)
    board_the_vehicle(server, city)
    [marker] = properties(get("/v2/public/vehiclepositions", routeType=city.mode))
    assert (marker["vehicle_id"], marker["gtfs_trip_id"]) == ("V", city.trip)

    changes = get("/v4/pid/transferboards", stopId=city.stop, vehicleId="V")
    assert changes["stop_name"].startswith(city.name)
    assert sign(changes["departures"][0]) == city.change

    live = get("/v2/public/vehiclepositions/V", scopes="info")
    twin = get(f"/v2/public/gtfs/trips/{city.trip}", scopes="info")
    assert twin == {key: live[key] for key in twin}


def test_a_metro_with_branches_and_its_own_letters_is_not_taken_for_pragues(visit):
    city, (server, get) = CITIES["wmata-rail-2026"], visit("wmata-rail-2026")
    board_the_vehicle(server, city)
    changes = get("/v4/pid/transferboards", stopId=city.stop, vehicleId="V", limit=30)
    minutes = {sign(row): row["departure_timestamp"]["minutes"] for row in changes["departures"]}
    assert minutes["B", "Largo"] == ["15", "25"]
    # The Silver train between these two takes the other branch.
    assert minutes["S", "New Carrollton"] == ["13", "27"]
    assert changes["icons"] == ["metro"]
