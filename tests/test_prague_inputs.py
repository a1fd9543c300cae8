"""Prague's vehicle inputs and side files, over real sockets."""

import json

import pytest

from prague import NOW, Prague, at, ovapi, place, train, tram, utc, xml
from server import FREE_PORTS, eventually, run

TRAM, TELMAX = "service-0-9001", "service-3-350000000000017"


@pytest.fixture
def city(start, tmp_path):
    return Prague(start, tmp_path)


def bus(north_m, **changes):
    """Run 177/4, which by the timetable is 500 m north of Centrum now."""
    return tram(0, **place(2000, north_m) | {"turnus": "177/4", "line": 177} | changes)


def telmax(north_m, clock=NOW, **changes):
    fields = {"imei": 350000000000017, "events": "T", "line": 100350, "conn": 1001, "evc": 4321}
    return xml("V", **fields | place(2000, north_m) | {"tm": utc(clock)} | changes)


def regional(north_m=None, leaves="08:00", **changes):
    """Line 350 from Jih, as MPVNet gives it."""
    fix = {} if north_m is None else place(2000, north_m) | {"cpoz": NOW}
    fields = {"lin": 100350, "alias": 350, "spoj": 1001, "t": 4, "vuzevc": 4321, "sled": 2}
    first = xml("zast", zast=61007, asw=70001, stan="A", odj=leaves)
    return xml("spoj", first, xml("zast", zast=61003, asw=30001), **fields | fix | changes)


def refusals(city):
    lines = city.server.get("/metrics").text.splitlines()
    refused = [line for line in lines if line.startswith("timepoint_reports_refused_total")]
    return {line.split('reason="')[1].split('"')[0]: int(line.split()[-1]) for line in refused}


def test_the_tcp_inputs_are_off_until_given_an_address(serve):
    assert "tcp://" not in serve().banner


def test_a_peer_that_is_not_allowed_is_dropped(start, tmp_path):
    city = Prague(start, tmp_path, "--tcp-allow", "192.0.2.0/24,::1")
    with city.connect("dpp-tram") as connection:
        assert connection.recv(1) == b""
    assert city.server.metric("timepoint_unauthorized_total", input="tcp") == 1


def test_route_and_run_number_find_the_trip_and_delay_passes_along_the_duty(city):
    city.send("dpp-tram", tram(750), tram(250, evc=9002, turnus="9/3", tjr=utc("08:05:00")))
    trolleybus = bus(1250, evc=400, turnus="58/1", line=58, tjr=utc("08:04:00"))
    city.send("dpp-bus", bus(250), trolleybus)
    assert city.vehicles() == {
        TRAM: ("9_out", 180),
        "service-0-9002": ("9_behind", 0),
        "service-3-9001": ("177_0", 60),
        "service-11-400": ("58_up", 60),
    }
    [live] = [it["trip"] for it in city.live_trips() if it["trip"]["vehicle_id"] == TRAM]
    assert (live["origin_route_name"], live["sequence_id"]) == ("9", 2)
    # The layover at Eden takes up two of the three minutes.
    assert (city.leaves("U3Z1", "9_out"), city.leaves("U3Z2", "9_back")) == ("08:11:00", "08:27:00")


def test_the_timetable_time_chooses_among_a_runs_trips(start, tmp_path):
    city = Prague(start, tmp_path, now="08:21:00")
    late = tram(3250, "08:21:00", tjr=utc("08:12:00"))
    city.send("dpp-tram", late, tram(3250, "08:21:00", evc=9002, tjr=utc("08:18:00")))
    assert city.vehicles() == {TRAM: ("9_out", 480), "service-0-9002": ("9_back", 0)}


def test_a_tram_that_ends_its_trip_goes_on_to_the_next_of_its_run(start, tmp_path):
    city = Prague(start, tmp_path, now="08:17:00")
    city.send("dpp-tram", tram(3500, "08:15:00", tjr=utc("08:12:00")))
    city.send("dpp-tram", tram(3750, "08:16:00", tjr=utc("08:12:00")))
    city.send("dpp-tram", tram(4000, "08:17:00", tjr=utc("08:16:00"), events="V"))
    assert city.vehicles() == {TRAM: ("9_back", 0)}


def test_documents_may_be_split_across_writes_or_share_one(city):
    first, second, third = (xml("M", tram(750, evc=number)).encode() for number in [1, 2, 3])
    with city.connect("dpp-tram") as connection:
        connection.sendall(b'<?xml version="1.0"?>\r\n' + first + b"\r\n" + second[:40])
        eventually(lambda: city.heard() == 1)
        connection.sendall(second[40:] + third[:-2])
        eventually(lambda: city.heard() == 2)
        connection.sendall(third[-2:])
        eventually(lambda: len(city.vehicles()) == 3)
    assert refusals(city) == {}


def test_a_bad_tcp_message_costs_only_itself(city):
    bad = {
        "latitude_not_a_number": tram(750, evc=1, lat="north"),
        "evc_missing": tram(750, evc=None),
        "tm_malformed": tram(750, evc=2, tm="soon"),
        "tm_too_old": tram(750, "06:05:00", evc=3),
        "timestamp_in_future": tram(750, "08:09:00", evc=4),
        "turnus_excluded": tram(750, evc=5, turnus="9/80"),
        "report_malformed": '<V evc="6 lat=',
    }
    city.send("dpp-tram", *bad.values(), tram(750))
    city.send("dpp-bus", bus(250, evc=7, tjr=None), bus(250, evc=8, turnus="9/2"), bus(250))
    assert set(city.vehicles()) == {TRAM, "service-3-9001"}
    assert refusals(city) == dict.fromkeys(bad, 1) | {"tjr_missing": 1, "turnus_excluded": 2}


def test_a_metro_train_is_placed_by_its_track_circuit(city):
    trains = [
        xml("vlak", csp=" 1", csr=" 9", cv=131, ko=5202, odch=-60),
        xml("vlak", csp=" 8", csr=" 8", cv=133, ko=9999, odch=0),
        xml("vlak", csp=" 8", csr=" 8", cv=133, ko=5201, odch=4000),
    ]
    city.send("dpp-metro", *trains, root="m", linka="B", tm=utc(NOW) + "Z")
    assert city.vehicles() == {"metro-B-7-9": ("B_0", 60)}
    [point] = city.get("/v2/public/vehiclepositions")["features"]
    assert point["geometry"]["coordinates"] == pytest.approx([place(2000)["lng"], 50.08], abs=1e-5)
    assert point["properties"]["state_position"] == "at_stop"
    assert refusals(city) == {"ko_out_of_range": 1, "odch_out_of_range": 1}


def test_telmax_remembers_the_line_trip_and_fleet_number_until_a_zero(city):
    city.send("telmax", telmax(-250, "08:05:00", rych=36, smer=10))
    assert city.vehicles() == {TELMAX: ("350_north", 120)}
    [entity] = city.feed("vehicle_positions")
    assert (entity.vehicle.position.speed, entity.vehicle.position.bearing) == (10, 10)

    city.send("telmax", telmax(250, line=None, conn=None, evc=None))
    assert city.vehicles() == {TELMAX: ("350_north", 60)}
    [live] = [it["trip"] for it in city.live_trips()]
    assert live["cis"] == {"line_id": "100350", "trip_number": 1001}
    assert live["vehicle_registration_number"] == 4321

    city.send("telmax", telmax(300, "08:06:10", line=0, conn=0))
    assert city.vehicles() == {}


def test_telmax_keeps_its_line_for_a_new_trip_number_across_a_restart(city, start, tmp_path):
    city.send("telmax", telmax(-250, "08:05:00"))
    city.server.stop()
    city = Prague(start, tmp_path)
    city.send("telmax", telmax(0, line=None, conn=1003))
    assert city.vehicles() == {TELMAX: ("350_waits", 0)}


def test_mpvnet_knows_a_bus_by_its_start_or_else_by_its_number(city):
    by_start = regional(250, spoj=77, np="true", doprSkut="Coaches", rychl=36)
    by_number = regional(0, leaves="07:59", spoj=1003, vuzevc=4322, azimut=-126)
    assert city.mpvnet(by_start, by_number) == 0
    assert city.vehicles() == {
        "service-3-4321": ("350_north", 60),
        "service-3-4322": ("350_waits", 0),
    }
    [live] = city.live_trips(cisTripNumber=1001)
    [waiting] = city.live_trips(cisTripNumber=1003, includeNotTracking="true")
    assert (live["last_position"]["speed"], waiting["last_position"]["bearing"]) == (36, 130)
    assert live["last_position"]["origin_timestamp"] == "2026-05-04T08:06:00+02:00"
    assert live["trip"]["agency_name"]["real"] == "Coaches"
    assert live["trip"]["wheelchair_accessible"]


def test_a_bad_mpvnet_message_costs_only_itself(city):
    bad = [
        regional(250, vuzevc=1, dopr="DP PRAHA"),
        regional(250, vuzevc=2, spoj=None),
        regional(250, vuzevc=3, cpoz="25:61"),
        regional(250, vuzevc=4, cpoz="08:20:00"),
        regional(250, vuzevc=5, lat=123),
        regional(vuzevc=6),
        '<spoj lin="1 <zast/></spoj>',
    ]
    assert city.mpvnet(*bad, regional(250)) == len(bad)
    assert list(city.vehicles()) == ["service-3-4321"]


def test_mpvnet_needs_a_token_and_xml_at_any_of_its_addresses(city):
    for prefix in ["/v1", "/v2", "/input-gateway/v1"]:
        city.post(f"{prefix}/vehiclepositions", data="<m/>")
    refused = city.post("/v1/vehiclepositions", 422, data="{}").json()
    assert (refused["error_status"], refused["error_message"]) == (422, "Unprocessable Entity")
    assert (
        city.post("/v1/vehiclepositions", 401, "wrong", data="<m/>").json()["error_status"] == 401
    )


def test_a_trains_delay_passes_along_its_block_and_the_train_follows(start, tmp_path):
    city = Prague(start, tmp_path, now="08:12:00")
    city.mpvnet(train(1500, clock="08:10:00"), train(1750, clock="08:11:00"))
    assert city.vehicles() == {"train-9301": ("1301_9301_1", 240)}
    assert city.leaves("U4Z301", "1302_9301_1") == "08:16:00"
    assert city.updates()["1302_9301_1"].vehicle.id == "train-9301"

    city.mpvnet(train(2000, clock="08:12:00"), train(2200, clock="08:12:48"))
    assert city.vehicles() == {"train-9301": ("1302_9301_1", 240)}


def test_a_train_first_seen_on_its_second_trip_is_put_there(start, tmp_path):
    city = Prague(start, tmp_path, now="08:12:00")
    city.mpvnet(train(2500, clock="08:12:00"))
    assert city.vehicles() == {"train-9301": ("1302_9301_1", 120)}


def test_a_live_platform_shows_on_boards_and_in_the_feed_until_it_moves_back(city):
    def platforms():
        rows = [city.board(f"U{node}Z301")["1302_9301_1"] for node in [3, 4]]
        return [row["stop"]["platform_code"] for row in rows]

    assert city.mpvnet(train(750, {3: "2/5 A", 4: "-/3"})) == 0
    assert platforms() == ["2", "3"]
    moved, unlisted, usual = city.updates()["1302_9301_1"].stop_time_update
    assert (moved.stop_id, moved.stop_time_properties.assigned_stop_id) == ("U3Z302", "U3Z302")
    assert (unlisted.stop_id, usual.stop_id) == ("U4Z301", "U5Z301")
    tracks = [ovapi(call) for call in [moved, unlisted, usual]]
    assert tracks == [{2: b"1", 3: b"2"}, {2: b"1", 3: b"3"}, {2: b"1", 3: b"1"}]

    city.mpvnet(train(800, {3: "1", 4: "3"}, clock="08:06:10"))
    assert platforms() == ["1", "3"]


def test_a_train_that_has_not_set_out_has_its_platform(city):
    assert city.mpvnet(train(None, {3: "2"}, 9303, sled=0)) == 0
    assert city.board("U3Z301")["1302_9303_1"]["stop"]["platform_code"] == "2"
    assert city.updates()["1302_9303_1"].stop_time_update[0].stop_id == "U3Z302"


def test_an_operator_cancels_a_trip_and_takes_it_back(city):
    def cancelled():
        rows = city.board(["U6Z1", "U2Z301", "U4Z301"], minutesBefore=5)
        return {trip for trip, row in rows.items() if row["trip"]["is_canceled"]}

    city.mpvnet(regional(-250, cpoz="08:05:00"))
    assert city.mpvnet(regional(zrus="true"), train(zrus="true")) == 0
    trips = {"350_north", "1301_9301_1", "1302_9301_1"}
    assert cancelled() == trips
    for update in map(city.updates().get, trips):
        assert update.trip.schedule_relationship == update.trip.CANCELED
        assert not update.stop_time_update
        assert not update.HasField("vehicle")
    assert city.vehicles() == {}
    assert not [it for it in city.feed("vehicle_positions") if it.vehicle.trip.trip_id in trips]
    listed = city.live_trips(includeNotTracking="true", cisTripNumber=1001)
    assert [it["last_position"]["state_position"] for it in listed] == ["canceled"]

    city.mpvnet(regional(250, zrus="false"))
    assert cancelled() == trips - {"350_north"}
    assert city.vehicles() == {"service-3-4321": ("350_north", 60)}


def test_a_refused_message_changes_nothing(city):
    city.mpvnet(regional(zrus="true"))
    assert city.mpvnet(regional(250, cpoz="soon")) == 1
    assert city.board("U6Z1")["350_north"]["trip"]["is_canceled"]


def test_a_vehicle_that_is_not_public_is_listed_only_on_request(city):
    works = {"turnus": "70/81", "line": 70, "tjr": None}
    city.send("dpp-tram", tram(750, evc=5500, **works), tram(750, evc=7700, **works))
    city.send("dpp-bus", bus(0, evc=7700, **works), bus(0, evc=12, turnus="861/1", line=861))
    assert refusals(city) == {"turnus_excluded": 1}
    listed = city.live_trips(includeNotPublic="true")
    assert {it["trip"]["vehicle_id"]: it["trip"]["gtfs"]["route_type"] for it in listed} == {
        "service-0-5500": 0,
        "service-3-7700": 3,
        "service-3-12": 3,
    }
    states = [it["last_position"] for it in listed]
    assert {(it["state_position"], it["delay"]["actual"]) for it in states} == {
        ("not_public", None)
    }
    assert city.live_trips(includeNotTracking="true") == []
    assert city.vehicles() == {}
    city.get("/v2/public/vehiclepositions/service-0-5500", 404, scopes="info")
    for name in ["vehicle_positions", "trip_updates", "pid_feed"]:
        assert city.feed(name) == list(city.server.feed(name).entity) == []


def test_a_listed_vehicle_is_public_only_while_it_has_a_run(city):
    city.send("dpp-tram", tram(750, "08:05:00", evc=5500))
    assert city.vehicles() == {"service-0-5500": ("9_out", 120)}
    city.send("dpp-tram", tram(800, evc=5500, turnus="70/81", line=70, tjr=None))
    assert city.vehicles() == {}
    [listed] = city.live_trips(includeNotPublic="true")
    assert listed["last_position"]["state_position"] == "not_public"


def test_a_descriptor_is_found_by_mode_and_fleet_number(city):
    city.send("dpp-tram", tram(750))
    city.send("dpp-bus", bus(250, np=None))
    for vehicle, operator, model, is_tram in [
        (TRAM, "Trams", "Acme T1", True),
        ("service-3-9001", "Buses", "Acme E2", False),
    ]:
        detail = city.get(f"/v2/public/vehiclepositions/{vehicle}", scopes="vehicle_descriptor")
        assert detail["vehicle_descriptor"] == {
            "operator": operator,
            "vehicle_type": model,
            "is_wheelchair_accessible": is_tram,
            "is_air_conditioned": is_tram,
            "has_usb_chargers": not is_tram,
            "vehicle_registration_number": "9001",
        }
    assert city.board("U3Z1")["9_out"]["trip"]["is_air_conditioned"]
    vehicle = city.updates()["9_out"].vehicle
    assert (vehicle.label, ovapi(vehicle)[1]) == ("9001", 1)
    assert json.loads(ovapi(vehicle)[2]) == {"airConditioned": True, "usbChargers": False}
    [both] = [it for it in city.feed("pid_feed") if it.vehicle.vehicle.id == TRAM]
    assert (both.trip_update.trip.trip_id, both.vehicle.timestamp) == ("9_out", at(NOW))
    assert ovapi(both.vehicle.vehicle) == ovapi(vehicle)


def test_cis_numbers_select_stops_and_the_last_matching_rule_gives_the_arrow(city):
    def stops(cis):
        return [it["stop_id"] for it in city.get("/v2/pid/departureboards", cisIds=cis)["stops"]]

    assert (stops(61003), stops(5400003)) == (["U3Z1", "U3Z2"], ["U3Z301", "U3Z302"])
    city.get("/v2/pid/departureboards", 404, cisIds=3)
    rows = city.board(["U3Z1", "U3Z2"])
    arrows = [rows[trip]["trip"]["direction"] for trip in ["177_1", "9_out", "9_back"]]
    assert arrows == ["top", "right", None]


def test_a_changed_side_file_is_read_again_and_a_broken_one_stops_a_start(city, tmp_path):
    (city.side / "directions.csv").write_text(
        "departure_stop_id,next_stop_id_regexp,direction,rule_order\nU3Z1,(,top,2\nU3Z1,.,left,1\n"
    )
    eventually(lambda: city.board("U3Z1")["9_out"]["trip"]["direction"] == "left")
    assert "directions.csv line 2" in city.server.log()
    city.server.stop()

    (city.side / "vehicles.json").write_text("[{")
    options = ["--gtfs", "prague.zip", "--side-files", city.side, *FREE_PORTS]
    refused = run("serve", *options, cwd=tmp_path)
    assert refused.returncode == 1
    assert "vehicles.json" in refused.stderr


def test_a_side_files_wrong_values_are_named(city):
    (city.side / "metro_tracks.csv").write_text("line,track_section,gps_lat,gps_lon\nA,1,NaN,14\n")
    (city.side / "directions.csv").write_text(
        "departure_stop_id,next_stop_id_regexp,direction,rule_order\nU3Z1,.,up,1\nU3Z1,.,left,\n"
    )
    eventually(lambda: city.board("U3Z1")["9_out"]["trip"]["direction"] == "left")
    assert "directions.csv line 2: direction must be one of top," in city.server.log()
    assert "metro_tracks.csv line 2" in city.server.log()
