-- The twin of sqlite/0002_holds.sql, which says what the columns mean.

CREATE TABLE holds (
    action   TEXT COLLATE "C" NOT NULL,
    gate     BIGINT NOT NULL,
    agent    TEXT COLLATE "C" NOT NULL,
    tool     TEXT COLLATE "C" NOT NULL,
    rules    TEXT COLLATE "C" NOT NULL,
    expires  BIGINT NOT NULL,
    audience TEXT COLLATE "C",
    outcome  BIGINT NOT NULL,
    waited   BIGINT NOT NULL,
    PRIMARY KEY (action, gate)
);
CREATE INDEX holds_by_agent ON holds (agent, action);
CREATE INDEX holds_waiting ON holds (action) WHERE outcome = 0;

CREATE TABLE participants (
    person TEXT COLLATE "C" NOT NULL,
    action TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (person, action)
);
