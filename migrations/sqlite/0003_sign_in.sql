-- What people sign in with. None of this is in the log, and no row holds a name or a usable secret.
--
-- `handed` is the record in which an admin was handed the way in that a row descends from; 0: none.

-- Sessions, invites, passkey challenges and finished OIDC flows: each is found by a hash.
CREATE TABLE tickets (
    hash    BLOB PRIMARY KEY,
    kind    TEXT    NOT NULL,
    person  TEXT    NOT NULL,
    method  INTEGER NOT NULL, -- how a session was opened
    record  INTEGER NOT NULL, -- the log's size when it was issued
    handed  INTEGER NOT NULL,
    issued  INTEGER NOT NULL,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX tickets_by_person ON tickets (person, kind, issued);
CREATE INDEX tickets_by_expiry ON tickets (expires);

CREATE TABLE passwords (
    person TEXT PRIMARY KEY,
    hash   TEXT    NOT NULL,
    handed INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- The last signature counter of the passkey that `record` enrolled.
CREATE TABLE passkey_counters (
    record  INTEGER PRIMARY KEY,
    counter INTEGER NOT NULL
) STRICT;
