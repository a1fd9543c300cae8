"""The fleet registry, and importing a fleet."""

import pytest
from google.transit.gtfs_realtime_pb2 import VehicleDescriptor

from agency import fix
from server import both_databases, eventually, run

pytestmark = both_databases


def test_a_resource_is_made_read_changed_and_deleted_under_its_own_id(agency):
    made = agency.add("vehicle", id="bus 7/ñ", company="ucr", license_plate=7, wifi="available")
    path = made["url"].split("/api/")[1]
    assert (made["id"], made["license_plate"], made["wifi"]) == ("bus 7/ñ", "7", "AVAILABLE")
    assert agency.api("GET", path) == made
    assert agency.api("PATCH", path, json={"label": "Seven"}) == made | {"label": "Seven"}
    assert set(agency.api("PUT", path, 400, json={"label": "7"})) == {"company", "license_plate"}
    assert list(agency.api("POST", "vehicle/", 400, json=made)) == ["id"]
    agency.api("DELETE", path, 204)
    agency.api("GET", path, 404)
    assert agency.server.get("/api/vehicle", allow_redirects=False).status_code == 301


def test_references_must_exist_and_hold_what_they_name(agency):
    stray = {"company": "other", "license_plate": "X"}
    assert list(agency.api("POST", "vehicle/", 400, json=stray)) == ["company"]
    assert list(agency.api("GET", "vehicle/?company=other", 400)) == ["company"]
    assert "ana" in agency.api("DELETE", "company/ucr/", 409)["detail"]
    twin = {"username": "ana", "company": ["ucr"]}
    assert list(agency.api("POST", "operator/", 400, json=twin)) == ["username"]


def test_each_save_of_equipment_is_logged(agency):
    agency.add("data-provider", id="gps", name="GPS", company=["ucr"])
    assert [it["company"] for it in agency.api("GET", "data-provider/")] == [["ucr"]]
    [made] = agency.add("equipment", data_provider="gps", vehicle="V1", brand="A").values()
    for vehicle in ["V2", "V1"] * 3:
        agency.api("PATCH", f"equipment/{made}/", json={"vehicle": vehicle})
    log = agency.api("GET", f"equipment-log/?equipment={made}")
    assert [it["vehicle"] for it in log] == ["V1"] + ["V2", "V1"] * 3
    assert log[0]["updated_at"].endswith("-06:00")


@pytest.mark.parametrize("spelling", ["WHEELCHAIR_ACCESIBLE", "WHEELCHAIR_ACCESSIBLE"])
def test_the_feeds_describe_a_vehicle_in_gtfs_spelling(agency, spelling):
    agency.api("PATCH", "vehicle/V1/", json={"wheelchair_accessible": spelling, "label": "Uno"})
    agency.under_way()
    [entity] = agency.server.feed("vehicle_positions").entity
    entity.DiscardUnknownFields()
    assert entity.vehicle.vehicle == VehicleDescriptor(
        id="V1", label="Uno", license_plate="SJB-V1", wheelchair_accessible="WHEELCHAIR_ACCESSIBLE"
    )


def test_a_first_report_registers_its_vehicle(agency):
    agency.server.report(fix(0, "08:00:00", "V7"), token=agency.token("fleet"))
    assert agency.api("GET", "vehicle/V7/")["license_plate"] is None


def test_a_fleet_is_imported_from_a_spreadsheet_while_the_server_runs(agency, tmp_path):
    rows = ["Fleet 2024", "ID;Company;License Plate;WiFi;Depot", "V1;;;yes;N", "", "007;ucr;Ñ-7;;S"]
    (tmp_path / "fleet.csv").write_text("\r\n".join(rows), encoding="utf-8-sig")
    done = run("import-fleet", "fleet.csv", cwd=tmp_path)
    assert (done.stdout, "depot" in done.stderr) == ("Added 1 vehicles, and updated 1.\n", True)
    eventually(lambda: len(agency.api("GET", "vehicle/")) == 3)
    seen = [(it["id"], it["license_plate"], it["wifi"]) for it in agency.api("GET", "vehicle/")]
    assert seen[:2] == [("007", "Ñ-7", None), ("V1", "SJB-V1", "AVAILABLE")]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("V4,other,", "no company"), ("V4,ucr,maybe", "wifi"), ("V3,,", "line 2"), (",ucr,", "id")],
)
def test_a_bad_row_is_named_and_nothing_is_imported(agency, row, cause):
    data = f"id,company,wifi\nV3,ucr,\n{row}\n"
    [message] = agency.api("POST", "import/vehicle/", 400, data=data)["file"]
    assert "line 3" in message
    assert cause in message
    assert len(agency.api("GET", "vehicle/")) == 2
