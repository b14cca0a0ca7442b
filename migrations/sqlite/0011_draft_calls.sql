-- Every call that was made in a draft. It outlasts the draft, as submissions do.
CREATE TABLE draft_calls (
    action TEXT PRIMARY KEY,
    draft  TEXT    NOT NULL,
    kind   TEXT    NOT NULL, -- command, file or submission
    place  INTEGER NOT NULL, -- the record that started it, or that holds what it submits
    record INTEGER NOT NULL, -- its newest
    failed INTEGER NOT NULL, -- it has ended, and did not succeed
    hosts  INTEGER NOT NULL, -- the record that names hosts; or 0
    landed INTEGER NOT NULL  -- the record that says that the whole draft was applied; or 0
) STRICT, WITHOUT ROWID;
CREATE INDEX draft_calls_in_order ON draft_calls (draft, kind, place, failed);
CREATE INDEX draft_calls_with_hosts ON draft_calls (draft, hosts) WHERE hosts > 0;

-- The record of a person's Stop, until a call has told the agent of it; else 0.
ALTER TABLE drafts ADD COLUMN untold_stop INTEGER NOT NULL DEFAULT 0;
-- Its node has yet to end its processes.
ALTER TABLE drafts ADD COLUMN stopping INTEGER NOT NULL DEFAULT 0;
