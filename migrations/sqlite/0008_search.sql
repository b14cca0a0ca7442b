-- Lets a search for something rare pass over the rest of the log, at little cost to a submission.

-- Not with IN, for which SQLite would build a table at every insert.
CREATE INDEX actions_unsuccessful ON actions (status, id)
    WHERE status <> 'succeeded' AND status <> 'authorized' AND status <> 'pending'
      AND status <> 'approved' AND status <> 'running';

-- When each tool was used, and the statuses that came of it.
-- A span is the first 11 characters of ids: about 17 minutes.
CREATE TABLE tool_spans (
    tool   TEXT NOT NULL,
    span   TEXT NOT NULL,
    status TEXT NOT NULL,
    PRIMARY KEY (tool, span, status)
) STRICT, WITHOUT ROWID;
INSERT INTO tool_spans SELECT DISTINCT tool, substr(id, 1, 11), status FROM actions;

-- With the status in them, a count needs no look at the table.
DROP INDEX actions_pending;
DROP INDEX actions_pending_by_agent;
DROP INDEX actions_approved;
CREATE INDEX actions_pending ON actions (id, status) WHERE status = 'pending';
CREATE INDEX actions_pending_by_agent ON actions (agent, id, status) WHERE status = 'pending';
CREATE INDEX actions_approved ON actions (agent, folder, access, id, status) WHERE status = 'approved';
