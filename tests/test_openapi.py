"""Schemathesis sends every route what /openapi.json allows and what it does not.

OPENAPI_EXAMPLES sets how many requests each gets, and OPENAPI_SEED which.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from agency import Agency
from make_stored import KINDS, register
from server import TOKEN

IS_SHORT = "OPENAPI_EXAMPLES" not in os.environ
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance"
CHECKS += ",response_schema_conformance"
# Random text names nothing, so half of the values are from here.
KNOWN = {
    "trip_id tripId": ["T1", "T2"],
    "route_id routeId routes": ["R1"],
    "stop_id stopId ids stops stop_ids": ["A", "C"],
    "vehicle vehicle_id vehicleId": ["V1", "V2"],
    "operator operator_id": ["ana", "ben"],
    "company": ["ucr"],
    "service_id": ["daily"],
    "shape_id": ["out"],
    "date from to": ["2024-05-06", "20240506", "0001-01-01", "9999-12-31"],
    "start_date end_date": ["20240506", "99991231"],
    "start_time from_time until_time": ["08:00", "99:59:59"],
    "timeFrom since until updatedSince": ["2024-05-06T14:00:00Z", "9999-12-30T00:00:00Z"],
    "event": ["run_interrupted", "run_short_turned", "run_completed"],
    "scopes": ["info", "stop_times", "shapes"],
    "stopIds": ['{"0": ["C"]}'],
    "format": ["csv"],
    "by": ["stop", "hour"],
}
KNOWN = {name: values for names, values in KNOWN.items() for name in names.split()}
IN_PATH = {
    "/feed/": ["trip_updates.json", "vehicle_positions.pb"],
    "/v2/vehiclepositions/gtfsrt/": ["pid_feed.pb"],
    "/api/reports/": ["punctuality", "headways", "running-times", "service-delivered"],
    "/api/exports/": ["stop_visits", "trips_performed", "vehicle_locations", "reports"],
    "/assets/": ["display.css"],
    "/v2/gtfs/routes/": ["R1"],
    "/v2/gtfs/shapes/": ["out"],
    "/v2/gtfs/stop": ["C"],
    "/v2/public/vehiclepositions/": ["V1"],
    "/board/": ["C", "hall"],
    "/v2/": ["T1"],
    "/api/": ["1"],
}


def seeded(schema, known):
    if not known:
        return schema
    if schema.get("type") == "array":
        return schema | {"items": seeded(schema["items"], known)}
    return {"anyOf": [{"enum": known}, schema]}


def prepare(server, is_admin):
    """The document, with the ids that this server has."""
    document = server.get("/openapi.json").json()
    ids = {f"/api/{kind}/": [it["id"] for it in server.api("GET", f"{kind}/")] for kind in KINDS}
    ids["/api/runs/"] = [it["run_id"] for it in server.api("GET", "runs/")]
    for path, operations in document["paths"].items():
        in_path = next((it for start, it in (ids | IN_PATH).items() if path.startswith(start)), [])
        for method, operation in list(operations.items()):
            for it in operation["parameters"]:
                known = in_path if it["in"] == "path" else KNOWN.get(it["name"])
                it["schema"] = seeded(it["schema"], known)
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            fields = body.get("schema", {}).get("properties", {})
            # The server would poll whatever address was made up.
            fields.pop("source_http_url", None)
            fields |= {name: seeded(schema, KNOWN.get(name)) for name, schema in fields.items()}
            # A stream has no end. A short run tries each route once: with a token if it needs one.
            is_stream = "text/event-stream" in json.dumps(operation["responses"])
            if is_stream or (IS_SHORT and is_admin != ("security" in operation)):
                del operations[method]
    return document


@pytest.mark.parametrize("token", [TOKEN, None], ids=["admin", "anybody"])
def test_no_request_gets_a_server_error_or_a_reply_outside_the_document(serve, tmp_path, token):
    agency = Agency(server := serve(now="08:00:00"))
    register(agency)
    agency.under_way()
    (tmp_path / "openapi.json").write_text(json.dumps(prepare(server, token is not None)))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"]
    command += [
        "--url",
        server.url,
        "--checks",
        CHECKS,
        "--warnings",
        "off",
        "--max-redirects",
        "0",
    ]
    command += ["--phases", "fuzzing" if IS_SHORT else "coverage,fuzzing"]
    command += ["--max-examples", os.environ.get("OPENAPI_EXAMPLES", "2")]
    command += ["--seed", os.environ.get("OPENAPI_SEED", "1"), "--suppress-health-check", "all"]
    command += ["--header", f"Authorization: Token {token}"] if token else []
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(result.stdout, result.stderr)
    assert result.returncode == 0
