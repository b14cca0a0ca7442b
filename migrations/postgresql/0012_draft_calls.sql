-- The twin of sqlite/0011_draft_calls.sql, which says what the columns mean.

CREATE TABLE draft_calls (
    action TEXT COLLATE "C" PRIMARY KEY,
    draft  TEXT COLLATE "C" NOT NULL,
    kind   TEXT COLLATE "C" NOT NULL,
    place  BIGINT NOT NULL,
    record BIGINT NOT NULL,
    failed BIGINT NOT NULL,
    hosts  BIGINT NOT NULL,
    landed BIGINT NOT NULL
);
CREATE INDEX draft_calls_in_order ON draft_calls (draft, kind, place, failed);
CREATE INDEX draft_calls_with_hosts ON draft_calls (draft, hosts) WHERE hosts > 0;
ALTER TABLE drafts ADD COLUMN untold_stop BIGINT NOT NULL DEFAULT 0;
ALTER TABLE drafts ADD COLUMN stopping BIGINT NOT NULL DEFAULT 0;
