-- The key.rotated records.
CREATE TABLE rotations (
    record INTEGER PRIMARY KEY
) STRICT;

-- Those that have not been released. `subject` is an action's, an agent's or a person's id, or 'all'.
CREATE TABLE legal_holds (
    id      TEXT PRIMARY KEY,
    subject TEXT    NOT NULL,
    record  INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Erased actions whose files have yet to be removed.
CREATE TABLE leftovers (
    action TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

-- Single numbers: when a checkpoint was last sent, the record of the last restore, and so on.
CREATE TABLE marks (
    name  TEXT PRIMARY KEY,
    value INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
