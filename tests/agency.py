"""What an agency's staff do to a server that has the tiny feed."""

from server import TOKEN
from tiny_feed import at, place

PASSWORD = " pura vida ñ"
CONFIRM = "run_confirmed_by_operator"


def run_request(vehicle="V1", operator="ana", trip="T1", **changes):
    out = trip != "T2"
    return {
        "vehicle_id": vehicle,
        "operator_id": operator,
        "route_id": "R1",
        "trip_id": trip,
        "direction_id": 0 if out else 1,
        "shape_id": "out" if out else "back",
        "schedule_relationship": "SCHEDULED",
    } | changes


def fix(east_m, clock, vehicle="V1", **fields):
    return place(east_m) | {"vehicle_id": vehicle, "timestamp": at(clock)} | fields


class Agency:
    def __init__(self, server):
        self.server, self.api = server, server.api

    def register(self):
        self.add("company", id="ucr", name="Buses")
        for vehicle, operator in [("V1", "ana"), ("V2", "ben")]:
            self.add("vehicle", id=vehicle, company="ucr", license_plate=f"SJB-{vehicle}")
            self.add("operator", id=operator, username=operator, company=["ucr"])
        return self

    def add(self, kind, /, **fields):
        return self.api("POST", f"{kind}/", 200 if kind == "equipment" else 201, json=fields)

    def token(self, role, **fields):
        return self.add("token", role=role, **fields)["token"]

    def sign_in(self, operator):
        self.api("PATCH", f"operator/{operator}/", json={"password": PASSWORD})
        login = {"username": operator, "password": PASSWORD}
        return self.api("POST", "login/", token=None, json=login)["token"]

    def create(self, token=TOKEN, **request):
        return self.api("POST", "create-run/", token=token, json=run_request(**request))["run_id"]

    def update(self, run, event, status=200, token=TOKEN, **details):
        body = {"event": event, "details": details}
        return self.api("POST", f"runs/{run}/update/", status, token, json=body)

    def state(self, run, token=TOKEN):
        return self.api("GET", f"runs/{run}/state/", token=token)["run_lifecycle_state"]

    def events(self, run):
        return [it["event"] for it in self.api("GET", f"runs/{run}/history/")["transitions"]]

    def under_way(self):
        """Ana's run of T1, between B and C at 08:00, so three minutes early."""
        run = self.create()
        self.update(run, CONFIRM)
        self.server.report(
            *[fix(125 * step, f"07:5{7 + step // 2}:{step % 2 * 3}0") for step in range(6)],
            fix(750, "08:00:00"),
        )
        assert self.state(run) == "In Progress"
        return run
