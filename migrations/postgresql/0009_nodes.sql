-- What nodes that share no state folder must agree on. SQLite has no twin of this.

-- Uploads, staged contents and artifacts, in parts that are numbered from 0.
CREATE TABLE files (
    action      TEXT COLLATE "C" NOT NULL,
    is_artifact BIGINT NOT NULL,
    name        TEXT COLLATE "C" NOT NULL,
    part        BIGINT NOT NULL,
    data        BYTEA  NOT NULL,
    PRIMARY KEY (is_artifact, action, name, part)
);
ALTER TABLE files ALTER COLUMN data SET STORAGE EXTERNAL; -- not compressed under the head's lock

-- At most one row: the folder that holds the default workspaces.
CREATE TABLE workspaces (
    id     BIGINT PRIMARY KEY CHECK (id = 1),
    folder TEXT   NOT NULL
);
