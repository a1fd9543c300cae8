"""Messages to riders, service changes and saved displays."""

import pytest
from google.transit.gtfs_realtime_pb2 import Alert

from prague import Prague, at, files, local, ovapi, tram
from server import eventually

EVENTS = "/v1/jis/events/custom-format"
FEEDS = ["trip_updates", "vehicle_positions", "pid_feed", "alerts", "pid_display_alerts"]


@pytest.fixture
def city(start, tmp_path):
    return Prague(start, tmp_path)


def period(start="07:00:00", end="12:00:00"):
    return {"start": local(start).isoformat(), "end": end and local(end).isoformat()}


def stamps(created="06:00:00", modified="06:00:00"):
    return {
        "created_timestamp": local(created).isoformat(),
        "last_modified_timestamp": local(modified).isoformat(),
    }


def event(id="e1", **changes):
    fields = {
        "id": id,
        "type": "INCIDENT",
        "header_text": {"cs": "Spadlý strom", "en": "Fallen tree"},
        "cause": "WEATHER",
        "cause_detail": {"cs": "Vítr", "en": None},
        "severity_level": "WARNING",
        "active_period": period(),
        "display_period": period("06:00:00"),
        "effect": ["DETOUR", "SIGNIFICANT_DELAYS"],
        "effect_detail": {"cs": "Přes Háj", "en": None},
        "description_text": {"cs": "Jedeme jinudy", "en": "We go another way"},
        "url": {"cs": "https://example.org/strom", "en": None},
        "organization_name": "TOWN",
        "informed_entity": {"routes": [{"id": "L9"}]},
    }
    return fields | stamps() | changes


def infotext(id="t1", stops=("U3Z1",), presets=(), **changes):
    fields = {
        "id": id,
        "event_id": "e1",
        "severity_level": "INFO",
        "display_type": "INLINE",
        "active_period": period(),
        "description_text": {"cs": id, "en": None},
        "informed_entity": {
            "stops": [{"id": stop} for stop in stops],
            "presets": [{"route_name": name} for name in presets],
        },
    }
    return fields | stamps() | changes


def daily(start, end):
    return {"enabled": True, "time_start": start, "time_end": end}


def texts(city, stop="U3Z1", **query):
    return [
        it["text"] for it in city.get("/v2/pid/departureboards", ids=stop, **query)["infotexts"]
    ]


def ids(city, path, **query):
    return [it["id"] for it in city.get(path, **query)]


def alerts(city, name="alerts"):
    return {it.id: it.alert for it in city.feed(name)}


def languages(text):
    return {it.language: it.text for it in text.translation}


def test_an_infotext_shows_on_its_stops_boards_and_in_the_list(city):
    both = {"cs": "Nástup vpředu", "en": "Board at the front"}
    text = infotext(stops=["U3Z1", "U4Z1", "gone"], description_text=both, display_type="GENERAL")
    city.post("/v1/jis/infotexts", json=[text])
    shown = {
        "text": both["cs"],
        "text_en": both["en"],
        "display_type": "general",
        "valid_from": "2026-05-04T07:00:00+02:00",
        "valid_to": "2026-05-04T12:00:00+02:00",
    }
    board = city.get("/v2/pid/departureboards", aswIds=3)
    assert board["infotexts"] == [shown | {"related_stops": ["U3Z1"]}]
    assert texts(city, "U3Z2") == []
    [listed] = city.get("/v3/pid/infotexts")
    assert listed == shown | {
        "id": "t1",
        "priority": "low",
        "repeat": {"time_start": None, "time_end": None},
        "related_stops": [
            {"id": "U3Z1", "name": "Centrum", "platform_code": "A"},
            {"id": "U4Z1", "name": "Dvůr", "platform_code": "A"},
        ],
    }
    assert city.get("/v2/pid/infotexts") == [listed]


def test_a_stop_shows_only_its_most_severe_texts_the_newest_first(city):
    batch = [
        infotext("mild", ["U3Z1", "U4Z1"]),
        infotext("older", severity_level="WARNING"),
        infotext("newer", severity_level="WARNING", **stamps("06:30:00")),
    ]
    city.post("/v1/jis/infotexts", json=batch)
    assert (texts(city), texts(city, "U4Z1")) == (["newer", "older"], ["mild"])
    listed = city.get("/v3/pid/infotexts")
    assert [(it["priority"], [stop["id"] for stop in it["related_stops"]]) for it in listed] == [
        ("normal", ["U3Z1"]),
        ("normal", ["U3Z1"]),
        ("low", ["U4Z1"]),
    ]


def test_a_text_keeps_to_its_period_and_its_daily_window(city):
    endless = period(end=None)
    batch = [
        infotext("over", active_period=period(end="08:00:00")),
        infotext("later", active_period=period("09:00:00")),
        infotext("morning", active_period=endless, repeat=daily("08:00:00", "08:30:00")),
        infotext("night", active_period=endless, repeat=daily("22:00:00", "05:00:00")),
        infotext("always", active_period=endless, repeat=daily(None, None) | {"enabled": False}),
    ]
    city.post("/v1/jis/infotexts", json=batch)
    assert set(texts(city)) == set(ids(city, "/v3/pid/infotexts")) == {"morning", "always"}
    for time, shown in [("04T09:30", "later"), ("04T23:00", "night"), ("05T04:00", "night")]:
        assert set(texts(city, timeFrom=f"2026-05-{time}:00")) == {shown, "always"}
    listed = {it["id"]: it for it in city.get("/v3/pid/infotexts", includeFuture="true")}
    assert set(listed) == {"later", "morning", "night", "always"}
    assert listed["night"]["repeat"] == {"time_start": "22:00:00", "time_end": "05:00:00"}


def test_a_future_text_is_listed_unless_a_more_severe_one_covers_all_its_time(city):
    batch = [
        infotext("severe", severity_level="SEVERE"),
        infotext("covered", active_period=period("09:00:00", "10:00:00")),
        infotext("outlasts", active_period=period("09:00:00", "13:00:00")),
    ]
    city.post("/v1/jis/infotexts", json=batch)
    assert ids(city, "/v3/pid/infotexts", includeFuture="true") == ["severe", "outlasts"]


def test_an_input_replaces_only_its_own(city):
    own = {"id": "t1", "header_text": "by hand", "stops": ["U3Z1"]}
    city.api("POST", "alerts/", 201, json=own)
    city.post("/v1/jis/events", json=[event("t1")])
    city.post("/v1/jis/infotexts", json=[infotext("t1"), infotext("t2")])
    assert set(texts(city)) == {"by hand", "t1", "t2"}
    city.post("/v2/jis/infotexts", json=[infotext("t2")])
    assert set(texts(city)) == {"by hand", "t2"}
    city.post("/input-gateway/v1/jis/infotexts", json=[])
    city.post("/v1/jis/events", json=[])
    assert texts(city) == ["by hand"]
    assert {it["header_text"]["cs"] for it in city.get(EVENTS)} == {"by hand", "Spadlý strom"}
    feed = city.feed("alerts")
    assert len({it.id for it in feed}) == len(feed) == 2


def test_a_bad_item_costs_only_itself_and_leaves_its_earlier_version(city):
    city.post("/v1/jis/infotexts", json=[infotext("t1"), infotext("t2")])
    bad = [infotext("t1", severity_level="DIRE"), infotext("t4", active_period=None), 7]
    assert city.post("/v1/jis/infotexts", json=[*bad, infotext("t3")]).headers["X-Refused"] == "3"
    for body in [bad, {"id": "t5"}]:
        assert city.post("/v1/jis/infotexts", 422, json=body).json()["error_status"] == 422
    city.post("/v1/jis/infotexts", 401, "wrong", json=[])
    assert set(texts(city)) == {"t1", "t3"}


def test_an_event_shows_in_the_list_and_the_alerts_feed(city):
    city.post("/v1/jis/events", json=[event()])
    [listed] = city.get(EVENTS)
    assert listed["header_text"] == {"cs": "Spadlý strom", "en": "Fallen tree"}
    assert listed["cause"]["en"] == "Inclement weather"
    assert [it["en"] for it in listed["effects"]] == ["Detour", "Delay"]
    assert listed["active_period"]["start"] == "2026-05-04T05:00:00.000Z"
    assert listed["display_period"]["start"] == "2026-05-04T04:00:00.000Z"
    assert [it["route_short_name"] for it in listed["informed_entity"]["routes"]] == ["9"]

    alert = alerts(city)["alert-e1"]
    assert (alert.cause, alert.effect) == (Alert.WEATHER, Alert.DETOUR)
    assert alert.severity_level == Alert.WARNING
    assert [(it.start, it.end) for it in alert.active_period] == [(at("07:00"), at("12:00"))]
    assert [it.route_id for it in alert.informed_entity] == ["L9"]
    assert languages(alert.header_text) == listed["header_text"]
    assert languages(alert.url) == {"cs": "https://example.org/strom"}


def test_the_list_filters_events_and_the_feed_takes_unexpired_incidents(city):
    batch = [
        event("now", url={"cs": "nevyplněno", "en": None}, effect="NO_SERVICE"),
        event("later", active_period=period("13:00", None), display_period=period("13:00", None)),
        event("over", active_period=period(end="08:00"), display_period=period(end="08:00")),
        event("works", type="SERVICE_CHANGE", organization_name="RAIL"),
        event("elsewhere", informed_entity={"routes": [{"id": "L404"}]}),
        event("nowhere", informed_entity=None),
        event("staff", type="INTERNAL"),
    ]
    assert city.post("/v1/jis/events", json=batch).headers["X-Refused"] == "0"
    assert set(ids(city, EVENTS)) == {it["id"] for it in batch} - {"staff"}
    assert ids(city, EVENTS, type="SERVICE_CHANGE") == ["works"]
    assert ids(city, EVENTS, **{"organizationNames[]": "rail"}) == ["works"]
    assert ids(city, EVENTS, displayPeriodStart=local("12:30").isoformat()) == ["later"]
    assert set(alerts(city)) == {"alert-now", "alert-later"}
    assert not alerts(city)["alert-now"].HasField("url")


def test_a_single_event_must_be_newer_but_a_batch_always_overwrites(city):
    def send(header, modified, *others, **changes):
        changed = event(header_text={"cs": header}, **stamps(modified=modified), **changes)
        city.post("/v1/jis/events", json=[changed, *others])
        return {it["id"]: it["header_text"]["cs"] for it in city.get(EVENTS)}.get("e1")

    assert send("first", "07:00:00") == "first"
    assert send("stale", "07:00:00") == "first"
    assert send("newer", "07:01:00") == "newer"
    assert send("batch", "06:00:00", event("e2")) == "batch"
    assert send("gone", "06:00:00", deleted_at=local("08:00:00").isoformat()) is None
    assert set(alerts(city)) == {"alert-e2"}
    assert send("back", "06:00:00", deleted_at=None) == "back"


def test_the_display_feed_joins_each_text_to_its_event(city):
    batch = [
        infotext("ticker"),
        infotext("screen", ["U4Z1"], display_type="GENERAL"),
        infotext("orphan", event_id="unknown"),
        infotext("later", active_period=period("09:00:00")),
    ]
    city.post("/v1/jis/infotexts", json=batch)
    assert alerts(city, "pid_display_alerts") == {}
    city.post("/v1/jis/events", json=[event()])
    shown = eventually(lambda: alerts(city, "pid_display_alerts"), 5)
    assert {id: it.severity_level for id, it in shown.items()} == {
        "alert-ticker": Alert.WARNING,
        "alert-screen": Alert.SEVERE,
    }
    screen = shown["alert-screen"]
    assert [it.stop_id for it in screen.informed_entity] == ["U4Z1"]
    assert (languages(screen.header_text)["en"], screen.effect) == ("Fallen tree", Alert.DETOUR)
    assert languages(screen.description_text) == {"cs": "screen"}
    assert (set(alerts(city)), ids(city, EVENTS)) == ({"alert-e1"}, ["e1"])


def test_staff_write_change_and_delete_an_alert_in_any_languages(city):
    header = {"cs": "Výluka", "de": "Sperrung", "en": "Closure"}
    body = {
        "header_text": header,
        "stops": ["U3S1"],
        "active_periods": [period(end="08:20:00"), period("10:00:00")],
        "daily_window": {"start": "08:00", "end": "11:00"},
    }
    path = f"alerts/{city.api('POST', 'alerts/', 201, json=body)['id']}/"
    assert (texts(city, "U3Z301"), texts(city, "U3Z1")) == (["Výluka"], [])
    assert texts(city, "U3Z301", timeFrom=local("09:00:00").isoformat()) == []
    [alert] = alerts(city).values()
    assert languages(alert.header_text) == header
    assert [(it.start, it.end) for it in alert.active_period] == [
        (at("08:00"), at("08:20")),
        (at("10:00"), at("11:00")),
    ]
    city.api("PATCH", path, json={"description_text": "Jeďte metrem"})
    assert texts(city, "U3Z301") == ["Jeďte metrem"]
    assert city.get(EVENTS)[0]["description_text"] == {"cs": "Jeďte metrem", "en": None}
    city.api("DELETE", path, 204)
    assert texts(city, "U3Z301") == []
    eventually(lambda: not alerts(city), 5)


def test_a_mistake_by_staff_is_refused_by_its_field(city):
    alert = {"header_text": "Closed", "stops": ["U3Z1"]}
    move = {"kind": "change_platform", "trip_id": "9_out", "stop_id": "U3Z1", "platform": "B"}
    cases = [
        ("alerts/", alert, "header_text", [None, 7]),
        ("alerts/", alert, "stops", [["U0Z0"]]),
        ("alerts/", alert, "routes", [["L404"]]),
        ("alerts/", alert, "cause", ["GREMLINS"]),
        ("alerts/", alert, "active_periods", [[period("13:00:00")], [{"from": "today"}]]),
        ("alerts/", alert, "daily_window", [{"start": "25:00", "end": "08:00"}]),
        ("service-changes/", move, "trip_id", ["9_none"]),
        ("service-changes/", move, "stop_id", [None, "U8Z1"]),
        ("service-changes/", move, "platform", [None]),
        ("service-changes/", move, "start_date", ["tomorrow"]),
    ]
    for path, body, field, values in cases:
        for value in values:
            assert list(city.api("POST", path, 400, json=body | {field: value})) == [field]
    assert city.api("GET", "alerts/") == city.api("GET", "service-changes/") == []


def test_a_dispatcher_cancels_one_days_trip_and_takes_it_back(city):
    change = {"kind": "cancel_trip", "trip_id": "9_back"}
    made = city.api("POST", "service-changes/", 201, json=change)
    assert city.board("U3Z2")["9_back"]["trip"]["is_canceled"]
    assert "9_back" not in city.board("U3Z2", skip="canceled")
    assert not city.board("U3Z2", timeFrom="2026-05-05T08:00:00")["9_back"]["trip"]["is_canceled"]
    [rows] = city.get("/v2/public/departureboards", stopIds='{"0": ["U5Z2"]}')
    assert [row["trip"]["is_canceled"] for row in rows] == [True]
    for name in ["trip_updates", "pid_feed"]:
        [trip] = [it.trip_update.trip for it in city.feed(name)]
        assert (trip.trip_id, trip.start_date) == ("9_back", "20260504")
        assert trip.schedule_relationship == trip.CANCELED
    city.api("DELETE", f"service-changes/{made['id']}/", 204)
    assert not city.board("U3Z2")["9_back"]["trip"]["is_canceled"]
    eventually(lambda: not city.updates(), 5)


def test_a_change_with_no_date_is_for_the_nearest_day(start, tmp_path):
    feed = files()
    feed["stop_times.txt"] = [row.replace(",08:", ",24:") for row in feed["stop_times.txt"]]
    city = Prague(start, tmp_path, now="00:06:00", feed=feed)
    change = {"kind": "cancel_trip", "trip_id": "9_back"}
    assert city.api("POST", "service-changes/", 201, json=change)["start_date"] == "20260503"
    assert city.board("U3Z2")["9_back"]["trip"]["is_canceled"]


def test_a_cancelled_trip_passes_no_delay_on(city):
    city.send("dpp-tram", tram(250))
    assert city.leaves("U5Z2", "9_back") == "08:21:00"
    city.api("POST", "service-changes/", 201, json={"kind": "cancel_trip", "trip_id": "9_out"})
    assert city.leaves("U5Z2", "9_back") == "08:18:00"


def test_a_dispatcher_moves_one_call_to_another_platform(city):
    city.send("dpp-tram", tram(750))
    change = {"kind": "change_platform", "trip_id": "9_out", "stop_id": "U3Z1", "platform": "X"}
    city.api("POST", "service-changes/", 201, json=change)
    platforms = {trip: row["stop"]["platform_code"] for trip, row in city.board("U3Z1").items()}
    assert (platforms["9_out"], platforms["9_behind"]) == ("X", "A")
    tracks = {it.stop_id: ovapi(it) for it in city.updates()["9_out"].stop_time_update}
    assert (tracks["U3Z1"], tracks["U4Z1"]) == ({2: b"A", 3: b"X"}, {2: b"A", 3: b"A"})


def preset(name, query, **changes):
    fields = {"routeName": name, "note": "Hall", "apiVersion": 2, "route": "/pid/departureboards"}
    return fields | {"query": query} | changes


def test_presets_are_listed_with_their_stops_and_choose_their_texts(city):
    presets = [preset("hall", "?aswIds=6_1&limit=4"), preset("old", "aswIds=404", isTesting=True)]
    city.post("/v1/ropidgtfs/presets", json=presets)
    hall, old = sorted(city.get("/v3/pid/departurepresets"), key=lambda it: it["route_name"])
    assert (hall["note"], hall["is_testing"], hall["stops"]) == ("Hall", False, ["U6Z1"])
    assert {it["name"] for it in hall["stops_routes"][0]["routes"]} == {"12", "58", "177", "350"}
    assert (old["is_testing"], old["stops"]) == (True, [])
    city.post("/v1/jis/infotexts", json=[infotext("tagged", presets=["hall"]), infotext("plain")])
    assert (texts(city, preset="hall"), set(texts(city))) == (["tagged"], {"tagged", "plain"})
    city.post("/v1/ropidgtfs/presets", json=presets[:1])
    assert city.get("/v3/pid/departurepresets") == [hall]


def test_all_of_it_survives_a_crash(city, start, tmp_path):
    def picture(city):
        lists = ["/v3/pid/infotexts", "/v3/pid/departurepresets", EVENTS]
        feeds = [[it.id for it in city.feed(name)] for name in FEEDS]
        rows = [(it["stop"], it["trip"]) for it in city.board(["U3Z1", "U3Z2"]).values()]
        return [*map(city.get, lists), *feeds, rows]

    city.send("dpp-tram", tram(750))
    city.post("/v1/jis/events", json=[event()])
    city.post("/v1/jis/infotexts", json=[infotext()])
    city.post("/v1/ropidgtfs/presets", json=[preset("hall", "aswIds=3")])
    city.api("POST", "alerts/", 201, json={"header_text": "Slow", "routes": ["L177"]})
    move = {"kind": "change_platform", "trip_id": "9_out", "stop_id": "U3Z1", "platform": "X"}
    for change in [move, {"kind": "cancel_trip", "trip_id": "177_1"}]:
        city.api("POST", "service-changes/", 201, json=change)
    before = picture(city)
    assert all(before)
    city.server.kill()

    city = Prague(start, tmp_path)
    assert picture(city) == before
    city.post("/v1/jis/infotexts", json=[])
    assert texts(city) == []
