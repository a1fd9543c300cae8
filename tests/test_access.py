"""Who may do what, over HTTP and MQTT."""

import re

import paho.mqtt.client as mqtt
import pytest
from openapi_spec_validator import validate

from agency import CONFIRM, PASSWORD, Agency, fix
from devices import Paho, Refused
from server import FREE_PORTS, TOKEN, eventually, run
from tiny_feed import place

BOARD = "/v2/pid/departureboards?ids=C"
ADMIN = {"admin"}
STAFF = ADMIN | {"dispatcher", "reader"}
CREW = ADMIN | {"dispatcher", "driver"}
PEOPLE = STAFF | CREW
DISPATCH = ADMIN | {"dispatcher"}
REPORTERS = ADMIN | {"driver", "fleet", "app", "device"}
ROLES = PEOPLE | REPORTERS | {"rider"}
EVERYBODY = ROLES | {None}
# Everybody too, but `--riders-need-token` and `--rate-limit` apply.
RIDERS = set(EVERYBODY)
SCHEDULE = ["agency", "stops", "geo-stops", "routes", "trips", "shapes", "calendars"]
SCHEDULE += ["calendar-dates", "fare-attributes", "fare-rules", "feed-info"]
GOLEMIO = """
    /v1/jis/events/custom-format
    /v2/gtfs/routes /v2/gtfs/routes/{id} /v2/gtfs/services /v2/gtfs/shapes/{id} /v2/gtfs/stops
    /v2/gtfs/stops/{id} /v2/gtfs/stoptimes/{id} /v2/gtfs/trips /v2/gtfs/trips/{id}
    /v2/pid/departureboards /v2/pid/infotexts /v2/public/departureboards /v2/public/gtfs/trips/{id}
    /v2/public/vehiclepositions /v2/public/vehiclepositions/{id}
    /v2/stream/departureboards /v2/stream/vehiclepositions
    /v2/vehiclepositions /v2/vehiclepositions/{id} /v2/vehiclepositions/gtfsrt/{file}
    /v3/pid/departurepresets /v3/pid/infotexts /v3/pid/transferboards /v4/pid/transferboards
"""
GOLEMIO_INPUTS = {
    "vehiclepositions": ADMIN | {"fleet"},
    "jis/events": DISPATCH,
    "jis/infotexts": DISPATCH,
    "ropidgtfs/presets": DISPATCH,
}


def resource(name, readers, writes=("POST", "PUT", "PATCH", "DELETE"), writers=ADMIN):
    paths = {method: f"/api/{name}/" + "{id}/" * (method != "POST") for method in writes}
    reads = {f"GET /api/{name}/": readers, f"GET /api/{name}/{{id}}/": readers}
    return reads | {f"{method} {path}": writers for method, path in paths.items()}


WHO_MAY = {
    "GET /": EVERYBODY,
    "GET /driver": EVERYBODY,
    "GET /assets/{file}": EVERYBODY,
    "GET /console/site": EVERYBODY,
    "GET /console/network": RIDERS,
    "GET /console/trips": RIDERS,
    "GET /console/directions": RIDERS,
    "GET /board/{id}": RIDERS,
    "GET /board/{id}/stream": RIDERS,
    "GET /api/session/": ROLES,
    "DELETE /api/session/": ROLES,
    "POST /api/demo-login/": EVERYBODY,
    "GET /health": EVERYBODY,
    "GET /ready": EVERYBODY,
    "GET /metrics": EVERYBODY,
    "GET /openapi.json": EVERYBODY,
    **{
        f"GET /api/{path}/": STAFF for path in ["reports/{name}", "exports/{name}", "route-diagram"]
    },
    "GET /mqtt": EVERYBODY,
    "GET /ws/status/": RIDERS,
    "GET /feed/schedule/feed.zip": RIDERS,
    "GET /feed/realtime/{file}": RIDERS,
    **{f"GET {path}": RIDERS for path in GOLEMIO.split()},
    **{
        f"POST {prefix}/{path}": who
        for prefix in ["/v1", "/v2", "/input-gateway/v1"]
        for path, who in GOLEMIO_INPUTS.items()
    },
    "GET /api/": EVERYBODY,
    "GET /api/docs/schema/": EVERYBODY,
    "POST /api/login/": EVERYBODY,
    "GET /api/service-today/": RIDERS,
    "GET /api/which-shapes/": RIDERS,
    "GET /api/find-trips/": RIDERS,
    "GET /api/stop-times/": RIDERS,
    "GET /api/geo-shapes/": RIDERS,
    **{line: who for name in SCHEDULE for line, who in resource(name, RIDERS, []).items()},
    "POST /api/telemetry/": REPORTERS,
    "GET /api/osmand/": REPORTERS,
    "POST /api/osmand/": REPORTERS,
    "POST /api/traccar/": REPORTERS,
    "POST /api/create-run/": CREW,
    "POST /api/runs/{id}/update/": CREW,
    **resource("runs", PEOPLE, []),
    "GET /api/runs/{id}/state/": PEOPLE,
    "GET /api/runs/{id}/history/": PEOPLE,
    "GET /api/runs/{id}/stop-visits/": PEOPLE,
    "GET /api/position/": STAFF,
    "GET /api/stop-status/": STAFF,
    "GET /api/occupancy/": STAFF,
    "GET /api/congestion/": STAFF,
    "GET /api/attention/": STAFF,
    "GET /api/fleet/": STAFF,
    "GET /api/input-health/": STAFF,
    "GET /api/accuracy/": STAFF,
    "GET /api/timetable/": STAFF,
    "POST /api/timetable/reload/": ADMIN,
    "POST /api/import/vehicle/": ADMIN,
    **resource("company", PEOPLE),
    **resource("vehicle", PEOPLE),
    **resource("operator", STAFF),
    **resource("data-provider", STAFF),
    **resource("equipment", STAFF),
    **resource("equipment-log", STAFF, []),
    **resource("alerts", STAFF, writers=DISPATCH),
    **resource("preset", STAFF, writers=DISPATCH),
    **resource("service-changes", STAFF, ["POST", "DELETE"], DISPATCH),
    **resource("sensor", ADMIN),
    **resource("token", ADMIN, ["POST", "DELETE"]),
}


def tokens(agency):
    named = {"driver": {"operator": "ana"}, "device": {"vehicle": "V1"}}
    return {role: agency.token(role, **named.get(role, {})) for role in ROLES}


def status_of(server, method, path, token=None, **options):
    """It reads no body, since a stream has no end."""
    with server.call(method, path, token, stream=True, **options) as reply:
        return reply.status_code


def each_route():
    for line, allowed in WHO_MAY.items():
        yield *line.format(id="nothing", name="nothing", file="alerts.pb").split(), allowed


def test_every_route_with_every_role_and_with_none(agency):
    document = agency.server.get("/openapi.json").json()
    validate(document)
    routes = {f"{it.upper()} {path}" for path, all in document["paths"].items() for it in all}
    assert routes == set(WHO_MAY)

    for role, token in (tokens(agency) | {None: None}).items():
        for method, path, allowed in each_route():
            for spelling in {path, path.rstrip("/") or "/"}:
                status = status_of(agency.server, method, spelling, token)
                if role in allowed:
                    assert status in {200, 204, 400, 404, 422, 426}, (role, method, path)
                else:
                    assert status == (403 if role else 401), (role, method, path)
    assert agency.api("GET", "routes/", 401, "unknown") == {"detail": "Invalid token."}
    assert agency.server.get(f"/api/vehicle/?token={TOKEN}").status_code == 401


def test_riders_can_be_made_to_need_a_token(serve):
    agency = Agency(serve("--riders-need-token")).register()
    server, keys = agency.server, tokens(agency)
    for method, path, allowed in each_route():
        is_refused = status_of(server, method, path) == 401
        assert is_refused == (allowed is not EVERYBODY), (method, path)
        if allowed is RIDERS:
            status = status_of(server, method, path, headers={"X-Access-Token": keys["rider"]})
            assert status in {200, 400, 404, 426}, path
    assert {status_of(server, "GET", BOARD, key) for key in keys.values()} == {200}
    assert status_of(server, "GET", BOARD, headers={"x-access-token": "unknown"}) == 401

    # A browser's EventSource can send no header. Elsewhere a token stays out of addresses.
    in_url = {"params": {"token": keys["rider"]}}
    assert status_of(server, "GET", "/v2/stream/vehiclepositions", **in_url) == 200
    assert status_of(server, "GET", BOARD, **in_url) == 401

    for path in [BOARD, "/v2/gtfs/routes", "/feed/realtime/alerts.pb", "/feed/schedule/feed.zip"]:
        assert "public" not in server.get(path, token=keys["rider"]).headers["Cache-Control"], path


def test_a_riders_token_neither_hears_nor_reports_over_mqtt(agency):
    def use(action):
        with Paho(agency.server.mqtt_port, agency.token("rider"), mqtt.MQTTv5) as rider:
            action(rider)

    for action in [lambda it: it.subscribe("#"), lambda it: it.publish("V1", place(0))]:
        with pytest.raises(Refused):
            use(action)


def test_the_rate_limit_holds_back_riders_and_nobody_else(serve):
    server = serve("--rate-limit", 3)
    replies = [server.get(BOARD, headers={"X-Access-Token": f"made-up-{n}"}) for n in range(4)]
    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert replies[-1].json()["error_status"] == 429
    assert 1 <= int(replies[-1].headers["Retry-After"]) <= 21
    assert server.get("/feed/realtime/alerts.pb").status_code == 429
    assert server.get("/health").status_code == 200
    assert server.report(fix(0, "08:04:00"))["rejected"] == []


@pytest.mark.parametrize("options", [[], ["--riders-need-token"]], ids=["open", "closed"])
def test_each_token_has_its_own_rate_limit(serve, options):
    agency = Agency(serve("--rate-limit", 2, *options))
    for key in [agency.token("rider"), agency.token("rider")]:
        replies = [agency.server.get(BOARD, headers={"X-Access-Token": key}) for _ in range(3)]
        assert [reply.status_code for reply in replies] == [200, 200, 429]


def test_each_reporter_writes_only_its_own_vehicles(agency):
    keys = tokens(agency) | {"other driver": agency.token("driver", operator="ben")}

    def writable(role):
        receipt = agency.server.report(
            fix(0, "08:00:00"), fix(0, "08:00:00", "V2"), token=keys[role]
        )
        assert {it["reason"] for it in receipt["rejected"]} <= {"vehicle_id_forbidden"}
        return sorted({0, 1} - {it["index"] for it in receipt["rejected"]})

    roles = ["fleet", "device", "app", "driver", "other driver"]
    assert [writable(role) for role in roles] == [[0, 1], [0], [], [], []]
    run = agency.create()
    assert [writable(role) for role in roles] == [[0, 1], [0], [0], [0], []]
    agency.update(run, "cancel_run")
    assert [writable(role) for role in roles] == [[0, 1], [0], [], [], []]


@pytest.mark.parametrize("protocol", [mqtt.MQTTv311, mqtt.MQTTv5])
def test_mqtt_keeps_a_device_to_its_own_topics(agency, protocol):
    keys, port = tokens(agency), agency.server.mqtt_port
    with Paho(port, keys["reader"]) as reader:
        reader.subscribe("#")
        will = "transit/vehicle/V2/status"
        with Paho(port, keys["device"], protocol, will=will) as device:
            for topic in ["#", "transit/vehicle/+/position", "transit/vehicle/V2/#"]:
                with pytest.raises(Refused):
                    device.subscribe(topic)
            device.subscribe("transit/vehicle/V1/#")
            for leaf in ["position", "other"]:
                if protocol == mqtt.MQTTv5:
                    with pytest.raises(Refused, match="Not authorized"):
                        device.publish("V2", place(0), leaf)
                else:
                    device.publish("V2", place(0), leaf)
            device.publish("V1", place(0))
            device.client.socket().shutdown(2)
            device.closed.wait(30)
        refusals = ("timepoint_reports_refused_total", {"reason": "vehicle_id_forbidden"})
        eventually(lambda: agency.server.metric(refusals[0], **refusals[1]) == 3)
        with Paho(port, TOKEN) as admin:
            admin.publish("V1", {}, "last")
        heard = [reader.heard.get(timeout=30) for _ in range(2)]
    assert heard == ["transit/vehicle/V1/position", "transit/vehicle/V1/last"]
    assert [it["vehicle"] for it in agency.api("GET", "position/")] == ["V1"]


def test_the_app_token_hears_nothing_and_cannot_evict_another_tokens_client(agency):
    keys, port = tokens(agency), agency.server.mqtt_port
    agency.update(agency.create(), CONFIRM)
    with Paho(port, keys["app"]) as phone, pytest.raises(Refused):
        phone.subscribe("transit/vehicle/V1/position")
    with Paho(port, keys["device"], client_id="tracker") as device:
        with pytest.raises(Refused):
            Paho(port, keys["app"], client_id="tracker")
        device.publish("V1", place(0))
        with Paho(port, keys["device"], client_id="tracker"):
            assert device.closed.wait(30)


def test_a_token_revoked_by_the_api_or_the_command_line_loses_its_connections(agency, tmp_path):
    secret = run("token", "create", "device", "--vehicle", "V9", cwd=tmp_path).stdout.strip()
    made = agency.add("token", role="reader", name="wall display")
    listed = run("token", "list", "--data", tmp_path / "timepoint-data").stdout
    assert "wall display" in listed
    port = agency.server.mqtt_port
    with Paho(port, secret) as device, Paho(port, made["token"]) as reader:
        agency.api("DELETE", f"token/{made['id']}/", 204)
        assert reader.closed.wait(30)
        device.publish("V9", place(0))
        run("token", "revoke", re.search(r"(\S+) +device", listed)[1], cwd=tmp_path)
        assert device.closed.wait(30)
    agency.api("POST", "telemetry/", 401, secret, json=[])


def test_no_secret_is_stored_shown_or_logged(agency, tmp_path):
    secrets = [agency.sign_in("ana"), agency.token("fleet"), PASSWORD]
    shown = str([agency.api("GET", path) for path in ["token/", "operator/"]])
    stored = b"".join(path.read_bytes() for path in (tmp_path / "timepoint-data").iterdir())
    assert b"$argon2id$" in stored
    assert not re.search("argon2|sha256|password", shown)
    for secret in secrets:
        assert secret.encode() not in stored + (shown + agency.server.log()).encode()


def test_signing_in_gives_the_operators_role_until_it_or_the_password_changes(agency):
    def login(status, username="ana", password=PASSWORD):
        body = {"username": username, "password": password}
        return agency.api("POST", "login/", status, None, json=body)

    driver = agency.sign_in("ana")
    assert login(400, password="x") == login(400, "nobody") == login(400, "ben")
    agency.api("GET", "operator/", 403, driver)
    agency.api("PATCH", "operator/ana/", json={"is_dispatcher": True})
    agency.api("GET", "vehicle/", 401, driver)
    agency.api("GET", "operator/", 200, login(200)["token"])
    agency.api("PATCH", "operator/ana/", json={"is_dispatcher": False, "is_driver": False})
    assert login(403)["error"]


def test_guesses_are_throttled_without_locking_others_out(agency):
    agency.sign_in("ana")
    guess = {"username": "ana", "password": "guess"}
    replies = [agency.server.call("POST", "/api/login/", json=guess) for _ in range(6)]
    assert [reply.status_code for reply in replies] == [400] * 5 + [429]
    assert int(replies[-1].headers["Retry-After"]) > 0
    assert agency.sign_in("ben")


@pytest.mark.parametrize(("proxies", "other"), [("127.0.0.1", 400), ("10.0.0.0/8", 429)])
def test_only_a_named_proxy_tells_callers_apart(serve, proxies, other):
    server = serve("--proxies", proxies, "--rate-limit", 5)
    guess = {"username": "ana", "password": "guess"}
    callers = [f"192.0.2.{claimed}, 192.0.2.100" for claimed in range(6)] + ["192.0.2.200"]
    for method, path in [("POST", "/api/login/"), ("GET", "/v2/pid/departureboards")]:
        each = [{"headers": {"X-Forwarded-For": it}, "json": guess} for it in callers]
        statuses = [status_of(server, method, path, **options) for options in each]
        assert statuses == [400] * 5 + [429, other]


def test_no_auth_trusts_only_this_machine(serve, gtfs, tmp_path):
    server = serve("--no-auth")
    cases = [
        ({}, 200),
        ({"Origin": "http://localhost:5173"}, 200),
        ({"Origin": "https://example.org"}, 401),
        ({"Origin": "null"}, 401),
        ({"Host": "localhost.example.org"}, 401),
        ({"X-Forwarded-For": "192.0.2.1"}, 401),
        ({"Sec-Fetch-Site": "cross-site"}, 401),
    ]
    for headers, status in cases:
        server.api("GET", "vehicle/", status, None, headers=headers)
    public = ["--data", tmp_path / "other", "--http", "0.0.0.0:0", *FREE_PORTS[2:]]
    assert "only on loopback" in run("serve", "--gtfs", gtfs, "--no-auth", *public).stderr
