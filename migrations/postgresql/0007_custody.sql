-- The twin of sqlite/0007_custody.sql, which says what the columns mean.

CREATE TABLE rotations (
    record BIGINT PRIMARY KEY
);
CREATE TABLE legal_holds (
    id      TEXT COLLATE "C" PRIMARY KEY,
    subject TEXT COLLATE "C" NOT NULL,
    record  BIGINT NOT NULL
);
CREATE TABLE leftovers (
    action TEXT COLLATE "C" PRIMARY KEY
);
CREATE TABLE marks (
    name  TEXT COLLATE "C" PRIMARY KEY,
    value BIGINT NOT NULL
);
