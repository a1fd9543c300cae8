"""Transfer boards, for a rider on tram 9 who is due at Centrum at 08:08."""

import pytest

import prague
from prague import Prague, at, local, place, tram

V3, V4 = "/v3/pid/transferboards", "/v4/pid/transferboards"
RIDER = {"aswId": "3_1", "vehicleRegistrationNumber": 9001, "routeType": 0}


@pytest.fixture
def city(start, tmp_path):
    return Prague(start, tmp_path)


def transfers(city, **query):
    return city.get(V4, **RIDER | {"limit": 30} | query)


def rows(board):
    return {row["trip"]["id"]: row for row in board["departures"]}


def minutes(board):
    return [(trip, row["departure_timestamp"]["minutes"]) for trip, row in rows(board).items()]


def guaranteed(board):
    return [trip for trip, row in rows(board).items() if row["trip"]["is_guaranteed_transfer"]]


def cancel(city, trip):
    city.api("POST", "service-changes/", 201, json={"kind": "cancel_trip", "trip_id": trip})


def test_a_vehicles_board_keeps_what_can_be_reached_and_leads_somewhere_new(city):
    city.send("dpp-tram", tram(1500))
    board = transfers(city)
    assert (board["stop_name"], board["platform_code"]) == ("Centrum", "A")
    # Left out: 9_back is the rider's own line, 9_behind and 10_follows go nowhere new, 11_returns
    # goes back, 200_yard leaves from a stop of another name, 201_tight and B_1 leave too soon, and
    # 177_3 is its line's third. A train may follow the tram, and so may a guaranteed bus.
    assert minutes(board) == [
        ("B_2", ["9", "14"]),
        ("350_waits", ["4"]),
        ("177_1", ["8"]),
        ("12_forks", ["12"]),
        ("1302_9303_1", ["15"]),
        ("177_2", ["18"]),
    ]
    assert guaranteed(board) == ["350_waits"]
    assert list(rows(transfers(city, limit=2))) == ["B_2", "350_waits"]
    assert transfers(city, aswId=None, stopId="U3Z1") == board


def test_lateness_a_later_time_and_cancellations_change_what_is_offered(city):
    city.send("dpp-tram", tram(250))
    cancel(city, "177_2")
    assert list(rows(transfers(city))) == ["B_3", "12_forks", "1302_9303_1", "177_3"]
    assert minutes(transfers(city, timeFrom=local("08:22:00").isoformat())) == [
        ("B_4", ["19"]),
        ("177_3", ["28"]),
    ]


def test_icons_come_from_the_feeds_codes(city):
    city.send("dpp-tram", tram(1500))
    board = transfers(city)
    assert board["icons"] == ["metro", "b", "c", "space", "train", "s_bahn"]
    icons = {trip: row["icons"] for trip, row in rows(board).items()}
    assert (icons["177_1"], icons["12_forks"]) == (["airport"], ["metro", "b"])
    assert icons["350_waits"] == []
    assert rows(board)["177_1"]["trip"]["headsign"] == "Letiště"


def test_without_codes_icons_come_from_the_modes_at_the_node(start, tmp_path):
    feed = prague.files()
    for name in ["trips.txt", "stop_times.txt"]:
        feed[name][0] = feed[name][0].replace("_icons", "_note")
    city = Prague(start, tmp_path, feed=feed)
    city.send("dpp-tram", tram(1500))
    board = transfers(city)
    assert board["icons"] == ["metro", "b", "space", "train"]
    assert (rows(board)["12_forks"]["icons"], rows(board)["177_1"]["icons"]) == (["metro", "b"], [])


def test_a_guaranteed_wait_shows_everywhere(city):
    city.send("dpp-tram", tram(375))
    board = transfers(city)
    assert guaranteed(board) == ["350_waits"]
    assert dict(minutes(board))["350_waits"] in (["6"], ["7"])
    assert city.leaves("U3Z1", "350_waits") == "08:12:30"
    assert city.leaves("U4Z1", "350_waits") == "08:16:30"
    update = city.updates()["350_waits"]
    assert [call.departure.delay for call in update.stop_time_update] == [150] * 3
    # The tram is the cause of the wait, but not the vehicle that waits.
    assert not update.HasField("vehicle")
    query = {"stopIds": '{"0": ["U3Z1"]}', "routeShortNames": 350}
    [[row]] = city.get("/v2/public/departureboards", **query)
    assert (row["departure"]["delay_seconds"], row["vehicle"]["id"]) == (150, None)
    assert list(city.vehicles()) == ["service-0-9001"]
    station = dict(minutes(city.get(V3, cisId=61003)))
    assert station["350_waits"] in ("6", "7")


def test_a_bus_at_the_stop_waits_until_its_feeder_is_later_than_the_maximum(city):
    city.send("dpp-bus", tram(2000, evc=1, turnus="350/2", line=350, tjr=prague.utc("08:10:00")))
    assert city.leaves("U3Z1", "350_waits") == "08:10:00"
    city.send("dpp-tram", tram(500, "08:05:00"))
    assert city.leaves("U3Z1", "350_waits") == "08:11:00"
    assert city.vehicles()["service-3-1"] == ("350_waits", 60)
    update = city.updates()["350_waits"]
    assert update.vehicle.id == "service-3-1"
    assert update.stop_time_update[0].departure.time == at("08:11:00")

    city.send("dpp-tram", tram(500, "08:07:00"))
    assert city.leaves("U3Z1", "350_waits") == "08:10:00"
    assert city.vehicles()["service-3-1"] == ("350_waits", 0)
    assert "350_waits" not in rows(transfers(city))


def test_nothing_waits_for_a_cancelled_feeder(city):
    city.send("dpp-tram", tram(750))
    assert city.leaves("U3Z1", "350_waits") == "08:11:00"
    cancel(city, "9_out")
    assert city.leaves("U3Z1", "350_waits") == "08:10:00"
    assert "350_waits" not in city.updates()


@pytest.mark.parametrize(("wait", "leaves"), [(90, "08:11:00"), (30, "08:10:00")])
def test_a_setting_gives_the_wait_where_the_feed_does_not(start, tmp_path, wait, leaves):
    feed = prague.files()
    feed["transfers.txt"][1] = feed["transfers.txt"][1].removesuffix("180")
    city = Prague(start, tmp_path, "--guaranteed-wait", wait, feed=feed)
    city.send("dpp-tram", tram(750))
    assert city.leaves("U3Z1", "350_waits") == leaves


def test_a_trolleybus_may_call_itself_a_bus(city):
    fields = {"evc": 400, "turnus": "58/1", "line": 58, "tjr": prague.utc("08:04:00")}
    city.send("dpp-bus", tram(0, **fields, **place(2000, 1500)))
    board = transfers(city, aswId="8_1", vehicleRegistrationNumber=400, routeType=3)
    assert list(rows(board)) == ["201_airport"]


def test_texts_are_those_in_force_when_the_vehicle_is_due(city):
    for name, start, end in [("now", "08:00", "08:07"), ("then", "08:07", "08:30")]:
        period = {"start": local(start).isoformat(), "end": local(end).isoformat()}
        alert = {"header_text": name, "stops": ["U3Z2"], "active_periods": [period]}
        city.api("POST", "alerts/", 201, json=alert)
    city.send("dpp-tram", tram(1500))
    assert transfers(city)["infotexts"] == [
        {"text": {"cs": "then", "en": None}, "display_type": "inline"}
    ]
    assert city.get(V3, cisId=61003)["infotexts"] == [
        {"text": "now", "text_en": None, "display_type": "inline"}
    ]


def test_an_unknown_vehicle_or_stop_and_a_bad_query(city):
    city.send("dpp-tram", tram(1500))
    for query, name in [({"vehicleRegistrationNumber": 1}, "Centrum"), ({"aswId": "7_1"}, "Jih")]:
        board = transfers(city, **query)
        assert (board["stop_name"], board["departures"]) == (name, [])
    unknown = transfers(city, status=404, aswId="404_1")
    assert (unknown["stop_name"], unknown["departures"]) == (None, [])
    assert "limit" in transfers(city, status=400, limit=31)["error_info"]
    assert "cisId" in transfers(city, status=400, cisId=61003)["error_info"]
    assert list(city.get(V4, 501, cisId=61003, tripNumber=1001)) == ["message"]
    assert city.get(V3, 404, cisId=404) == {"departures": [], "infotexts": []}


def test_a_stations_board_has_its_whole_node_but_not_the_riders_own_trip(city):
    cancel(city, "177_1")
    board = city.get(V3, cisId=5400003, tripNumber=9301)
    assert set(rows(board)) == {
        *["9_out", "9_behind", "9_back", "10_follows", "11_returns", "12_forks", "177_2", "177_3"],
        *["200_yard", "201_tight", "350_waits", "1302_9303_1", "B_1", "B_2", "B_3", "B_4"],
    }
    times = [int(time) for _, time in minutes(board)]
    assert times == sorted(times)
    assert rows(board)["177_2"] == {
        "departure_timestamp": {"minutes": "18"},
        "route": {"short_name": "177", "type": 3},
        "stop": {"platform_code": "A"},
        "trip": {"headsign": "Letiště", "id": "177_2"},
    }
    # With one more than its sixteen rows, it gives up the last repeat of a line.
    fuller = city.get(V3, cisId=5400003)
    assert set(rows(board)) ^ set(rows(fuller)) == {"1302_9301_1", "177_3"}
