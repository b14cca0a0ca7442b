-- The driver's own tables, made before the first migration. SQLite needs neither.

-- One row: the number of the last migration.
CREATE TABLE IF NOT EXISTS assent_schema (version BIGINT NOT NULL);
INSERT INTO assent_schema SELECT 0 WHERE NOT EXISTS (SELECT FROM assent_schema);

-- How many commits each connection has made. One whose answer was lost is looked up here.
CREATE TABLE IF NOT EXISTS assent_commits (
    connection BIGINT PRIMARY KEY,
    count      BIGINT      NOT NULL,
    time       TIMESTAMPTZ NOT NULL
);
