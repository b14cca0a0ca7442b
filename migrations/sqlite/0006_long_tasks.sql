-- An interpreter, from the submission of its first call until a call has been told of its end.
CREATE TABLE interpreters (
    life    INTEGER PRIMARY KEY, -- the record that submitted its first call
    agent   TEXT    NOT NULL,
    name    TEXT    NOT NULL,
    used    INTEGER NOT NULL,    -- when a call last began or ended
    -- Once a call has started:
    node    TEXT,
    lease   INTEGER,             -- until when other nodes leave it to that one
    policy  INTEGER,             -- the record of the policy that it was built under
    profile TEXT,
    gone    TEXT                 -- why it has ended
) STRICT;
CREATE UNIQUE INDEX interpreters_by_name ON interpreters (agent, name);
CREATE INDEX interpreters_alive ON interpreters (agent) WHERE gone IS NULL;

-- An interpreter's calls. They run in the order of `record`, which submitted each.
CREATE TABLE calls (
    life      INTEGER NOT NULL,
    record    INTEGER NOT NULL,
    action    TEXT    NOT NULL,
    is_upload INTEGER NOT NULL,
    is_open   INTEGER NOT NULL,
    PRIMARY KEY (life, record)
) STRICT, WITHOUT ROWID;
CREATE INDEX calls_open ON calls (life, record) WHERE is_open = 1;

-- The action that each step of a plan has become; after an edit, the newest.
CREATE TABLE steps (
    plan   TEXT    NOT NULL,
    place  INTEGER NOT NULL,
    action TEXT    NOT NULL,
    PRIMARY KEY (plan, place)
) STRICT, WITHOUT ROWID;
