-- Each service day in a compact form, for reports on performance. Its runs are copies, but its
-- planned trips are facts: the timetable that they came from is not kept.
CREATE TABLE days (
    date TEXT PRIMARY KEY,
    -- Trips that were due to start by then have been taken from the timetable.
    planned_until BIGINT NOT NULL,
    -- How many of the day's runs are in its sheets.
    runs BIGINT NOT NULL
);
CREATE TABLE sheets (
    date TEXT NOT NULL,
    route_id TEXT NOT NULL,
    sheet BLOB NOT NULL,
    PRIMARY KEY (date, route_id)
);
