"""Phones, Traccar servers and tracking services as sources of positions."""

import json

import pytest

from server import eventually
from tiny_feed import at, place

HERE = place(250)
WHEN = "2024-05-06T13:59:50.000Z"
QUERY = {"id": "V1", "lat": HERE["latitude"], "lon": HERE["longitude"], "speed": 10, "bearing": 90}
KNOTS_10 = pytest.approx(5.144, abs=0.001)
FORMS = {
    "OsmAnd query": ("GET", "osmand", {"params": QUERY | {"timestamp": at("07:59:50")}}, KNOTS_10),
    "in milliseconds": (
        "POST",
        "osmand",
        {"params": QUERY | {"timestamp": at("07:59:50") * 1000}},
        KNOTS_10,
    ),
    "OsmAnd form": ("POST", "osmand", {"data": QUERY | {"timestamp": WHEN}}, KNOTS_10),
    "Traccar Client 9": (
        "POST",
        "osmand",
        {
            "json": {
                "device_id": "V1",
                "location": {"timestamp": WHEN, "coords": HERE | {"speed": 10, "heading": 90}},
            }
        },
        10,
    ),
    "forwarded": (
        "POST",
        "traccar",
        {
            "json": {
                "device": {"id": 3, "uniqueId": "V1"},
                "position": HERE | {"fixTime": WHEN, "valid": True, "speed": 10, "course": 90},
            }
        },
        KNOTS_10,
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_fix_in_metres_a_second(agency, form):
    method, path, options, speed = FORMS[form]
    token = agency.token("device", vehicle="V1")
    assert agency.api(method, f"{path}/?token={token}", token=None, **options)["accepted"] == 1
    [fix] = agency.api("GET", "position/")
    assert (fix["vehicle"], fix["timestamp"]) == ("V1", "2024-05-06T07:59:50-06:00")
    assert (fix["longitude"], fix["speed"], fix["bearing"]) == (HERE["longitude"], speed, 90)


def test_a_bad_fix_does_not_block_a_phones_queue_and_the_token_is_never_logged(serve):
    server = serve(env={"TIMEPOINT_ADMIN_TOKEN": "in-the-url", "TIMEPOINT_LOG": "trace"})

    def send(status=200, **changes):
        return server.api("GET", "osmand/?token=in-the-url", status, None, params=QUERY | changes)

    assert send(valid="false")["rejected"][0]["reason"] == "position_invalid"
    assert send(lat=91)["rejected"][0]["reason"] == "latitude_out_of_range"
    assert send(400, id="")["detail"] == "vehicle_id_missing"
    assert send(speed=-1, bearing=-1, trip_id="T1")["accepted"] == 1
    assert server.board("C")[0]["delay"]["is_available"]
    assert "in-the-url" not in server.log()


def test_a_sensor_is_polled_through_its_mapping(agency, site):
    def reading(name):
        gps = {"y": HERE["latitude"], "x": str(HERE["longitude"])}
        return {"unit": name, "gps": gps, "v": 36, "km": 1.5, "at": "06/05/2024 15:59:50"}

    (site.folder / "fleet").write_text(json.dumps([reading("V2"), reading("somebody else's")]))
    paths = {"vehicle_id": "unit", "lat": "gps.y", "lon": "gps.x", "speed": "v", "odometer": "km"}
    mapping = {
        "type": "array",
        "paths": paths | {"timestamp": "at"},
        "units": {"speed": "kmh", "odometer": "km"},
        "timestamp": {"format": "%d/%m/%Y %H:%M:%S", "tz": "Europe/Prague"},
    }
    agency.add("data-provider", id="gps", name="GPS")
    sensor = {
        "equipment": agency.add("equipment", data_provider="gps", vehicle="V1")["id"],
        "provides_position": True,
        "source_type": "http",
        "source_json_mapping": mapping,
    }
    assert list(agency.api("POST", "sensor/", 400, json=sensor)) == ["source_http_url"]
    sensor["source_http_url"] = f"{site.url}/fleet"
    miles = {"source_json_mapping": mapping | {"units": {"speed": "mph"}}}
    assert "mph" in str(agency.api("POST", "sensor/", 400, json=sensor | miles))
    misspelt = {"source_json_mapping": mapping | {"unit": {}}}
    assert "not one of" in str(agency.api("POST", "sensor/", 400, json=sensor | misspelt))
    agency.add("sensor", **sensor)
    agency.add("sensor", **sensor | {"id": "broken", "source_http_url": f"{site.url}/no?k=secret"})

    [fix] = eventually(lambda: agency.api("GET", "position/"))
    assert (fix["vehicle"], fix["timestamp"]) == ("V2", "2024-05-06T07:59:50-06:00")
    assert (fix["speed"], fix["odometer"]) == (pytest.approx(10), 1500)
    eventually(lambda: "404" in agency.server.log())
    assert "secret" not in agency.server.log()
