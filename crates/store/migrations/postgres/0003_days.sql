CREATE TABLE days (date TEXT PRIMARY KEY, planned_until BIGINT NOT NULL, runs BIGINT NOT NULL);
CREATE TABLE sheets (
    date TEXT NOT NULL,
    route_id TEXT NOT NULL,
    sheet BYTEA NOT NULL,
    PRIMARY KEY (date, route_id)
);
