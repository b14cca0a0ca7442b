-- Times are milliseconds since the Unix epoch. Columns named `record` hold an index into the log.
-- Content lives in `payloads` alone; every other table is the log, or an index over it.

-- One row. Every write transaction locks it first.
CREATE TABLE head (
    id            INTEGER PRIMARY KEY CHECK (id = 1),
    size          INTEGER NOT NULL,
    checkpoint    TEXT    NOT NULL,
    generation    INTEGER NOT NULL, -- raised by each change of policy, people or freeze
    policy_record INTEGER NOT NULL, -- the policy in force; 0: none yet
    reload_record INTEGER NOT NULL  -- a refused reload since then; 0: none
) STRICT;
INSERT INTO head VALUES (1, 0, '', 0, 0, 0);

-- `hashes` holds the leaf's hash, then that of each subtree which this leaf completes.
CREATE TABLE records (
    record INTEGER PRIMARY KEY,
    leaf   TEXT NOT NULL,
    hashes BLOB NOT NULL
) STRICT;

-- Append-only, with `slot` = record * 8 + position. Deleted rows leave bytes behind in SQLite's
-- pages, so erasure sets `salt` and `data` to NULL instead.
CREATE TABLE payloads (
    slot INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    salt BLOB,
    data TEXT
) STRICT;

-- Agents and people. `record` is the newest that describes one.
CREATE TABLE principals (
    id         TEXT PRIMARY KEY,
    record     INTEGER NOT NULL,
    token_hash BLOB    NOT NULL
) STRICT, WITHOUT ROWID;

-- `subject` is an agent's id, or 'all'.
CREATE TABLE freezes (
    subject TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- Ids sort by time, so new rows land at the end. `record` is the action's newest.
CREATE TABLE actions (
    id          TEXT PRIMARY KEY,
    agent       TEXT    NOT NULL,
    tool        TEXT    NOT NULL,
    status      TEXT    NOT NULL,
    record      INTEGER NOT NULL,
    idempotency BLOB,
    -- Only while the action is open:
    deadline    INTEGER, -- its next expiry or escalation, or the end of its lease
    node        TEXT,    -- who holds that lease
    folder      TEXT,    -- the workspace that it uses
    access      INTEGER  -- and how
) STRICT, WITHOUT ROWID;
CREATE INDEX actions_by_agent ON actions (agent, id);
CREATE UNIQUE INDEX actions_by_idempotency ON actions (idempotency) WHERE idempotency IS NOT NULL;
CREATE INDEX actions_by_deadline ON actions (deadline) WHERE deadline IS NOT NULL;
CREATE INDEX actions_pending ON actions (id) WHERE status = 'pending';
CREATE INDEX actions_pending_by_agent ON actions (agent, id) WHERE status = 'pending';
CREATE INDEX actions_approved ON actions (agent, folder, access, id) WHERE status = 'approved';
CREATE INDEX actions_running ON actions (id) WHERE status = 'running';

-- What each allowed action drew from a rule's budget.
CREATE TABLE spending (
    agent  TEXT    NOT NULL,
    rule   TEXT    NOT NULL,
    time   INTEGER NOT NULL,
    record INTEGER NOT NULL,
    amount REAL    NOT NULL,
    PRIMARY KEY (agent, rule, time, record)
) STRICT, WITHOUT ROWID;

-- A grant's pattern and voters are those of the `action` whose approval made it.
CREATE TABLE grants (
    id      TEXT PRIMARY KEY,
    agent   TEXT    NOT NULL,
    tool    TEXT    NOT NULL,
    action  TEXT    NOT NULL,
    expires INTEGER NOT NULL,
    uses    INTEGER NOT NULL, -- 0: any number
    used    INTEGER NOT NULL,
    revoked INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX grants_by_agent ON grants (agent, expires) WHERE revoked = 0;
