"""`gtfs-rt-validator`, run on feeds that are on disk."""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from datetime import UTC, datetime
from pathlib import Path

from google.transit.gtfs_realtime_pb2 import FeedMessage

COMMAND = Path(sys.executable).parent / "gtfs-rt-validator"


def rounded(time):
    seconds = int(3600 * int(time[1]) + 60 * int(time[2]) + float(time[3]) + 0.5)
    return b"%02d:%02d:%02d" % (seconds // 3600, seconds // 60 % 60, seconds % 60)


def in_whole_seconds(timetable, path):
    """The validator cannot read the fractions of a second that some timetables have."""
    with zipfile.ZipFile(timetable) as original, zipfile.ZipFile(path, "w") as copy:
        for name in original.namelist():
            copy.writestr(name, re.sub(rb"(\d+):(\d\d):(\d\d\.\d+)", rounded, original.read(name)))
    return path


def validate(timetable, editions):
    """The errors, by rule, in a series of (trip updates, vehicle positions) pairs of bytes.

    The two feeds of a pair are joined into one message, so that the rules between them run on each.
    """
    with tempfile.TemporaryDirectory() as folder:
        series, out = Path(folder, "series"), Path(folder, "report")
        series.mkdir()
        for pair in editions:
            updates, positions = map(FeedMessage.FromString, pair)
            assert updates.IsInitialized()
            assert positions.IsInitialized()
            assert updates.header == positions.header
            updates.entity.extend(positions.entity)
            time = datetime.fromtimestamp(updates.header.timestamp, UTC)
            (series / f"feed-{time:%Y-%m-%dT%H-%M-%SZ}.pb").write_bytes(updates.SerializeToString())
        timetable = in_whole_seconds(timetable, Path(folder, "gtfs.zip"))
        options = ["-gtfs", timetable, "-rt", series, "--sort", "name", "--out", out]
        subprocess.run([COMMAND, *options], check=True, capture_output=True)
        report = json.loads((out / "report.json").read_text())
    assert report["summary"]["filesSkipped"] == 0
    assert report["summary"]["messagesValidated"] == len(editions) > 0
    return {notice["code"]: notice for notice in report["notices"] if notice["severity"] == "ERROR"}
