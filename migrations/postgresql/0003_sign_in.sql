-- The twin of sqlite/0003_sign_in.sql, which says what the columns mean.

CREATE TABLE tickets (
    hash    BYTEA PRIMARY KEY,
    kind    TEXT COLLATE "C" NOT NULL,
    person  TEXT COLLATE "C" NOT NULL,
    method  BIGINT NOT NULL,
    record  BIGINT NOT NULL,
    handed  BIGINT NOT NULL,
    issued  BIGINT NOT NULL,
    expires BIGINT NOT NULL
);
CREATE INDEX tickets_by_person ON tickets (person, kind, issued);
CREATE INDEX tickets_by_expiry ON tickets (expires);

CREATE TABLE passwords (
    person TEXT COLLATE "C" PRIMARY KEY,
    hash   TEXT COLLATE "C" NOT NULL,
    handed BIGINT NOT NULL
);

CREATE TABLE passkey_counters (
    record  BIGINT PRIMARY KEY,
    counter BIGINT NOT NULL
);
