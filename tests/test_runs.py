"""The run API's bodies and codes."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests

import tiny_feed
from agency import CONFIRM, Agency, fix, run_request
from server import TOKEN, both_databases

pytestmark = both_databases


def at_once(server, path, bodies):
    def post(body):
        headers = {"Authorization": f"Token {TOKEN}"}
        return requests.post(f"{server.url}/api/{path}", json=body, headers=headers, timeout=30)

    with ThreadPoolExecutor(len(bodies)) as pool:
        return list(pool.map(post, bodies))


def test_a_bad_request_names_its_step_and_field(agency):
    agency.create(vehicle="V2", operator="ben", trip="T2")
    cases = [
        ({"vehicle_id": ""}, 400, "serialization", "vehicle_id"),
        ({"direction_id": -1}, 400, "serialization", "direction_id"),
        ({"shape_id": None}, 400, "serialization", "shape_id"),
        ({"schedule_relationship": "SOON"}, 400, "serialization", "schedule_relationship"),
        ({"vehicle_id": "V9"}, 400, "operational_validation", "vehicle_id"),
        ({"operator_id": "zoe"}, 400, "operational_validation", "operator_id"),
        ({"route_id": "R9"}, 422, "gtfs_validation", "route_id"),
        ({"trip_id": "T9"}, 422, "gtfs_validation", "trip_id"),
        ({"direction_id": 1}, 422, "gtfs_validation", "direction_id"),
        ({"direction_id": 256}, 422, "gtfs_validation", "direction_id"),
        ({"shape_id": "back"}, 422, "gtfs_validation", "shape_id"),
        ({"start_date": "20240510"}, 422, "gtfs_validation", "trip_id"),
        ({"schedule_relationship": "ADDED"}, 422, "gtfs_validation", "schedule_relationship"),
        ({"vehicle_id": "V2"}, 422, "gtfs_validation", "vehicle_id"),
        ({"operator_id": "ben"}, 422, "gtfs_validation", "operator_id"),
    ]
    for change, status, step, field in cases:
        refused = agency.api("POST", "create-run/", status, json=run_request() | change)
        assert (refused["status"], refused["step"], *refused["errors"]) == ("error", step, field)
    cancelled = agency.api("GET", "runs/?state=Cancelled")
    assert len(cancelled) == sum(status == 422 for _, status, *_ in cases)
    [step] = agency.api("GET", f"runs/{cancelled[0]['run_id']}/history/")["transitions"]
    assert (step["event"], step["reason"]) == ("run_rejected", "The operator already has a run")


def test_a_trip_with_no_shape_or_direction_can_be_run(start, tmp_path):
    files = tiny_feed.files() | {"trips.txt": ["trip_id,route_id,service_id", "T1,R1,daily"]}
    gtfs = tiny_feed.write(tmp_path / "bare.zip", files)
    agency = Agency(start("serve", "--gtfs", gtfs, "--now", tiny_feed.at("08:00:00"))).register()
    [shape] = agency.api("GET", "which-shapes/?route_id=R1")
    query = f"route_id=R1&service_id=daily&shape_id={shape['shape_id']}"
    assert [trip["trip_id"] for trip in agency.api("GET", f"find-trips/?{query}")] == ["T1"]
    run = agency.create(shape_id=None, direction_id=None)
    agency.update(run, CONFIRM)
    agency.server.report(fix(0, "07:59:30"), fix(125, "08:00:00"))
    assert agency.state(run) == "In Progress"


def test_of_requests_that_race_one_wins_and_a_retry_gets_the_same_run(agency):
    rivals = [run_request(), run_request(operator="ben", trip="T2")] * 8
    replies = at_once(agency.server, "create-run/", rivals)
    assert sorted(reply.status_code for reply in replies) == [200] * 8 + [422] * 8
    [run] = {reply.json()["run_id"] for reply in replies if reply.ok}
    assert [it["run_id"] for it in agency.api("GET", "runs/?live=true")] == [run]
    # The losers were rejected, and that has freed nothing of the winner's.
    loser = next(body for body, reply in zip(rivals, replies, strict=True) if not reply.ok)
    agency.api("POST", "create-run/", 422, json=loser)


def test_of_a_completion_and_an_interruption_that_race_one_wins(agency):
    run = agency.under_way()
    ends = [{"event": "run_completed", "details": {"stop_id": "E"}}, {"event": "run_interrupted"}]
    replies = at_once(agency.server, f"runs/{run}/update/", ends * 4)
    [won] = [reply.json()["run_lifecycle_state"] for reply in replies if reply.ok]
    assert {it.json()["errors"]["current_state"] for it in replies if not it.ok} == {won}
    assert (agency.state(run), len(agency.events(run))) == (won, 6)


def test_an_update_is_refused_in_databus_forms_and_the_history_tells_refusals_apart(agency):
    unknown, run = uuid.uuid4(), agency.under_way()
    assert list(agency.update(unknown, "explode", 400)["errors"]) == ["event"]
    assert agency.update(unknown, CONFIRM, 404)["errors"] == {"run_id": "Run not found"}
    assert agency.api("GET", f"runs/{unknown}/state/", 404)["status"] == "error"
    missing = agency.api("GET", f"runs/{unknown}/history/", 404)
    assert missing["errors"] == {"detail": f"run {unknown} not found"}

    repeated = agency.update(run, CONFIRM, 422)["errors"]
    assert (repeated["attempts"], repeated["current_state"]) == ([], "In Progress")
    [attempt] = agency.update(run, "run_tracking_lost", 422)["errors"]["attempts"]
    assert (attempt["to_state"], attempt["guards"]) == ("No Signal", {"is_telemetry_stale": False})
    assert list(agency.update(run, "run_completed", 422, stop_id="C")["errors"]) == ["stop_id"]

    history = agency.api("GET", f"runs/{run}/history/")
    assert history["transitions"][-1]["event"] == "run_started"
    refused = [it["event"] for it in history["refused"] if it["reason"]]
    assert refused == [CONFIRM, "run_tracking_lost", "run_completed"]


@pytest.mark.parametrize(
    ("event", "state"), [("interrupt_run", "Interrupted"), ("short_turn_run", "Short Turned")]
)
def test_the_simulators_former_event_names_work(agency, event, state):
    ended = agency.update(agency.under_way(), event, short_turn_stop_id="C")
    assert ended["run_lifecycle_state"] == state


def test_the_role_comes_from_the_token_and_a_driver_has_only_their_own_runs(agency):
    ana, ben, run = agency.sign_in("ana"), agency.sign_in("ben"), agency.under_way()
    claim = {"actor_role": "system", "short_turn_stop_id": "C"}
    assert list(agency.update(run, "run_short_turned", 422, ana, **claim)["errors"]) == [
        "actor_role"
    ]
    agency.update(run, "run_interrupted", 403, ben)
    agency.api("GET", f"runs/{run}/state/", 403, ben)
    agency.api("POST", "create-run/", 403, ben, json=run_request("V2", "ana", "T2"))
    assert [len(agency.api("GET", "runs/", token=token)) for token in [ana, ben]] == [1, 0]
    agency.update(run, "run_short_turned", 200, agency.token("dispatcher"), **claim)
    last = agency.api("GET", f"runs/{run}/history/")["transitions"][-1]
    assert (last["actor_role"], last["stop_id"]) == ("dispatcher", "C")


def test_runs_can_be_listed_by_filters_and_the_picker_shows_their_state(agency):
    first = agency.under_way()
    agency.server.report(fix(2000, "08:00:00", "V2", trip_id="T2"))
    filters = {
        "": ["T1", "T2"],
        "vehicle_id=V2": ["T2"],
        "operator_id=ana": ["T1"],
        "state=In Progress&route_id=R1&start_date=2024-05-06": ["T1"],
        "trip_id=T2&live=false": [],
    }
    for query, trips in filters.items():
        assert sorted(it["trip_id"] for it in agency.api("GET", f"runs/?{query}")) == trips
    assert agency.api("GET", f"runs/{first}/")["start_date"] == "20240506"
    [trip] = agency.api("GET", "find-trips/?route_id=R1&service_id=daily&shape_id=out")
    assert (trip["trip_time"], trip["run_lifecycle_state"]) == ("08:00:00", "In Progress")


def test_a_fix_with_no_timestamp_counts_from_its_receipt_and_every_update_has_calls(agency):
    agency.update(agency.create(), CONFIRM)
    agency.server.report({"vehicle_id": "V1", "occupancy_percentage": 5})
    assert (agency.server.board("C")[0]["delay"]["is_available"]) is False
    agency.server.report(tiny_feed.place(0) | {"vehicle_id": "V1"})
    feed = agency.server.feed("trip_updates")
    assert feed.entity
    for entity in feed.entity:
        assert entity.trip_update.stop_time_update
        assert tiny_feed.at("08:00:00") <= entity.trip_update.timestamp <= feed.header.timestamp


def test_fixes_held_through_an_outage_are_kept_though_their_run_has_lapsed(agency, serve):
    app, run = agency.token("app"), agency.under_way()
    agency.server.kill()
    after = Agency(serve(now="08:08:30"))
    held = [fix(750 + 100 * minute, f"08:0{minute}:00") for minute in range(1, 9)]
    assert after.server.report(*held, token=app) == {"accepted": 8, "rejected": []}
    assert after.state(run) == "Cancelled"
    assert len(after.api("GET", "position/?vehicle=V1")) == 7 + 8


def test_a_live_runs_vehicle_and_driver_cannot_be_deleted(agency):
    run = agency.under_way()
    for path in ["vehicle/V1/", "operator/ana/"]:
        agency.api("DELETE", path, 409)
    agency.update(run, "run_interrupted")
    agency.api("DELETE", "operator/ana/", 204)


def test_a_null_character_in_a_filter_or_a_stop_id_costs_nothing(serve, gtfs):
    files = tiny_feed.files()
    for name in ["stops.txt", "stop_times.txt"]:
        files[name] = [row.replace("B,", "B\0,") for row in files[name]]
    tiny_feed.write(gtfs, files)
    agency = Agency(serve(now="08:00:00")).register()
    assert len(agency.api("GET", f"runs/{agency.under_way()}/stop-visits/")) == 2
    assert agency.api("GET", "runs/?trip_id=T1%00") == []
