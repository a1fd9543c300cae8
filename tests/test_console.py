"""The console, in a browser."""

import json
import re
import shlex

import pytest
from playwright.sync_api import expect

import tiny_feed
from agency import PASSWORD, Agency, fix
from browser import PHONE, assert_accessible, button, heading, show, use_token
from server import eventually

# Away from midnight, so that the trips that are running are of today.
NOON = ["--now", "2025-03-05T12:00:00"]
# The middle of what is drawn in the colour of a vehicle that is on time.
MARKER = """canvas => {
    const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    let [x, y, count] = [0, 0, 0];
    for (let at = 0; at < data.length; at += 4) {
        if (data[at] !== 0x0a || data[at + 1] !== 0x75 || data[at + 3] !== 0xff) continue;
        [x, y, count] = [x + (at / 4) % width, y + Math.floor(at / 4 / width), count + 1];
    }
    return count ? { x: x / count, y: y / count } : null;
}"""


def marker(page):
    return page.locator(".overlay").evaluate(MARKER)


def test_the_demo_moves_and_a_cancellation_reaches_a_display(start, visit):
    server = start("demo", *NOON, env={})
    page, display = visit(server, "/"), visit(server, "/board/central")
    before = eventually(lambda: marker(page), 60)
    eventually(lambda: marker(page) != before, 60)

    button(page, "Try it as a dispatcher").click()
    page.get_by_role("link", name="Changes").click()
    page.get_by_role("link", name="Change service").click()
    row = server.board("central")[2]
    page.get_by_label("Route").select_option(row["route"]["short_name"])
    trip = page.get_by_label("Trip").locator(f"option[value$=' {row['trip']['id']}']")
    page.get_by_label("Trip").select_option(trip.get_attribute("value"))
    page.get_by_label("Alert for riders").fill("The bus has broken down")
    expect(display.locator(".cancelled")).to_have_count(0)
    button(page, "Cancel a trip").click()
    expect(display.locator(".cancelled")).to_contain_text(row["trip"]["headsign"])
    expect(display.get_by_text("The bus has broken down")).to_be_visible()
    assert_accessible(display)

    page.get_by_role("row", name="demo-admin").get_by_role("button", name="Undo").click()
    expect(display.locator(".cancelled, .messages")).to_have_count(0)


@pytest.mark.parametrize(
    "screen", [{}, PHONE | {"color_scheme": "dark"}], ids=["light desktop", "dark phone"]
)
def test_every_view_of_the_demo_is_accessible(start, visit, screen):
    server = start("demo", *NOON)
    run = eventually(lambda: server.api("GET", "runs/?state=In Progress&limit=1"))[0]
    server.api("POST", "alerts/", 201, json={"header_text": "Lift broken", "stops": ["central"]})
    change = {"kind": "close_stops", "stop_ids": ["1a00"], "alert": {"header_text": "Works"}}
    server.api("POST", "service-changes/", 201, json=change)
    server.report({"vehicle_id": "lost", "latitude": 0, "longitude": 0})
    page = visit(server, "/#/sign-in", **screen)
    expect(heading(page, "Sign in")).to_be_visible()
    assert_accessible(page)
    button(page, "Try it as a dispatcher").click()
    expect(page.locator(".overlay")).to_be_attached()
    views = {
        "": ".shares i",
        "routes/1": ".delay",
        "stops/central": ".when",
        f"vehicles/{run['vehicle_id']}": ".calls",
        f"runs/{run['run_id']}": ".player",
        "attention": ".concern",
        "changes": ".table",
        "new-change?kind=detour&stop_id=central": ".chosen",
        "alerts": ".table",
        "new-alert": ".picker",
        "diagram/1": ".actual",
        "reports": ".chart canvas",
        "reports/headways?by=route": ".measure",
        "fleet": ".delay",
        "inputs": "[aria-label=Refusals]",
        "tokens": ".table",
    }
    for view, content in views.items():
        show(page, view)
        expect(page.locator(content).first).to_be_attached()
        expect(page.locator(".loading, [role=alert]")).to_have_count(0)
        assert_accessible(page)


def test_an_empty_installation_shows_a_command_that_puts_a_vehicle_on_the_map(serve, visit):
    server = serve(now="07:58:00")
    page = visit(server, "/")
    expect(page.locator("pre")).to_contain_text("T1")
    assert_accessible(page)
    words = shlex.split(page.locator("pre").inner_text().replace("\\\n", ""))
    assert words[:4] == [
        "curl",
        f"{server.url}/api/telemetry/",
        "-H",
        "Authorization: Token $TOKEN",
    ]
    assert server.report(*json.loads(words[-1]))["accepted"] == 1
    expect(page.locator(".count")).to_have_text("1")


def test_a_vehicle_is_followed_from_the_map_to_its_playback(serve, visit):
    server = serve(now="08:04:00")
    server.report(fix(250, "08:01:00", trip_id="T1"), fix(750, "08:03:00", trip_id="T1"))
    page = visit(server, "/")
    west = eventually(lambda: marker(page), 60)
    server.report(fix(1100, "08:04:20", trip_id="T1"))
    eventually(lambda: (marker(page) or west)["x"] > west["x"] + 50, 60)
    east = marker(page)
    page.get_by_role("searchbox").fill("v2")
    expect(page.get_by_text("Nothing")).to_be_visible()
    server.report(fix(2000, "08:04:20", "V2", trip_id="T2"))
    expect(page.get_by_role("link", name="V2")).to_be_visible()
    page.locator(".maplibregl-canvas").click(position=east)
    expect(heading(page, "East")).to_be_visible()
    assert page.url.endswith("#/vehicles/V1")
    expect(page.locator(".passed")).to_contain_text("Stop C")
    expect(page.locator("tbody", has_text="Predicted")).to_contain_text("Stop D08:06")

    page.get_by_role("link", name="Sign in").click()
    use_token(page)
    show(page, "vehicles/V1")
    expect(page.get_by_text(server.api("GET", "fleet/")[0]["reason"])).to_be_visible()
    page.get_by_role("link", name="2024-05-06 08:00").click()
    expect(page.locator(".player b")).to_have_text("08:01:00")
    button(page, "Play").click()
    expect(page.locator(".player b")).to_have_text("08:04:20")

    server.stop()
    show(page, "")
    expect(page.get_by_role("alert")).to_contain_text("No connection")


def test_a_dispatcher_signs_in_and_acts_on_what_needs_attention(serve, visit):
    agency = Agency(serve(now="08:17:00")).register()
    agency.api("PATCH", "operator/ana/", json={"password": PASSWORD, "is_dispatcher": True})
    page = visit(agency.server, "/#/attention")
    for password in ["wrong", PASSWORD]:
        page.get_by_label("User name").fill("ana")
        page.get_by_label("Password").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_count(int(password == "wrong"))
    expect(page.locator(".concern")).to_contain_text("No vehicle")
    assert_accessible(page)
    button(page, "Cancel the trip").click()
    expect(page.get_by_text("Nothing needs attention")).to_be_visible()
    assert [it["trip_id"] for it in agency.api("GET", "service-changes/")] == ["T2"]
    button(page, "Undo").click()
    expect(page.locator(".concern")).to_be_visible()

    show(page, "tokens")
    expect(heading(page, "Your role does not open this page")).to_be_visible()
    button(page, "Sign out").click()
    expect(heading(page, "Sign in")).to_be_visible()
    assert agency.api("GET", "token/") == []


def draw_around_the_middle(page):
    """Three points by mouse, and one by keyboard that is taken back."""
    canvas = page.locator(".maplibregl-canvas")
    expect(page.locator(".overlay")).to_be_attached()
    box = canvas.bounding_box()
    for right, up in [(-80, 0), (0, 60), (80, 0)]:
        canvas.click(position={"x": box["width"] / 2 + right, "y": box["height"] / 2 - up})
    canvas.press("Enter")
    expect(page.get_by_text("Points: 4")).to_be_visible()
    button(page, "Remove the last point").click()


def test_each_form_makes_what_it_says(agency, visit):
    agency.server.report(fix(0, "08:00:00", trip_id="T1"))
    page = visit(agency.server, "/#/changes")
    use_token(page)
    t2 = "the 08:11 to West on route 1"
    forms = {
        "close_stops": (
            {"Stops": "stop d", "From": "08:00", "Until": "02:00"},
            f"Closed Stop D for {t2}",
        ),
        "detour": ({"Stops bypassed": "stop b"}, f"Sent {t2} around Stop B"),
        "short_turn": ({"Last stop": "C"}, f"Ended {t2} at Stop C"),
        "add_trip": ({"The copy leaves at": "09:30"}, "Added the 09:30 to West on route 1"),
        "change_platform": ({"Stop": "E", "Platform": "7"}, "to platform 7 at Stop E"),
        "release_vehicle": ({"Vehicle": "V1"}, "Released V1 from the 08:00 to East on route 1"),
        "assign_vehicle": ({"Vehicle": "V2"}, f"Assigned V2 to {t2}"),
    }
    for kind, (fields, outcome) in forms.items():
        show(page, f"new-change?kind={kind}&route_id=R1&trip_id=T2")
        if kind != "release_vehicle":
            expect(page.get_by_label(re.compile("^Trip"))).to_have_value(re.compile("T2$"))
        for label, value in fields.items():
            field = page.get_by_label(re.compile(f"^{label}"))
            (field.select_option if label in {"Stop", "Last stop"} else field.fill)(value)
            if label.startswith("Stops"):
                field.press("Enter")
        if kind == "detour":
            draw_around_the_middle(page)
        page.locator("[type=submit]").click()
        expect(page.get_by_role("table")).to_contain_text(outcome)
    made = {it["kind"]: it for it in agency.api("GET", "service-changes/")}
    assert made["close_stops"]["until_time"] == "26:00"
    (west, _), (middle, north), (east, south) = made["detour"]["path"]
    assert west < middle < east
    assert north > south
    assert middle == pytest.approx(tiny_feed.place(500)["longitude"], abs=1e-4)

    show(page, "new-alert?stop_id=A")
    page.get_by_label("Message").fill("Mind the gap")
    page.get_by_label("Lasts").select_option("1")
    button(page, "Publish").click()
    expect(page.get_by_role("table")).to_contain_text("until 2024-05-06 09:0")
    assert agency.server.get("/v3/pid/infotexts").json()[0]["text"] == "Mind the gap"
    [alert] = agency.api("GET", "alerts/")
    texts = {"header_text": {"en": "Mind the gap", "es": "Ojo"}, "url": "https://example.org"}
    alert = agency.api("PATCH", f"alerts/{alert['id']}/", json=texts)
    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Message, in “es”").fill("Cuidado")
    page.get_by_label("Severity").select_option("SEVERE")
    assert_accessible(page)
    button(page, "Save").click()
    expect(page.get_by_role("table")).to_contain_text("Cuidado")
    [edited] = agency.api("GET", "alerts/")
    edits = {"header_text": {"en": "Mind the gap", "es": "Cuidado"}, "severity_level": "SEVERE"}
    assert edited == alert | edits | {"updated_at": edited["updated_at"]}
    button(page, "Withdraw").click()
    expect(page.get_by_text("There are no alerts")).to_be_visible()

    show(page, "tokens?vehicle=V2")
    button(page, "Make a token").click()
    secret = page.locator("pre").inner_text()
    assert agency.server.report(fix(0, "08:00:00", "V2"), token=secret)["accepted"] == 1
    button(page, "Revoke").click()
    expect(page.get_by_text("There are no tokens")).to_be_visible()
    agency.api("GET", "session/", 401, secret)

    show(page, "reports/service-delivered")
    with page.expect_download() as download:
        button(page, "Download CSV").click()
    assert "delivered_pct" in download.value.path().read_text(encoding="utf-8-sig")


def test_a_change_that_names_only_an_id_is_listed_by_time_destination_and_route(agency, visit):
    added = agency.add("service-changes", kind="add_trip", trip_id="T1", start_time="09:30")
    for trip_id in ["T2", added["new_trip_id"]]:
        agency.add("service-changes", kind="cancel_trip", trip_id=trip_id)
    page = visit(agency.server, "/#/changes")
    use_token(page)
    for trip in ["08:11 to West", "09:30 to East"]:
        expect(page.get_by_role("table")).to_contain_text(f"Cancelled the {trip} on route 1")


@pytest.mark.parametrize("directions", ["010", "   "], ids=["given", "not given"])
def test_a_routes_stops_are_in_the_order_of_travel(start, visit, tmp_path, directions):
    files = tiny_feed.files()
    trips = {"Dock": "ECBA", "Mill": "ABCE", "Pier": "EDCB"}
    files["trips.txt"] = ["trip_id,route_id,service_id,direction_id,trip_headsign"]
    del files["stop_times.txt"][1:]
    for (trip, stops), direction in zip(trips.items(), directions, strict=True):
        files["trips.txt"].append(f"{trip},R1,daily,{direction},{trip}")
        files["stop_times.txt"] += tiny_feed.calls(trip, stops, 0)
    gtfs = tiny_feed.write(tmp_path / "branches.zip", files)
    page = visit(start("serve", "--gtfs", gtfs, "--now", tiny_feed.at("08:00:00")), "/#/routes/R1")
    for headsigns, stops in [("Dock / Pier", "EDCBA"), ("Mill", "ABCE")]:
        rows = page.locator(f"h2:has-text('{headsigns}') + ul li")
        expect(rows).to_have_text([re.compile(f"^Stop {stop}") for stop in stops])


def test_an_open_console_takes_up_a_new_timetable(agency, gtfs, visit):
    page = visit(agency.server, "/#/sign-in")
    page.clock.install()
    show(page, "stops/D")
    expect(heading(page, "Stop D")).to_be_visible()
    files = tiny_feed.files()
    files["stops.txt"] = [it.replace("Stop D", "Harbour") for it in files["stops.txt"]]
    tiny_feed.write(gtfs, files)
    agency.api("POST", "timetable/reload/")
    # A step of a minute would time out each request that is on its way.
    eventually(lambda: page.clock.fast_forward("00:02") or heading(page, "Harbour").count())


def test_markup_stays_text_on_every_page(start, visit, tmp_path):
    markup = "<u id=x>&amp;</u>"
    files = tiny_feed.files(out=f"T{markup}")
    for name, plain in [("stops", "Stop "), ("trips", "East"), ("agency", "Test")]:
        files[f"{name}.txt"] = [it.replace(plain, markup) for it in files[f"{name}.txt"]]
    files["routes.txt"][1] = f"R1,test,{markup},3"
    gtfs = tiny_feed.write(tmp_path / "markup.zip", files)
    agency = Agency(start("serve", "--gtfs", gtfs, "--now", tiny_feed.at("08:03:00"))).register()
    server, trip = agency.server, {"trip_id": f"T{markup}"}
    agency.api("PATCH", "vehicle/V1/", json={"label": markup})
    server.report(fix(250, "07:58:00", **trip), fix(1250, "08:02:00", **trip))
    server.report(fix(0, "08:03:00", markup, latitude=200))
    agency.add("alerts", header_text=markup, stops=["D"])
    agency.add("service-changes", kind="cancel_trip", trip_id="T2", note=markup)
    agency.token("reader", name=markup)
    run = agency.api("GET", "runs/")[0]["run_id"]

    def check(page, where="main"):
        expect(page.locator(where)).to_contain_text(markup)
        assert page.locator("#x").count() == 0, page.url

    page = visit(server, "/#/tokens")
    use_token(page)
    check(page, "header")
    views = ["tokens", "", "routes/R1", "stops/D", "vehicles/V1", f"runs/{run}", "attention"]
    views += ["changes", "new-change?route_id=R1", "alerts", "new-alert?stop_id=D", "diagram/R1"]
    for view in [*views, "reports/punctuality?by=stop", "fleet", "inputs"]:
        show(page, view)
        expect(page.locator(".loading")).to_have_count(0)
        check(page)

    display = visit(server, "/board/D")
    for where in ["h1", ".messages", "table"]:
        check(display, where)
    agency.add("alerts", header_text=markup, stops=["D"], display_type="general")
    check(display, ".notice")

    phone = visit(server, "/driver", **PHONE)
    use_token(phone, agency.token("driver", operator="ana"))
    phone.get_by_label("Route").select_option("R1")
    check(phone, ".trips")


def test_a_replica_serves_riders_who_need_a_token(serve, start, redis, visit):
    agency = Agency(serve("--redis", redis.url, "--riders-need-token"))
    agency.server.report(fix(1000, "08:04:00", trip_id="T1"))
    token = agency.token("rider")
    replica = start("serve", "--replica", "--redis", redis.url, env={})
    eventually(lambda: replica.get("/console/network", token=token).ok)

    page = visit(replica, "/", locale="cs")
    for secret in ["made up", token]:
        page.get_by_label("Token").fill(secret)
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_have_count(int(secret != token))
    expect(page.locator(".count")).to_have_text("1")
    page.get_by_role("searchbox").fill("d stóp")
    page.get_by_role("link", name="Stop D").click()
    expect(heading(page, "Odjezdy")).to_be_visible()
    expect(page.get_by_role("link", name="East")).to_contain_text("Včas")

    assert replica.get("/board/D").status_code == 401
    display = visit(replica, f"/board/D?token={token}")
    agency.add("service-changes", kind="cancel_trip", trip_id="T2")
    expect(display.locator(".cancelled")).to_contain_text("West")


def test_streets_are_drawn_when_their_style_can_be_had(serve, site, visit):
    land = {"type": "geojson", "data": f"{site.url}/land.json"}
    layer = {"id": "land", "type": "fill", "source": "land"}
    style = {"version": 8, "sources": {"land": land}, "layers": [layer]}
    (site.folder / "style.json").write_text(json.dumps(style))
    (site.folder / "land.json").write_text('{"type": "FeatureCollection", "features": []}')
    server = serve("--streets", f"{site.url}/style.json,{site.url}/missing.json")
    server.report(fix(1000, "08:04:00", trip_id="T1"))
    page = visit(server, "/")
    eventually(lambda: marker(page) and site.statuses.count(200) == 2, 60)
    button(page, "Dark theme").click()
    eventually(lambda: page.title() and 404 in site.statuses, 60)
    button(page, "Dark theme").click()
    assert eventually(lambda: marker(page), 60)


def test_the_map_takes_five_thousand_vehicles(start, visit):
    server = start("demo", "--vehicles", 5000)
    page = visit(server, "/")
    expect(page.locator(".count")).to_have_text(re.compile(r"^[45]\d{3}$"), timeout=180_000)
    page.get_by_role("searchbox").fill("bus")
    expect(page.get_by_role("button", name="Show more")).to_be_visible()
    # Nothing on the page grows with the fleet.
    assert page.locator("*").count() < 2000
    page.get_by_role("link", name=re.compile(r"bus-\d+")).first.click()
    expect(page.locator(".calls")).to_be_visible()
