-- The twin of sqlite/0009_drafts.sql, which says what the columns mean.

CREATE TABLE drafts (
    id        TEXT COLLATE "C" PRIMARY KEY,
    agent     TEXT COLLATE "C" NOT NULL,
    name      TEXT COLLATE "C" NOT NULL,
    workspace TEXT COLLATE "C" NOT NULL,
    opened    BIGINT NOT NULL,
    used      BIGINT NOT NULL,
    written   BIGINT NOT NULL,
    settings  TEXT COLLATE "C",
    node      TEXT COLLATE "C",
    lease     BIGINT NOT NULL
);
CREATE UNIQUE INDEX drafts_by_name ON drafts (agent, name);
CREATE TABLE ended_drafts (
    id     TEXT COLLATE "C" PRIMARY KEY,
    agent  TEXT COLLATE "C" NOT NULL,
    name   TEXT COLLATE "C" NOT NULL,
    untold TEXT COLLATE "C"
);
CREATE INDEX ended_drafts_untold ON ended_drafts (agent, name) WHERE untold IS NOT NULL;
CREATE TABLE draft_barred (
    draft  TEXT COLLATE "C" NOT NULL,
    person TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (draft, person)
);
CREATE TABLE draft_actions (
    action        TEXT COLLATE "C" PRIMARY KEY,
    draft         TEXT COLLATE "C" NOT NULL,
    is_submission BIGINT NOT NULL,
    needs_files   BIGINT NOT NULL,
    applied       BIGINT NOT NULL
);
CREATE INDEX draft_actions_by_draft ON draft_actions (draft, applied);
CREATE INDEX draft_actions_needing_files ON draft_actions (draft) WHERE needs_files = 1;
ALTER TABLE interpreters ADD COLUMN draft TEXT COLLATE "C" NOT NULL DEFAULT '';
DROP INDEX interpreters_by_name;
CREATE UNIQUE INDEX interpreters_by_name ON interpreters (agent, draft, name);

-- One node asks for the fingerprints of files in another node's draft. A row lasts for seconds.
-- SQLite has no twin of this.
CREATE TABLE pin_requests (
    id       TEXT COLLATE "C" PRIMARY KEY,
    draft    TEXT COLLATE "C" NOT NULL,
    question TEXT, -- NULL once the draft's node has taken it
    answer   TEXT
);
