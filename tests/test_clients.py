"""Databús's own clients, each played from start to end."""

import json
import uuid

import trustme
from websockets.sync.client import connect

from agency import CONFIRM, PASSWORD, Agency, run_request
from devices import Paho
from server import eventually
from tiny_feed import at, place

WHOLE_LIFE = ["validate_run", "initialize_run", CONFIRM, "run_tracking_started", "run_started"]


def test_the_driver_app_over_tls_with_2000_held_fixes(serve, tmp_path):
    authority, pem = trustme.CA(), tmp_path / "server.pem"
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    secure = ["--https", "127.0.0.1:0", "--mqtts", "127.0.0.1:0"]
    server = serve("--tls-cert", pem, "--tls-key", pem, *secure, now="08:34:00")
    staff = Agency(server).register()
    staff.api("PATCH", "operator/ana/", json={"password": PASSWORD, "first_name": "Ana"})
    broker_password = staff.token("app")
    server.url, server.http.verify = server.secure_url, str(tmp_path / "ca.pem")

    login = server.api("POST", "login/", token=None, json={"username": "ana", "password": PASSWORD})
    token = login.pop("token")
    assert login == {"operator_id": "ana", "first_name": "Ana", "last_name": ""}
    [route] = server.api("GET", "routes/", token=token)
    trip = server.api("GET", f"trips/?route_id={route['route_id']}", token=token)[0]
    vehicle = server.api("GET", "vehicle/?company=ucr", token=token)[0]
    assert vehicle["url"] == f"{server.secure_url}/api/vehicle/V1/"
    chosen = {key: trip[key] for key in ["route_id", "trip_id", "direction_id", "shape_id"]}
    made = server.api("POST", "create-run/", token=token, json=run_request() | chosen)
    run = made.pop("run_id")
    assert made == {"status": "success", "run_lifecycle_state": "Initialized"}
    assert uuid.UUID(run).version == 7
    assert staff.update(run, CONFIRM, token=token)["run_lifecycle_state"] == "Confirmed"

    held = [place(n * 0.8) | {"timestamp": at("08:00:40") + n, "speed": 0.8} for n in range(2000)]
    phone = {"client_id": f"databus-{uuid.uuid4()}", "authority": tmp_path / "ca.pem"}
    with Paho(server.secure_mqtt_port, broker_password, **phone) as phone:
        for fix in held:
            phone.client.publish("transit/vehicle/V1/position", json.dumps(fix))
        eventually(lambda: server.metric("timepoint_reports_accepted_total") == 2000)
    assert staff.state(run, token) == "In Progress"
    [entity] = eventually(lambda: server.feed("vehicle_positions").entity)
    trip = entity.vehicle.trip
    assert (trip.trip_id, trip.start_date, trip.start_time) == ("T1", "20240506", "08:00:00")
    assert (entity.vehicle.stop_id, entity.vehicle.timestamp) == ("E", held[-1]["timestamp"])

    ended = staff.update(run, "run_interrupted", token=token, actor_role="operator")
    assert ended == {"status": "success", "run_lifecycle_state": "Interrupted"}
    history = server.api("GET", f"runs/{run}/history/", token=token)["transitions"]
    assert [it["event"] for it in history] == [*WHOLE_LIFE, "run_interrupted"]
    assert history[-1]["guards"] == {"is_interruption_authorized": True}
    assert history[-1]["timestamp"].endswith("+00:00")
    trace = server.api("GET", f"position/?run={run}")
    assert [it["longitude"] for it in trace] == [it["longitude"] for it in held]
    assert [it["stop_id"] for it in server.api("GET", f"runs/{run}/stop-visits/")] == list("ABCD")


def test_the_simulator_with_no_token_and_its_injected_faults(serve):
    server = serve("--no-auth", now="08:08:00")
    staff = Agency(server).register()
    run = staff.create(token=None)
    calls = server.api("GET", "stop-times/?trip=T1", token=None)
    assert max(calls, key=lambda call: call["stop_sequence"])["stop_id"] == "E"
    staff.update(run, CONFIRM, token=None)
    assert staff.state(run, None) == "Confirmed"

    with Paho(server.mqtt_port, None, client_id="ucr-simulator") as simulator:

        def drive(steps):
            for step in steps:
                stamp = {"timestamp": at("08:00:00") + 10 * step}
                fix = place(step * 2000 / 48) | stamp | {"speed": 4, "bearing": 90, "odometer": 7}
                fault = {
                    10: fix | {"timestamp": stamp["timestamp"] - 120},
                    20: fix | {"latitude": 0, "longitude": 0},
                    30: {key: value for key, value in fix.items() if key != "speed"},
                }
                load = {"occupancy_percentage": 55, "occupancy_status": "EMPTY", "run_id": "other"}
                simulator.publish("V1", load | stamp, "occupancy", qos=0)
                simulator.publish("V1", {"current_stop_sequence": 1}, "progression", qos=0)
                simulator.publish("V1", fault.get(step, fix), qos=0)

        drive(range(46))
        eventually(lambda: server.board("E") and server.metric("timepoint_live_vehicles") == 1)
        eventually(lambda: len(server.api("GET", "position/?vehicle=V1")) == 45)
        [entity] = eventually(lambda: server.feed("vehicle_positions").entity)
        assert (entity.vehicle.stop_id, entity.vehicle.occupancy_percentage) == ("E", 55)
        drive(range(46, 49))
        eventually(lambda: staff.state(run, None) == "Completed")

    assert staff.events(run) == [*WHOLE_LIFE, "run_completed"]
    assert len(server.api("GET", "runs/")) == 1
    eventually(lambda: not server.feed("vehicle_positions").entity)
    assert staff.state(staff.create(token=None, trip="T2"), None) == "Initialized"


def test_the_browser_app_reports_over_a_websocket(agency):
    run, port = agency.create(), int(agency.server.url.rsplit(":", 1)[1])
    agency.update(run, CONFIRM)
    with Paho(port, agency.token("app"), transport="websockets") as browser:
        browser.publish("V1", place(0))
    assert agency.state(run) == "Tracking"


def test_the_status_socket_counts_runs_and_relays_nothing(agency):
    agency.under_way()
    url = agency.server.url.replace("http", "ws") + "/ws/status/"
    with connect(url, proxy=None) as talker, connect(url, proxy=None) as listener:
        talker.send(json.dumps({"message": "x"}))
        message = json.loads(listener.recv(timeout=30))["message"]
    assert (message["runs"], message["last_update"][:15]) == (1, "2024-05-06 08:0")
