-- A draft, from the submission of its first call until it is discarded.
CREATE TABLE drafts (
    id        TEXT PRIMARY KEY,
    agent     TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    workspace TEXT    NOT NULL,
    opened    INTEGER NOT NULL,
    used      INTEGER NOT NULL, -- when an action in it was last submitted, or ended
    written   INTEGER NOT NULL, -- the newest such record of a call that may write to it
    -- Once a call has started, and so a node has its files:
    settings  TEXT,             -- the hash of those that its sandbox is built from
    node      TEXT,             -- NULL again while no node that has its files is up
    lease     INTEGER NOT NULL  -- until when other nodes leave it to that one
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX drafts_by_name ON drafts (agent, name);

-- Only the folder of one of these is ever removed, by whichever node sees it.
CREATE TABLE ended_drafts (
    id     TEXT PRIMARY KEY,
    agent  TEXT NOT NULL,
    name   TEXT NOT NULL,
    untold TEXT -- why it ended, if its agent did not do that and has yet to hear of it
) STRICT, WITHOUT ROWID;
CREATE INDEX ended_drafts_untold ON ended_drafts (agent, name) WHERE untold IS NOT NULL;

-- Who was barred from a call that may have written to a draft, and so from its submissions.
CREATE TABLE draft_barred (
    draft  TEXT NOT NULL,
    person TEXT NOT NULL,
    PRIMARY KEY (draft, person)
) STRICT, WITHOUT ROWID;

-- A draft's open actions, and its submissions that were applied.
CREATE TABLE draft_actions (
    action        TEXT PRIMARY KEY,
    draft         TEXT    NOT NULL,
    is_submission INTEGER NOT NULL,
    needs_files   INTEGER NOT NULL, -- so it can start only on the draft's node
    applied       INTEGER NOT NULL  -- the record that says so; 0 while it is open
) STRICT, WITHOUT ROWID;
CREATE INDEX draft_actions_by_draft ON draft_actions (draft, applied);
CREATE INDEX draft_actions_needing_files ON draft_actions (draft) WHERE needs_files = 1;

-- Each draft has its own names for interpreters.
ALTER TABLE interpreters ADD COLUMN draft TEXT NOT NULL DEFAULT '';
DROP INDEX interpreters_by_name;
CREATE UNIQUE INDEX interpreters_by_name ON interpreters (agent, draft, name);
