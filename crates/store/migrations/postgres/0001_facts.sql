-- The same tables as SQLite's, with their columns in the same order. What they mean is said there.

CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL);
INSERT INTO counters (name, value) VALUES ('registry', 0), ('term', 0);
CREATE TABLE resources (
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    revision BIGINT NOT NULL,
    document TEXT,
    PRIMARY KEY (kind, id)
);
CREATE INDEX resources_by_revision ON resources (revision);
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
    bytes BYTEA NOT NULL,
    PRIMARY KEY (timetable_id, part)
);

CREATE TABLE runs (
    id TEXT COLLATE "C" PRIMARY KEY,
    vehicle_id TEXT NOT NULL,
    operator_id TEXT,
    timetable_id TEXT NOT NULL,
    route_id TEXT NOT NULL,
    trip_id TEXT NOT NULL,
    direction_id BIGINT,
    shape_id TEXT,
    start_date TEXT,
    start_time TEXT,
    due_end BIGINT,
    requested_ms BIGINT NOT NULL,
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
CREATE TABLE steps (
    id BIGSERIAL PRIMARY KEY,
    run_id TEXT COLLATE "C" NOT NULL,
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
    run_id TEXT COLLATE "C" NOT NULL,
    ordinal BIGINT NOT NULL,
    stop_id TEXT NOT NULL,
    stop_sequence BIGINT NOT NULL,
    arrival BIGINT NOT NULL,
    departure BIGINT NOT NULL,
    skipped BIGINT NOT NULL,
    scheduled_arrival BIGINT NOT NULL,
    scheduled_departure BIGINT NOT NULL,
    PRIMARY KEY (run_id, ordinal)
);
CREATE TABLE new_visits AS SELECT * FROM filed_visits;
CREATE VIEW visits AS SELECT * FROM filed_visits UNION ALL SELECT * FROM new_visits;
CREATE TABLE journal (id BIGSERIAL PRIMARY KEY, received BIGINT NOT NULL, reports BYTEA NOT NULL);
CREATE TABLE traces (
    id BIGSERIAL PRIMARY KEY,
    vehicle_id TEXT NOT NULL,
    first_time BIGINT NOT NULL,
    last_time BIGINT NOT NULL,
    received BIGINT NOT NULL,
    reports BYTEA NOT NULL
);
CREATE INDEX traces_by_vehicle ON traces (vehicle_id, last_time);
CREATE INDEX traces_by_receipt ON traces (received);
