"""The driver's page, on a phone."""

import re

from playwright.sync_api import expect

import tiny_feed
from agency import PASSWORD, Agency
from browser import PHONE, assert_accessible, button, heading
from server import eventually
from tiny_feed import at, place

# What a phone's own receiver does. `drive` has it measure a place, some seconds ago.
RECEIVER = """
    navigator.geolocation.watchPosition = (take) => {
        window.drive = ([place, secs]) =>
            take({coords: {...place, accuracy: 5}, timestamp: Date.now() - secs * 1000});
    };
    navigator.geolocation.getCurrentPosition = () => {};
"""


def test_a_driver_completes_a_run_in_the_demo(start, visit, tmp_path):
    # The simulated bus takes the duty that has begun, which leaves the other.
    files = tiny_feed.files()
    files["trips.txt"][2] = files["trips.txt"][2].replace("duty", "other")
    files["trips.txt"].append("T0,R1,daily,0,out,duty,Earlier")
    files["stop_times.txt"] += ["T0,07:40:00,07:40:00,A,1", "T0,07:50:00,07:50:00,E,2"]
    gtfs = tiny_feed.write(tmp_path / "gtfs.zip", files)
    server = start("demo", "--gtfs", gtfs, "--vehicles", 1, "--now", at("08:15:00"))
    page = visit(server, "/driver", RECEIVER, **PHONE)
    button(page, "Try it as a driver").click()
    page.get_by_label("Vehicle").select_option("spare-bus")
    page.get_by_label("Route").select_option("R1")
    page.get_by_role("radio", name="West").check()
    assert_accessible(page)
    button(page, "Start the run").click()
    eventually(lambda: page.evaluate("'drive' in window"))
    eventually(lambda: server.api("GET", "runs/?vehicle_id=spare-bus&state=Confirmed"))

    def drive(*steps):
        for east_m, secs in steps:
            page.evaluate("step => drive(step)", [place(east_m), secs])

    drive((2000, 150), (1700, 125), (1300, 95), (900, 65), (700, 50))
    expect(page.locator(".next")).to_contain_text("Stop B")
    assert_accessible(page)

    page.context.set_offline(True)
    drive((400, 25), (200, 0))
    expect(page.get_by_role("status")).to_contain_text("will be sent later")
    page.context.set_offline(False)
    expect(page.locator(".next")).to_contain_text("Stop A")
    expect(page.locator(".gauge")).to_have_text(re.compile(r"\d min early|On time"))
    button(page, "End the run").click()
    expect(heading(page, "Run completed")).to_be_visible()
    [run] = server.api("GET", "runs/?operator_id=demo-driver")
    assert (run["trip_id"], run["run_lifecycle_state"]) == ("T2", "Completed")
    assert len(server.api("GET", f"position/?run={run['run_id']}")) == 7


def test_a_run_outlives_a_reload_and_is_not_ended_early_by_one_tap(serve, visit):
    agency = Agency(serve("--riders-need-token", now="07:58:00")).register()
    agency.api("PATCH", "operator/ana/", json={"password": PASSWORD})
    phone = {"locale": "es", "geolocation": place(0), "permissions": ["geolocation"]}
    page = visit(agency.server, "/driver", **PHONE, **phone, color_scheme="dark")
    page.get_by_label("Usuario").fill("ana")
    page.get_by_label("Contraseña").fill(PASSWORD)
    button(page, "Iniciar sesión").click()
    page.get_by_label("Vehículo").select_option("V1")
    page.get_by_label("Ruta").select_option("R1")
    page.get_by_role("radio", name="East").check()
    button(page, "Iniciar el recorrido").click()
    expect(page.locator(".gauge")).to_contain_text("A tiempo")

    page.reload()
    button(page, "Terminar el recorrido").click()
    expect(page.get_by_role("alert")).to_contain_text("No ha llegado a la última parada")
    assert_accessible(page)
    [run] = agency.api("GET", "runs/?live=true")
    button(page, "Sí, terminar").click()
    expect(heading(page, "El recorrido terminó")).to_be_visible()
    assert agency.state(run["run_id"]) == "Cancelled"
    button(page, "Elegir el próximo viaje").click()
    expect(page.get_by_label("Vehículo")).to_have_value("V1")
