"""The stop display, and the other replies that the pages are made from."""

import json
import re
import signal

import pytest
from playwright.sync_api import expect

import tiny_feed
from agency import Agency, fix
from browser import assert_accessible
from server import ROOT


def rows(server, path):
    """The words of each departure, as a browser with no script has them."""
    page = re.sub(r'<span class="offline">.*?</span>', "", server.get(path).text)
    found = re.findall(r"<tr [^>]*data-leaves.*?</tr>", page)
    return [" ".join(re.sub("<.*?>", " ", row).split()) for row in found]


def test_the_server_draws_a_stop_or_a_preset_in_each_language(serve):
    agency = Agency(serve(now="08:02:00"))
    server = agency.server
    assert rows(server, "/board/D") == ["1 East 08:06", "1 West 08:13"]
    server.report(fix(250, "08:01:50", trip_id="T1"))
    agency.add("service-changes", kind="cancel_trip", trip_id="T2")
    for language, word in [("en", "Cancelled"), ("es-CR", "Cancelado"), ("cs", "Zrušeno")]:
        live, cancelled = rows(server, f"/board/D?lang={language}")
        assert re.fullmatch(r"1 East \d min", live)
        assert cancelled == f"1 West 08:13 {word}"

    agency.add("preset", id="town hall", query="ids=D&limit=1")
    assert len(rows(server, "/board/town hall")) == 1
    assert len(rows(server, "/board/town hall?limit=2")) == 2
    missing = server.get("/board/nowhere?lang=klingon")
    assert (missing.status_code, "There is no such stop." in missing.text) == (404, True)
    assert server.get("/board/D?limit=many").status_code == 400


def test_every_text_has_every_language():
    words = json.loads((ROOT / "crates/timepoint/console/src/words.json").read_text())
    for key, texts in words.items():
        assert texts.keys() == {"en", "es", "cs"}, key
        assert len({text.count("{}") for text in texts.values()}) == 1, key


@pytest.mark.parametrize("script", ["", "delete window.EventSource"], ids=["stream", "old kiosk"])
def test_a_display_owns_up_to_a_silent_server_and_recovers(serve, visit, script):
    server = serve(now="08:02:00")
    server.report(fix(250, "08:01:50", trip_id="T1"))
    page = visit(server, "/board/D?theme=light", script)
    warning, countdown = page.get_by_role("status"), page.locator(".live").first
    Agency(server).add("alerts", header_text="Lift broken", stops=["D"])
    expect(page.get_by_text("Lift broken")).to_be_visible()
    expect(countdown).to_be_visible()

    server.process.send_signal(signal.SIGSTOP)
    try:
        page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 20)
        expect(warning).to_have_text("No connection. These times are from the timetable.")
        expect(countdown).to_be_hidden()
        expect(page.get_by_text("08:06")).to_be_visible()
        assert_accessible(page)
        page.clock.set_system_time(page.evaluate("Date.now()") / 1000 + 400)
        expect(page.locator(".headsign")).to_have_text(["West"])
    finally:
        server.process.send_signal(signal.SIGCONT)
    expect(warning).to_be_hidden()
    expect(countdown).to_be_visible()


def test_the_network_keeps_the_corners_of_a_shape_and_follows_a_new_timetable(serve, gtfs):
    def geometries():
        features = server.get("/console/network").json()["features"]
        return {it["properties"]["id"]: it["geometry"]["coordinates"] for it in features}

    server = serve()
    assert geometries().keys() == {"R1", *"ABCDE"}
    first = server.get("/console/network")
    same = {"If-None-Match": first.headers["ETag"]}
    assert server.get("/console/network", headers=same).status_code == 304

    # Due east in small steps, with one of them 22 m to the north.
    files, places = tiny_feed.files(), [tiny_feed.place(50 * step) for step in range(41)]
    places[15]["latitude"] += 0.0002
    points = [f"out,{it['latitude']},{it['longitude']},{n}" for n, it in enumerate(places)]
    files["shapes.txt"][1:3] = points
    tiny_feed.write(gtfs, files)
    server.api("POST", "timetable/reload/")
    kept = [
        [round(places[n][it], 5) for it in ["longitude", "latitude"]] for n in [0, 14, 15, 16, 40]
    ]
    assert kept in geometries()["R1"]


def test_a_page_may_use_only_this_server_and_its_streets(serve):
    server = serve("--streets", "https://maps.example/light.json")
    for path in ["/", "/driver", "/board/A"]:
        policy = server.get(path).headers["Content-Security-Policy"]
        assert "default-src 'none'; script-src 'self'; style-src 'self';" in policy
        assert "connect-src 'self' https://maps.example;" in policy
        assert ("frame-ancestors 'none'" in policy) == (path != "/board/A")


def test_the_demos_sign_in_is_only_for_this_machine_and_only_in_a_demo(start, serve):
    def sign_in(server, headers=None):
        return server.call("POST", "/api/demo-login/", headers=headers, json={"role": "admin"})

    demo = start("demo", env={})
    token = sign_in(demo, {"Origin": demo.url}).json()["token"]
    assert demo.api("GET", "session/", token=token)["role"] == "admin"
    foreign = {"Host": "a.example", "Origin": "https://a.example", "X-Forwarded-For": "192.0.2.1"}
    for name, value in foreign.items():
        assert sign_in(demo, {name: value}).status_code == 404, name
        assert not demo.get("/console/site", headers={name: value}).json()["has_demo_login"]
    assert sign_in(serve()).status_code == 404
    assert sign_in(start("demo", "--https", "0.0.0.0:0")).status_code == 404
