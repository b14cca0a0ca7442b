-- The twin of sqlite/0008_search.sql, which says what the columns mean, less its work on old indexes.

CREATE INDEX actions_unsuccessful ON actions (status, id)
    WHERE status <> 'succeeded' AND status <> 'authorized' AND status <> 'pending'
      AND status <> 'approved' AND status <> 'running';
CREATE TABLE tool_spans (
    tool   TEXT COLLATE "C" NOT NULL,
    span   TEXT COLLATE "C" NOT NULL,
    status TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (tool, span, status)
);
INSERT INTO tool_spans SELECT DISTINCT tool, substr(id, 1, 11), status FROM actions;
