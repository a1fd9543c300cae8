"""Every reply fits Golemio's own OpenAPI file, which `scripts/test` fetches from npm."""

import json
import tarfile

import pytest
import yaml
from openapi_schema_validator import OAS30Validator, oas30_format_checker

import junction
from junction import BUS
from server import BINARY, eventually

PACKAGE = BINARY.parent.parent / "golemio" / "golemio-pid-5.17.0.tgz"
# The file allows no null in these, but Golemio sends one.
NULLABLE = [
    ("PIDDepartureBoardStop", "parent_station"),
    ("TransferboardsDeparture", "substitution_text"),
    # An arrival at a trip's first stop, and a departure from its last.
    ("PIDDepartureBoardStopTime", "predicted"),
    ("PIDDepartureBoardStopTime", "scheduled"),
    ("PIDDepartureBoardStopTime", "minutes"),
    # A trip that has no number in the national timetable.
    ("VehiclepositionTrip", "cis", "line_id"),
    ("VehiclepositionTrip", "cis", "trip_number"),
]
LEFT_OUT = {"/v2/pid/departureboards/xml", "/v2/pid/departureboards/minimal"}

BOARD, PUBLIC_BOARD = "/v2/pid/departureboards", "/v2/public/departureboards"
STATION, ON_BOARD = "/v3/pid/transferboards", "/v4/pid/transferboards"
EVENTS = "/v1/jis/events/custom-format"
VEHICLE = "/v2/public/vehiclepositions/{vehicleId}"
SCOPES = "scopes=info&scopes=stop_times&scopes=shapes&scopes=vehicle_descriptor"
PARTS = "&".join(f"include{it}=true" for it in ["Shapes", "Stops", "StopTimes", "Service", "Route"])

# Each request, with the values in its path, and a text that shows that its reply is not empty.
REQUESTS = [
    ("/v2/gtfs/services?date=2024-05-06", [], '"end_date":"20241231"'),
    ("/v2/gtfs/routes", [], '"route_id":"R2"'),
    ("/v2/gtfs/routes/{id}", ["R2"], '"route_type":0'),
    ("/v2/gtfs/trips", [], '"trip_id":"T5"'),
    ("/v2/gtfs/trips?stopId=C&date=2024-05-06", [], '"block_id":"duty"'),
    (f"/v2/gtfs/trips/{{id}}?{PARTS}", ["T1"], '"shape_pt_sequence":2'),
    (f"/v2/gtfs/trips/{{id}}?{PARTS}", ["T3"], '"stop_name":"North"'),
    ("/v2/gtfs/shapes/{id}", ["out"], '"shape_dist_traveled":2'),
    ("/v2/gtfs/stops", [], '"stop_id":"S"'),
    ("/v2/gtfs/stops/{id}", ["C2"], '"platform_code":"B"'),
    ("/v2/gtfs/stoptimes/{id}?includeStop=true", ["C"], '"stop_lat":9.93'),
    ("/v2/vehiclepositions", [], '"actual":60'),
    ("/v2/vehiclepositions?includeNotTracking=true&includeNotPublic=true", [], '"canceled"'),
    ("/v2/vehiclepositions/{gtfsTripId}?includePositions=true", ["T1"], "T08:02:00-06:00"),
    ("/v2/vehiclepositions/{gtfsTripId}?includeNotTracking=true", ["T2"], "before_track"),
    ("/v2/vehiclepositions/{gtfsTripId}?includeNotTracking=true", ["T4"], '"is_canceled":true'),
    (f"{BOARD}?aswIds=3", [], '"text_en":"Expect delays"'),
    (f"{BOARD}?aswIds=3&airCondition=false&filter=routeOnce", [], '"seconds":60'),
    (f"{BOARD}?ids=E&mode=mixed", [], '"departure_timestamp":{"predicted":null'),
    (f"{BOARD}?ids=E&mode=arrivals&preferredTimezone=Europe_Prague", [], "T16:08:00+02:00"),
    (f"{BOARD}?ids=N", [], '"arrival_timestamp":{"predicted":null'),
    (PUBLIC_BOARD + '?stopIds[]={{"0":["C"]}}&stopIds[]={{"1":["C2"]}}', [], f'"id":"{BUS}"'),
    (f"{STATION}?cisId=53", [], '"headsign":"South"'),
    (f"{ON_BOARD}?aswId=3_1&routeType=3&vehicleRegistrationNumber=1001", [], '"id":"T3"'),
    ("/v3/pid/infotexts", [], '"time_end":"22:00:00"'),
    ("/v3/pid/infotexts?includeFuture=true", [], '"display_type":"general"'),
    ("/v3/pid/departurepresets", [], '"stops":["C","C2"]'),
    (f"{EVENTS}?type=INCIDENT&organizationNames[]=test", [], '"en":"Tree on the road"'),
    ("/v2/public/vehiclepositions", [], '"state_position":"on_track"'),
    (f"{VEHICLE}?{SCOPES}", [BUS], '"realtime_arrival_time":"08:05:00"'),
    (f"{VEHICLE}{{gtfsTripId}}?{SCOPES}", [BUS, ";gtfsTripId=T2"], '"trip_headsign":"West"'),
    (f"/v2/public/gtfs/trips/{{gtfsTripId}}?{SCOPES}", ["T1"], '"arrival_time":"08:08:00"'),
    (f"/v2/public/gtfs/trips/{{gtfsTripId}}?{SCOPES}", ["T3"], '"route_type":"tram"'),
]


@pytest.fixture(scope="module")
def document():
    assert PACKAGE.exists(), "scripts/test fetches it"
    with tarfile.open(PACKAGE) as package:
        document = yaml.safe_load(package.extractfile("package/docs/openapi-output.yaml"))
    for name, *fields in NULLABLE:
        schema = document["components"]["schemas"][name]
        for field in fields:
            schema = schema["properties"][field]
        schema["nullable"] = True
    return document


@pytest.fixture
def server(start, tmp_path):
    return junction.serve(start, tmp_path)


def misfits(document, response, reply):
    if name := response.get("$ref"):
        response = document["components"]["responses"][name.rsplit("/", 1)[1]]
    [content] = response["content"].values()
    schema = content["schema"] | {"components": document["components"]}
    errors = OAS30Validator(schema, format_checker=oas30_format_checker).iter_errors(reply.json())
    return [f"{reply.request.path_url}: {it.json_path}: {it.message}" for it in errors]


def ask(document, server, request, values=(), status=200):
    """A reply that must have this status, and where it does not fit."""
    path = request.split("?")[0]
    names = [part.split("}")[0] for part in path.split("{")[1:]]
    reply = server.get(request.format(**dict(zip(names, values, strict=True))))
    assert reply.status_code == status, (reply.url, reply.text)
    responses = {str(key): it for key, it in document["paths"][path]["get"]["responses"].items()}
    return reply, misfits(document, responses[str(status)], reply)


def test_no_endpoint_goes_unasked(document):
    documented = {path for path in document["paths"] if not path.endswith(".pb")}
    assert {request.split("?")[0] for request, *_ in REQUESTS} == documented - LEFT_OUT


def test_full_replies_fit(document, server):
    problems = []
    for request, values, text in REQUESTS:
        reply, found = ask(document, server, request, values)
        problems += found + [f"{reply.url}: no {text} in {reply.text}"] * (text not in reply.text)
    assert not problems, "\n".join(problems)


def test_each_scope_alone_fits_and_adds_only_its_own_key(document, server):
    for path, value in [(VEHICLE, BUS), ("/v2/public/gtfs/trips/{gtfsTripId}", "T1")]:
        for scope in ["stop_times", "shapes", "vehicle_descriptor"]:
            reply, found = ask(document, server, f"{path}?scopes={scope}", [value])
            assert (list(reply.json()), found) == ([scope], [])


def test_a_part_that_is_declined_is_left_out(server):
    declined = server.get(f"/v2/gtfs/trips/T1?{PARTS.replace('true', 'false')}").json()
    assert declined == server.get("/v2/gtfs/trips/T1").json()
    assert not {"shapes", "stop_times", "service", "route"} & set(declined)
    assert "stop" not in server.get("/v2/gtfs/stoptimes/C?includeStop=false").json()[0]


def test_the_demos_whole_fleet_fits(document, start):
    server = start("demo", "--now", "2025-03-10T08:00:00")
    eventually(lambda: len(server.get("/v2/public/vehiclepositions").json()["features"]) >= 8)
    requests = [
        (f"{BOARD}?ids=central&mode=mixed&limit=100", []),
        ("/v2/gtfs/stops", []),
        ("/v2/public/vehiclepositions", []),
        ("/v2/vehiclepositions?includeNotTracking=true", []),
    ]
    for feature in server.get("/v2/public/vehiclepositions").json()["features"]:
        vehicle = feature["properties"]["vehicle_id"]
        requests += [(f"{VEHICLE}?{SCOPES}", [vehicle])]
        requests += [(f"{ON_BOARD}?stopId=central&vehicleId={vehicle}", [])]
    problems = [it for request in requests for it in ask(document, server, *request)[1]]
    assert not problems, "\n".join(problems)


def test_a_bad_parameter_is_named(document, server):
    cases = [
        (f"{BOARD}?ids=C&minutesAfter=soon", "minutesAfter"),
        (f"{BOARD}?ids=C&minutesBefore=31", "minutesBefore"),
        (f"{BOARD}?ids=C&mode=sideways", "mode"),
        (f"{BOARD}?ids=C&limit=1&limit=2", "limit"),
        (f"{BOARD}?ids=C&preferredTimezone=Mars_Olympus", "preferredTimezone"),
        (f"{BOARD}?ids=C&timeFrom=2024-05-09T08:00:00", "timeFrom"),
        (f"{BOARD}?aswIds=x", "aswIds"),
        (BOARD, "ids"),
        (PUBLIC_BOARD, "stopIds"),
        (PUBLIC_BOARD + '?stopIds={"0":[]}', "stopIds"),
        (PUBLIC_BOARD + '?stopIds={"0":["C"],"1":["D"]}', "stopIds"),
        (PUBLIC_BOARD + '?stopIds={"0":["C"]}&limit=31', "limit"),
        (STATION, "cisId"),
        (f"{ON_BOARD}?aswId=3_1&routeType=3", "vehicleRegistrationNumber"),
        (f"{EVENTS}?type=PARTY", "type"),
        ("/v2/public/vehiclepositions?boundingBox=1,2,3", "boundingBox"),
        ("/v2/public/vehiclepositions?routeType=3", "routeType"),
        (f"/v2/public/vehiclepositions/{BUS}", "scopes"),
        ("/v2/vehiclepositions?updatedSince=lately", "updatedSince"),
        ("/v2/gtfs/trips?date=2024-13-01", "date"),
        ("/v2/gtfs/stoptimes/C?from=dawn", "from"),
    ]
    for request, name in cases:
        reply = server.get(request)
        assert (reply.status_code, reply.json()["error_message"]) == (400, "Bad request"), request
        assert not misfits(document, document["components"]["responses"]["BadRequestError"], reply)
        assert list(json.loads(reply.json()["error_info"])) == [name]


def test_other_errors_have_golemios_bodies(document, server):
    for request in [
        f"{STATION}?cisId=99",
        f"{ON_BOARD}?aswId=99_1&routeType=3&vehicleRegistrationNumber=1001",
        PUBLIC_BOARD + '?stopIds={{"0":["nowhere"]}}',
    ]:
        assert ask(document, server, request, status=404)[1] == []

    kinds = ["routes", "trips", "shapes", "stops", "stoptimes"]
    unknown = [f"/v2/gtfs/{kind}/nothing" for kind in kinds] + [
        f"{BOARD}?ids=nowhere",
        "/v2/vehiclepositions/T3",
        "/v2/vehiclepositions/gtfsrt/nothing.pb",
        "/v2/public/vehiclepositions/nobody?scopes=info",
        f"/v2/public/vehiclepositions/{BUS};gtfsTripId=T3?scopes=info",
        "/v2/public/gtfs/trips/nothing?scopes=info",
    ]
    too_large = [f"{BOARD}?ids=C&limit=1001", "/v2/gtfs/stops?limit=10001"]
    for request in unknown + too_large:
        reply = server.get(request)
        assert reply.status_code == (404 if request in unknown else 413), request
        assert not misfits(document, document["components"]["responses"]["BadRequestError"], reply)
        assert reply.json()["error_status"] == reply.status_code


def test_a_missing_key_gets_golemios_401_everywhere(document, serve):
    server = serve("--riders-need-token")
    for path in set(document["paths"]) - LEFT_OUT:
        reply = server.get(path.format(id="x", gtfsTripId="x", vehicleId="x"))
        assert reply.status_code == 401, path
        assert not misfits(document, {"$ref": "/UnauthorizedError"}, reply)
        assert reply.json()["error_message"] == "Unauthorized. Failed to authenticate user."
