-- The twin of sqlite/0006_long_tasks.sql, which says what the columns mean.

CREATE TABLE interpreters (
    life    BIGINT PRIMARY KEY,
    agent   TEXT COLLATE "C" NOT NULL,
    name    TEXT COLLATE "C" NOT NULL,
    used    BIGINT NOT NULL,
    node    TEXT COLLATE "C",
    lease   BIGINT,
    policy  BIGINT,
    profile TEXT COLLATE "C",
    gone    TEXT COLLATE "C"
);
CREATE UNIQUE INDEX interpreters_by_name ON interpreters (agent, name);
CREATE INDEX interpreters_alive ON interpreters (agent) WHERE gone IS NULL;
CREATE TABLE calls (
    life      BIGINT NOT NULL,
    record    BIGINT NOT NULL,
    action    TEXT COLLATE "C" NOT NULL,
    is_upload BIGINT NOT NULL,
    is_open   BIGINT NOT NULL,
    PRIMARY KEY (life, record)
);
CREATE INDEX calls_open ON calls (life, record) WHERE is_open = 1;
CREATE TABLE steps (
    plan   TEXT COLLATE "C" NOT NULL,
    place  BIGINT NOT NULL,
    action TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (plan, place)
);
