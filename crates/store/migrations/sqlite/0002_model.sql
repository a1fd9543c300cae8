-- What has been learned for predictions, in one row. It is no fact, and may be thrown away.
CREATE TABLE model (id BIGINT PRIMARY KEY, version BIGINT NOT NULL, checkpoint BLOB NOT NULL);
