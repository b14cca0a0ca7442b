-- The twin of sqlite/0001_initial.sql, which says what the columns mean.

CREATE TABLE head (
    id            BIGINT PRIMARY KEY CHECK (id = 1),
    size          BIGINT NOT NULL,
    checkpoint    TEXT COLLATE "C" NOT NULL,
    generation    BIGINT NOT NULL,
    policy_record BIGINT NOT NULL,
    reload_record BIGINT NOT NULL
);
INSERT INTO head VALUES (1, 0, '', 0, 0, 0);

CREATE TABLE records (
    record BIGINT PRIMARY KEY,
    leaf   TEXT COLLATE "C" NOT NULL,
    hashes BYTEA NOT NULL
);

CREATE TABLE payloads (
    slot BIGINT PRIMARY KEY,
    name TEXT COLLATE "C" NOT NULL,
    salt BYTEA,
    data TEXT COLLATE "C"
);

CREATE TABLE principals (
    id         TEXT COLLATE "C" PRIMARY KEY,
    record     BIGINT NOT NULL,
    token_hash BYTEA NOT NULL
);

CREATE TABLE freezes (
    subject TEXT COLLATE "C" PRIMARY KEY
);

CREATE TABLE actions (
    id          TEXT COLLATE "C" PRIMARY KEY,
    agent       TEXT COLLATE "C" NOT NULL,
    tool        TEXT COLLATE "C" NOT NULL,
    status      TEXT COLLATE "C" NOT NULL,
    record      BIGINT NOT NULL,
    idempotency BYTEA,
    deadline    BIGINT,
    node        TEXT COLLATE "C",
    folder      TEXT COLLATE "C",
    access      BIGINT
);
CREATE INDEX actions_by_agent ON actions (agent, id);
CREATE UNIQUE INDEX actions_by_idempotency ON actions (idempotency) WHERE idempotency IS NOT NULL;
CREATE INDEX actions_by_deadline ON actions (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX actions_pending ON actions (id) WHERE status = 'pending';
CREATE INDEX actions_pending_by_agent ON actions (agent, id) WHERE status = 'pending';
CREATE INDEX actions_approved ON actions (agent, folder, access, id) WHERE status = 'approved';
CREATE INDEX actions_running ON actions (id) WHERE status = 'running';

CREATE TABLE spending (
    agent  TEXT COLLATE "C" NOT NULL,
    rule   TEXT COLLATE "C" NOT NULL,
    time   BIGINT NOT NULL,
    record BIGINT NOT NULL,
    amount DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (agent, rule, time, record)
);

CREATE TABLE grants (
    id      TEXT COLLATE "C" PRIMARY KEY,
    agent   TEXT COLLATE "C" NOT NULL,
    tool    TEXT COLLATE "C" NOT NULL,
    action  TEXT COLLATE "C" NOT NULL,
    expires BIGINT NOT NULL,
    uses    BIGINT NOT NULL,
    used    BIGINT NOT NULL,
    revoked BIGINT NOT NULL
);
CREATE INDEX grants_by_agent ON grants (agent, expires) WHERE revoked = 0;
