"""Read replicas, which know only what a leader keeps in Redis."""

import json
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import tiny_feed
from agency import CONFIRM, Agency, fix, run_request
from prague import Prague, train, tram
from server import TOKEN, eventually, run
from test_durability import Load
from test_streams import BOARD, listen
from tiny_feed import at, place

FEEDS = ["vehicle_positions", "trip_updates", "alerts"]
EVERYTHING = [
    *[f"/feed/realtime/{name}.json" for name in FEEDS],
    "/feed/schedule/feed.zip",
    "/v2/pid/departureboards?ids=A&ids=C&ids=E&minutesAfter=90&minutesBefore=10",
    '/v2/public/departureboards?stopIds={"0":["B","D"]}',
    "/v2/public/vehiclepositions",
    *[f"/v2/public/vehiclepositions/V{it}?scopes=info&scopes=stop_times" for it in [1, 2, 3]],
    "/v2/vehiclepositions?includeNotTracking=true",
    "/v2/vehiclepositions/T1?includePositions=true",
    "/v2/gtfs/trips",
    "/v3/pid/infotexts",
    "/api/find-trips/?route_id=R1&service_id=daily&shape_id=out",
    "/api/stop-times/?stop_id=C",
]


@pytest.fixture
def agency(serve, redis):
    return Agency(serve("--redis", redis.url, now="08:00:00")).register()


@pytest.fixture
def follow(start, redis):
    return lambda *options: start("serve", "--replica", "--redis", redis.url, *options, env={})


def answer(server, path):
    reply = server.get(path, headers={"Host": "example.org"})
    # A feed's header has the second in which that server built it.
    is_feed = path.startswith("/feed/realtime/")
    return reply.status_code, reply.json().get("entity") if is_feed else reply.content


def assert_alike(leader, replica, paths=EVERYTHING):
    for path in paths:
        try:
            eventually(lambda path=path: answer(replica, path) == answer(leader, path), 10)
        except AssertionError:
            assert answer(replica, path) == answer(leader, path), path


def vehicles(server):
    return {it.id: it.vehicle for it in server.feed("vehicle_positions").entity}


class Day:
    """Things that may happen to an agency, to its Redis and to a replica, in any order."""

    def __init__(self, seed, agency, gtfs, redis, replica):
        self.dice, self.agency, self.gtfs = random.Random(seed), agency, gtfs
        self.redis, self.replica, self.trips = redis, replica, ["T1", "T2"]
        self.time, self.east_m = at("07:57:00"), dict.fromkeys(["V1", "V2", "V3"], 0)

    def drive(self):
        self.time += 4
        vehicle = self.dice.choice(list(self.east_m))
        self.east_m[vehicle] += self.dice.uniform(0, 130)
        more = {"speed": self.dice.uniform(0, 15), "occupancy_percentage": self.dice.randrange(99)}
        more |= {"bearing": 90, "trip_id": self.trips[0], "route_id": "R1"}
        more = {name: value for name, value in more.items() if self.dice.random() < 0.7}
        report = place(self.east_m[vehicle]) | {"vehicle_id": vehicle, "timestamp": self.time}
        self.agency.server.report(report | more)

    def sign_on_or_off(self):
        for live in self.agency.api("GET", "runs/?live=true&operator_id=ben"):
            has_begun = live["run_lifecycle_state"] == "In Progress"
            return self.agency.update(
                live["run_id"], "run_interrupted" if has_begun else "cancel_run"
            )
        request = run_request("V2", "ben") | {"trip_id": self.trips[0]}
        reply = self.agency.server.call("POST", "/api/create-run/", TOKEN, json=request)
        return reply.ok and self.agency.update(reply.json()["run_id"], CONFIRM)

    def cancel_or_restore(self):
        for change in self.agency.api("GET", "service-changes/"):
            return self.agency.api("DELETE", f"service-changes/{change['id']}/", 204)
        return self.agency.add("service-changes", kind="cancel_trip", trip_id=self.trips[1])

    def announce(self):
        self.agency.add("alerts", header_text={"en": str(self.dice.random())}, stops=["C"])

    def relabel(self):
        self.agency.api("PATCH", "vehicle/V1/", json={"label": str(self.dice.randrange(999))})

    def change_timetable(self):
        """Under new ids, and perhaps so changed that the runs have to keep their old trips."""
        self.trips = [f"{name}{self.dice.randrange(999)}" for name in "XY"]
        files = tiny_feed.files(*self.trips)
        del files["stop_times.txt"][self.dice.choice([2, 3, 8])]
        tiny_feed.write(self.gtfs, files)
        self.agency.api("POST", "timetable/reload/")

    def flush(self):
        self.redis.client.flushall()

    def miss_news(self):
        self.replica.process.send_signal(signal.SIGSTOP)
        for _ in range(2):
            latest = self.redis.client.xrevrange("timepoint:news", count=1)
            self.drive()
            eventually(
                lambda it=latest: self.redis.client.xrevrange("timepoint:news", count=1) != it
            )
        self.redis.client.xtrim("timepoint:news", 0, approximate=False)
        self.replica.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("seed", range(3))
def test_whatever_happens_a_replica_answers_as_its_leader_does(seed, agency, gtfs, redis, follow):
    replica = follow()
    day = Day(seed, agency, gtfs, redis, replica)
    events = [day.sign_on_or_off, day.cancel_or_restore, day.announce, day.relabel] * 2
    events += [day.change_timetable, day.change_timetable, day.flush, day.miss_news]
    day.dice.shuffle(events)
    for event in events:
        for _ in range(day.dice.randrange(1, 6)):
            day.drive()
        event()
        assert_alike(agency.server, replica)
    eventually(lambda: vehicles(replica))
    assert_alike(agency.server, follow())


def test_a_replica_has_pragues_side_files(start, tmp_path, redis, follow):
    city = Prague(start, tmp_path, "--redis", redis.url, "--redis-prefix", "pid:")
    replica = follow("--redis-prefix", "pid:")
    city.send("dpp-tram", tram(1500))
    city.mpvnet(train())
    paths = [
        "/v4/pid/transferboards?aswId=3_1&vehicleRegistrationNumber=9001&routeType=0",
        "/v2/pid/departureboards?aswIds=3&minutesAfter=60",
        "/v2/vehiclepositions?includeNotTracking=true&includeNotPublic=true",
        "/feed/realtime/pid_feed.json",
    ]
    assert_alike(city.server, replica, paths)
    assert replica.get(paths[0]).json()["departures"]


def test_a_replica_streams_and_sends_all_else_to_the_leader(agency, follow):
    replica = follow()
    with listen(replica, f"{BOARD}?ids=C") as events:
        assert not next(events)[1]["departures"][0]["delay"]["is_available"]
        agency.under_way()
        assert any(board["departures"][0]["delay"]["seconds"] == -180 for _, board in events)
    assert "leader" in replica.api("POST", "telemetry/", 421, json=[])["detail"]
    assert replica.api("GET", "runs/", 421)
    assert replica.api("GET", "routes/", token=agency.token("reader"))
    assert "--redis" in run("serve", "--replica").stderr


def test_a_corrupt_value_costs_only_its_own_field_or_entity(agency, redis, follow):
    names = [f"V{number}" for number in range(1, 8)]
    agency.server.report(*[fix(750, "08:00:00", it, trip_id="T1", speed=8) for it in names])
    agency.server.report(fix(751, "08:00:01", "V2", occupancy_percentage=90, speed=8))
    alerts = [agency.add("alerts", header_text={"en": it}, stops=["C"])["id"] for it in "ab"]
    eventually(lambda: redis.client.hexists("timepoint:resources", f"alerts {alerts[1]}"))
    redis.client.hset("vehicle:V1:position", "speed", "fast")
    redis.client.hset("vehicle:V2:occupancy", "occupancy_percentage", b"\xff")
    redis.client.hset("vehicle:V3:position", "latitude", "NaN")
    redis.client.set("vehicle:V4:position", "not a hash")
    redis.client.hset("timepoint:vehicles", "V5", "{")
    misfit = json.loads(redis.client.hget("timepoint:vehicles", "V6"))
    misfit["work"]["Run"]["call"] = 99
    redis.client.hset("timepoint:vehicles", "V6", json.dumps(misfit))
    redis.client.hset("timepoint:trips", "20240506 08:11:00 T2", "[]")
    redis.client.hset("timepoint:resources", f"alerts {alerts[0]}", "7")
    redis.client.xadd("timepoint:news", {"json": "?"})

    # The feed written to Redis in the second of the reports holds for the rest of that second.
    eventually(lambda: any(it.occupancy_percentage for it in vehicles(agency.server).values()))
    replica = follow()
    shown, true = vehicles(replica), vehicles(agency.server)
    true["V1"].position.ClearField("speed")
    true["V2"].ClearField("occupancy_status")
    true["V2"].ClearField("occupancy_percentage")
    assert shown == {name: true[name] for name in ["V1", "V2", "V7"]}
    assert [it.trip_update.trip.trip_id for it in replica.feed("trip_updates").entity] == ["T1"]
    assert [it.id for it in replica.feed("alerts").entity] == [f"notice-{alerts[1]}"]
    assert all(replica.get(path).status_code < 500 for path in EVERYTHING)

    agency.server.report(*[fix(800, "08:00:06", it, speed=9, occupancy_count=1) for it in names])
    assert_alike(agency.server, replica, ["/feed/realtime/vehicle_positions.json"])


def test_cut_off_from_its_leader_a_replica_shows_nothing_as_live(agency, follow):
    agency.under_way()
    replica = follow()
    eventually(lambda: vehicles(replica))
    agency.server.process.send_signal(signal.SIGSTOP)
    try:
        late = follow()
        assert (late.get("/ready").status_code, vehicles(late)) == (503, {})
        eventually(lambda: replica.get("/ready").status_code == 503)
        eventually(lambda: not vehicles(replica), 5)
        assert not replica.board("C")[0]["delay"]["is_available"]
    finally:
        agency.server.process.send_signal(signal.SIGCONT)
    for each in [replica, late]:
        eventually(lambda each=each: each.get("/ready").ok and vehicles(each))


def test_a_replica_asks_for_a_token_when_its_leader_does(agency, serve, redis, follow):
    def status(token=None):
        return replica.call("GET", "/v2/gtfs/routes", token).status_code

    replica, rider = follow(), agency.add("token", role="rider")
    assert status() == 200
    assert not [it for it in redis.client.hkeys("timepoint:resources") if "token" in it]
    agency.server.stop()
    leader = serve("--redis", redis.url, "--riders-need-token")
    eventually(lambda: status() == 401)
    assert [status(it) for it in [rider["token"], TOKEN, "a guess"]] == [200, 200, 401]
    leader.api("DELETE", f"token/{rider['id']}/", 204)
    eventually(lambda: status(rider["token"]) == 401)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_no_request_fails_at_a_replica_during_a_takeover(serve, postgres, redis, follow, blow):
    options = ["--database", postgres.new_database(), "--redis", redis.url]
    leader, load = Agency(serve(*options, now="08:00:00")).register().server, Load()
    replica, done = follow(), threading.Event()

    def read():
        while not done.is_set():
            for path in ["/ready", *EVERYTHING]:
                assert replica.get(path).status_code in (200, 404), path
            assert vehicles(replica)

    with ThreadPoolExecutor() as pool:
        standby = pool.submit(serve, *options, now="08:00:15")
        working = pool.submit(load.until_stopped, leader)
        eventually(lambda: len(load.reports) > 100 and vehicles(replica))
        reader = pool.submit(read)
        try:
            leader.process.send_signal(blow)
            successor = standby.result(timeout=10)
            successor.report(fix(750, "08:00:15", "V9", trip_id="T2"))
            eventually(lambda: "V9" in vehicles(replica), 10)
        finally:
            leader.process.send_signal(signal.SIGCONT)
            leader.process.wait(timeout=30)
            done.set()
        working.result()
        reader.result()
    assert_alike(successor, replica)
