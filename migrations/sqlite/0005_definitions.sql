-- The tools that each MCP server last listed. `record` is the tool.defined record of each.
CREATE TABLE definitions (
    server TEXT    NOT NULL,
    tool   TEXT    NOT NULL,
    record INTEGER NOT NULL,
    PRIMARY KEY (server, tool)
) STRICT, WITHOUT ROWID;
