"""Files as people save them: each gives the clean file's result, or a message with the cause."""

import gzip
import json
import re
import resource
import subprocess
import zipfile
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

import tiny_feed
from server import BINARY, environment, run
from tiny_feed import at, place


def header_in(style):
    return lambda text: re.sub(r"^.*", lambda header: style(header[0]), text, count=1)


TEXT_FORMS = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "UTF-16": lambda text: text.encode("utf-16"),
}
TABLE_FORMS = TEXT_FORMS | {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "header in words": header_in(lambda header: header.replace("_", "  ").title()),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "a comma after each row": lambda text: text.replace("\n", ",\n"),
    "a title": lambda text: "Exported on Monday,,\n\n" + text,
    "a Markdown fence": lambda text: f"```csv\n{text}```\n",
    "the header again": lambda text: text + text.splitlines(True)[0],
    "a typographic minus": lambda text: text.replace(",-", ",\u2212"),
}


def save(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def feed(folder, form=str, **changed):
    """`changed` has a form for single files, by their stems."""
    (folder / "gtfs").mkdir(exist_ok=True)
    for name, rows in tiny_feed.files().items():
        save(folder / "gtfs" / name, changed.get(name[:-4], form)("\n".join(rows) + "\n"))
    return folder / "gtfs"


def swap(old, new):
    return lambda text: text.replace(old, new)


def log(time=str):
    header = "timestamp,vehicle_id,trip_id,start_date,trip_ended,"
    header += "latitude,longitude,odometer,speed\n"
    fixes = [(0, 0), (30, 0)] + [(60 + 30 * step, 125 * step) for step in range(17)]
    return header + "".join(
        f"{time(at('08:00:00') + second)},007,T1,20240506,false,"
        f"9.93,{place(east)['longitude']},{east},\n"
        for second, east in fixes
    )


def replay(folder, gtfs=None, content=None):
    """What it wrote, and what it said."""
    positions = save(folder / "log.csv", log() if content is None else content)
    done = run("replay", "--gtfs", gtfs or feed(folder), "--out", folder / "out", positions)
    return {it.name: it.read_text() for it in (folder / "out").glob("*.csv")}, done.stderr


@pytest.fixture
def clean(tmp_path_factory):
    tables, said = replay(tmp_path_factory.mktemp("clean"))
    assert (tables["stop_visits.csv"].count("007,T1"), said) == (5, "")
    return tables


def by_stop(text):
    header, *rows = text.splitlines(True)
    return header + "".join(sorted(rows, key=lambda row: row.split(",")[3], reverse=True))


def test_a_timetable_is_read_in_every_form(tmp_path, clean):
    forms = {name: {"form": form} for name, form in TABLE_FORMS.items()} | {
        "short times": {"stop_times": lambda text: re.sub(r"0(8:\d\d):00", r"\1", text)},
        "rows in another order": {"stop_times": by_stop},
        "dates with hyphens": {"calendar": swap("20240101", "2024-01-01")},
        "eight thousand years": {"calendar": swap("20240101,20241231", "19000101,99991231")},
    }
    for name, form in forms.items():
        gtfs = feed(tmp_path, **form)
        assert json.loads(run("check", gtfs, "--json").stdout)["problems"] == [], name
        assert replay(tmp_path, gtfs) == (clean, ""), name


@pytest.mark.parametrize(
    ("file", "form", "cause"),
    [
        ("stops", swap("9.93,-84.05\n", "9,93,\n"), "line 2: stop_lat 9,93: in a file of commas"),
        ("stops", swap("A,9.93", 'A,"9,93"'), 'line 2: stop_lat "9,93": in a file of commas'),
        ("stops", swap("A,Stop", "1.23E+11,Stop"), "a spreadsheet has turned into a number"),
        ("trips", swap("T2", "3-Mar"), 'line 3: trip_id "3-Mar" looks like'),
        ("stops", swap("A,Stop", "A" * 256 + ",Stop"), "stop_id is longer than 255 bytes"),
        ("stops", lambda text: text.replace("p B", "p Ñ").encode("cp1252"), "line 3 is not UTF-8"),
        ("stops", lambda text: text.encode("utf-16-le"), "line 1 is not UTF-8"),
        ("trips", swap("block_id", "Shape ID"), "trips.txt has two shape_id columns"),
        ("calendar", swap("20240101", "01/02/2024"), "expected a date as YYYYMMDD"),
        ("stop_times", swap("08:02:00", "8:02:00 PM"), 'line 3: arrival_time "8:02:00 PM"'),
    ],
)
def test_what_is_doubtful_in_a_timetable_is_named(tmp_path, file, form, cause):
    done = run("check", feed(tmp_path, **{file: form}))
    assert cause in done.stdout + done.stderr


def local(pattern):
    zone = ZoneInfo(tiny_feed.ZONE)
    return lambda secs: datetime.fromtimestamp(secs, zone).strftime(pattern)


def test_a_log_is_read_in_every_form(tmp_path, clean):
    forms = {name: form(log()) for name, form in TABLE_FORMS.items()} | {
        "gzip": gzip.compress(log().encode()),
        "milliseconds": log(lambda secs: secs * 1000),
        "ISO in UTC": log(lambda secs: datetime.fromtimestamp(secs, UTC).isoformat()),
        "ISO with an offset": log(local("%Y-%m-%d %H:%M:%S%z")),
        "from a data frame": log(float).replace("20240506,false", "20240506.0,False"),
    }
    for name, content in forms.items():
        assert replay(tmp_path, content=content) == (clean, ""), name
    tables, said = replay(tmp_path, content=log(local("%Y-%m-%dT%H:%M:%S")))
    assert tables == clean
    assert f"read as the time in {tiny_feed.ZONE}" in said


def test_a_spreadsheets_true_is_true(tmp_path, clean):
    ended = [replay(tmp_path, content=log().replace("false", it)) for it in ["true", "TRUE"]]
    assert ended[0] == ended[1] != (clean, "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (log(lambda _: "1.71E+09"), 'timestamp "1.71E+09"'),
        (log(lambda _: "45418.3333"), 'timestamp "45418.3333"'),
        (log(local("%Y%m%d%H%M%S")), 'timestamp "20240506080000"'),
        (log(local("%Y-%m-%d")), 'timestamp "2024-05-06"'),
        (log(local("%d/%m/%Y %H:%M")), 'timestamp "06/05/2024 08:00"'),
        (log().replace(",007,", ",3.56E+14,"), "turned into a number"),
        (log().replace(",007,", ",71.0,"), "turned into a number"),
        (log().replace("9.93", "9,93"), "latitude 9,93: in a file of commas"),
        (log().replace("9.93", "n/a"), 'latitude "n/a"'),
        (log().replace(",", ";").replace(";0;", ";12,345;"), "thousands separator"),
        (log().replace("false", "perhaps"), "trip_ended: expected true or false"),
    ],
    ids=lambda value: value[:30],
)
def test_what_is_doubtful_in_a_log_is_named(tmp_path, content, cause):
    first = replay(tmp_path, content=content)[1].splitlines()[0]
    assert "log.csv line 2: " in first
    assert cause in first


FLEET = "id,license_plate,label,wifi\n007,SJB-1,Ñandú,yes\n1-20,SJB-2,Two,no\n"


def test_a_fleet_list_is_read_in_every_form(serve, tmp_path):
    server = serve()
    for number, (name, form) in enumerate(TABLE_FORMS.items()):
        data = save(tmp_path / "fleet.csv", form(FLEET.replace("SJB", str(number)))).read_bytes()
        assert server.api("POST", "import/vehicle/", 200, data=data)["ignored_columns"] == [], name
        fields = ["id", "license_plate", "label", "wifi"]
        assert [[it[field] for field in fields] for it in server.api("GET", "vehicle/")] == [
            ["007", f"{number}-1", "Ñandú", "AVAILABLE"],
            ["1-20", f"{number}-2", "Two", "UNAVAILABLE"],
        ], name
    save(tmp_path / "fleet.csv", FLEET.encode("cp1252"))
    done = run("import-fleet", "fleet.csv", "--encoding", "windows-1252", cwd=tmp_path)
    assert done.stdout == "Added 0 vehicles, and updated 2.\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (FLEET.encode("cp1252"), "line 2 is not UTF-8"),
        (FLEET.replace("1-20", "Jan-20"), 'line 3: id "Jan-20" looks like'),
        (FLEET.replace("1-20", "01.03.2024"), "turned into a date"),
        (FLEET.replace("1-20", "1.23E+11"), "turned into a number"),
        (FLEET + "Total,2\n", "line 4: a row of totals"),
        (FLEET.replace("label", "WiFi"), "two wifi columns"),
        (b"PK\x03\x04", "is a workbook"),
    ],
    ids=lambda value: repr(value[-20:]),
)
def test_a_doubtful_fleet_list_is_refused(tmp_path, content, cause):
    done = run("import-fleet", save(tmp_path / "fleet.csv", content), cwd=tmp_path)
    assert done.returncode == 1
    assert cause in done.stderr


def check_with(folder, settings):
    return run("check", feed(folder), "--config", save(folder / "timepoint.toml", settings))


def test_the_settings_are_read_in_every_form(tmp_path):
    for name, form in (TEXT_FORMS | {"capitals": swap("json", "JSON")}).items():
        done = check_with(tmp_path, form("# Línea 1\n\n  json = true\n"))
        assert json.loads(done.stdout)["stops"] == 5, name


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("pol_every = 5", "(is it poll_every?)"),
        ("[server]\nhttp = 1", 'no setting called "server"'),
        ("poll_every = 5\npoll-every = 6", "set twice"),
        ("gtfs = ['a.zip', 'b.zip']", "gtfs takes one value"),
        ("[gtfs]\nurl = 'a.zip'", "not a table"),
        ('data = "C:\\temp"', "single quotes"),
        ("json = true\n# Línea 1".encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_doubtful_settings_are_refused(tmp_path, settings, cause):
    done = check_with(tmp_path, settings)
    assert done.returncode == 1
    assert cause in done.stderr


def test_a_misspelt_variable_is_an_error_and_a_strangers_is_not(gtfs):
    misspelt = run("check", gtfs, env={"TIMEPOINT_RIDERS_NEED_TOKENS": "1"})
    assert "is it TIMEPOINT_RIDERS_NEED_TOKEN?" in misspelt.stderr
    assert run("check", gtfs, env={"TIMEPOINT_PORT": "tcp://10.0.0.1:80"}).returncode == 0


def test_a_bad_entry_in_a_side_file_costs_only_itself(start, tmp_path):
    groups = [{"cis": "n/a", "stops": []}, {"cis": 7, "stops": [{"id": "106/1"}]}]
    save(tmp_path / "Stops.Min.json", json.dumps({"stopGroups": groups}))
    files = tiny_feed.files()
    files["stops.txt"][0] += ",asw_node_id,asw_stop_id"
    files["stops.txt"][1] += ",106,1"
    gtfs = tiny_feed.write(tmp_path / "numbered.zip", files)
    server = start("serve", "--gtfs", gtfs, "--side-files", tmp_path)
    board = server.get("/v2/pid/departureboards?cisIds=7").json()
    assert [stop["stop_id"] for stop in board["stops"]] == ["A"]


def capped(*arguments):
    """Runs with 512 MiB of data and 20 s of CPU, and returns what it said."""

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    env = environment({"TOKIO_WORKER_THREADS": "2"})
    done = subprocess.run(
        [BINARY, *arguments], capture_output=True, text=True, preexec_fn=cap, env=env
    )
    assert done.returncode in (0, 1), done.stderr
    return done.stdout + done.stderr


def sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


def test_files_past_a_limit_of_size_are_refused_unread(tmp_path):
    huge = sparse(tmp_path / "huge", (2 << 30) + 1)
    assert "larger than 2048 MiB" in capped("check", huge)
    assert "larger than 256 MiB" in capped("import-fleet", huge)
    assert "larger than 1 MiB" in capped("check", huge, "--config", huge)
    assert "starts a row of over 1 MiB" in capped(
        "replay",
        "--gtfs",
        feed(tmp_path),
        "--out",
        tmp_path / "out",
        save(
            tmp_path / "log.gz", gzip.compress(log().encode()) + gzip.compress(b"x" * 2**20) * 1000
        ),
    )
    sparse(feed(tmp_path) / "shapes.txt", (16 << 30) + 1)
    assert "shapes.txt is larger than 16 GiB" in capped("check", tmp_path / "gtfs")


FREQUENCIES = ["trip_id,start_time,end_time,headway_secs"] + ["T1,0:00,239:00,1"] * 10_000
SCRIBBLE = [f"out,9.93,{place(step % 2 * 100)['longitude']},{step + 3}" for step in range(120_000)]


@pytest.mark.parametrize(
    ("file", "rows", "cause"),
    [
        ("stop_times.txt", ["T1,8:00,8:00,A,1"] * 1_000_000, "more than 100 times its size"),
        ("stops.txt", ["x" * (2 << 20)], "line 7 starts a row of over 1 MiB"),
        ("transfers.txt", ["transfer_type" + ",x" * 1000], "more than 1000 columns"),
        ("frequencies.txt", FREQUENCIES, "more than 20000000 departures"),
        ("stop_times.txt", [f"T1,,,A,{n}" for n in range(6, 5002)], "more than 5,000 stop times"),
        ("shapes.txt", SCRIBBLE, "tracked from stop to stop"),
    ],
    ids=["expansion", "row", "columns", "departures", "calls", "scribble"],
)
def test_a_timetable_past_a_limit_is_refused_within_bounds(tmp_path, file, rows, cause):
    files = tiny_feed.files()
    files[file] = files.get(file, []) + rows
    with zipfile.ZipFile(tmp_path / "gtfs.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, lines in files.items():
            archive.writestr(name, "\n".join(lines))
    assert cause in capped("check", tmp_path / "gtfs.zip")


def test_bash_completes_an_option():
    script = run("completions", "bash").stdout
    ask = "COMP_WORDS=(timepoint check --enc); COMP_CWORD=2; _timepoint timepoint --enc check"
    done = subprocess.run(
        ["bash"], input=f"{script}\n{ask}\necho $COMPREPLY", text=True, capture_output=True
    )
    assert done.stdout == "--encoding\n"
