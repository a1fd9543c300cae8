-- Instants are Unix seconds, or milliseconds where a name ends in _ms. Ids are the outside ones.

CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO counters (name, value) VALUES ('registry', 0);

-- The registry and the tokens, as JSON. A deleted one has no document, so that others learn of it.
CREATE TABLE resources (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    document TEXT,
    PRIMARY KEY (kind, id)
);
CREATE INDEX resources_by_revision ON resources (revision);

-- The id is the start of the zip's SHA-256. The serial rises each time that one is published.
CREATE TABLE timetables (
    id TEXT PRIMARY KEY,
    serial BIGINT NOT NULL,
    source TEXT NOT NULL,
    first_day TEXT,
    last_day TEXT
);
CREATE TABLE timetable_parts (
    timetable_id TEXT NOT NULL,
    part BIGINT NOT NULL,
    bytes BLOB NOT NULL,
    PRIMARY KEY (timetable_id, part)
);

CREATE TABLE runs (
    id TEXT PRIMARY KEY,
    vehicle_id TEXT NOT NULL,
    operator_id TEXT,
    timetable_id TEXT NOT NULL,
    route_id TEXT NOT NULL,
    trip_id TEXT NOT NULL,
    direction_id BIGINT,
    shape_id TEXT,
    -- These three are absent if the request for the run was refused.
    start_date TEXT,
    start_time TEXT,
    due_end BIGINT,
    requested_ms BIGINT NOT NULL,
    -- From its latest transition.
    state TEXT NOT NULL,
    is_live BIGINT NOT NULL,
    actor TEXT NOT NULL,
    changed_ms BIGINT NOT NULL
);
CREATE INDEX runs_by_change ON runs (is_live, changed_ms);
CREATE INDEX runs_by_vehicle ON runs (vehicle_id, id);
CREATE INDEX runs_by_operator ON runs (operator_id, id) WHERE operator_id IS NOT NULL;
CREATE INDEX runs_by_trip ON runs (trip_id, start_date);
CREATE INDEX runs_by_day ON runs (start_date, route_id);

-- Transitions, and commands that were refused. In order of id, the transitions are also the outbox.
CREATE TABLE steps (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    run_id TEXT NOT NULL,
    event TEXT NOT NULL,
    actor TEXT NOT NULL,
    time_ms BIGINT NOT NULL,
    from_state TEXT NOT NULL,
    to_state TEXT NOT NULL,
    stop_id TEXT,
    refusal TEXT
);
CREATE INDEX steps_by_run ON steps (run_id);

CREATE TABLE filed_visits (
    run_id TEXT NOT NULL,
    ordinal BIGINT NOT NULL,
    stop_id TEXT NOT NULL,
    stop_sequence BIGINT NOT NULL,
    arrival BIGINT NOT NULL,
    departure BIGINT NOT NULL,
    skipped BIGINT NOT NULL,
    scheduled_arrival BIGINT NOT NULL,
    scheduled_departure BIGINT NOT NULL,
    PRIMARY KEY (run_id, ordinal)
) WITHOUT ROWID;
-- Visits as they come, all on one page, until the journal is next filed.
CREATE TABLE new_visits AS SELECT * FROM filed_visits;
CREATE VIEW visits AS SELECT * FROM filed_visits UNION ALL SELECT * FROM new_visits;

-- Reports as they come: one row a commit, whatever the vehicles.
CREATE TABLE journal (id INTEGER PRIMARY KEY, received BIGINT NOT NULL, reports BLOB NOT NULL);

-- The same reports a few minutes later: one deflated row a vehicle.
CREATE TABLE traces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    vehicle_id TEXT NOT NULL,
    first_time BIGINT NOT NULL,
    last_time BIGINT NOT NULL,
    received BIGINT NOT NULL,
    reports BLOB NOT NULL
);
CREATE INDEX traces_by_vehicle ON traces (vehicle_id, last_time);
CREATE INDEX traces_by_receipt ON traces (received);
