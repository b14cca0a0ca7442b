-- Indexes over the actions that people had to do with. An action that was allowed has no row here.

-- One row for each gate at which an action waited for people.
CREATE TABLE holds (
    action   TEXT    NOT NULL,
    gate     INTEGER NOT NULL,
    agent    TEXT    NOT NULL,
    tool     TEXT    NOT NULL,
    rules    TEXT    NOT NULL, -- a JSON array of the ids of the rules that asked
    expires  INTEGER NOT NULL,
    audience TEXT,             -- while it waits: the same wherever the same people can decide
    outcome  INTEGER NOT NULL, -- 0: waiting, 1: approved, 2: rejected, 3: ended without a decision
    waited   INTEGER NOT NULL,
    PRIMARY KEY (action, gate)
) STRICT, WITHOUT ROWID;
CREATE INDEX holds_by_agent ON holds (agent, action);
CREATE INDEX holds_waiting ON holds (action) WHERE outcome = 0;

-- Who voted on an action, edited it or cancelled it.
CREATE TABLE participants (
    person TEXT NOT NULL,
    action TEXT NOT NULL,
    PRIMARY KEY (person, action)
) STRICT, WITHOUT ROWID;
