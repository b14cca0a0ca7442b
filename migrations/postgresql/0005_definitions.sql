-- The twin of sqlite/0005_definitions.sql, which says what the columns mean.

CREATE TABLE definitions (
    server TEXT COLLATE "C" NOT NULL,
    tool   TEXT COLLATE "C" NOT NULL,
    record BIGINT NOT NULL,
    PRIMARY KEY (server, tool)
);
