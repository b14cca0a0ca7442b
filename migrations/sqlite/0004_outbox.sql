-- What is yet to be told to a channel. A row names a record, copies none of its content, and is
-- deleted once it has arrived.
CREATE TABLE deliveries (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    channel  TEXT    NOT NULL,
    action   TEXT    NOT NULL, -- '' for an event about no action
    agent    TEXT    NOT NULL,
    event    TEXT    NOT NULL,
    record   INTEGER NOT NULL,
    card     INTEGER NOT NULL, -- the card that it brings up to date; 0: it is a message of its own
    created  INTEGER NOT NULL,
    attempts INTEGER NOT NULL,
    failed   INTEGER NOT NULL,
    due      INTEGER,          -- NULL if it has failed, or waits behind another of its action
    node     TEXT,             -- who is sending it, on a lease that ends when it is due
    error    TEXT
) STRICT;
CREATE INDEX deliveries_by_action ON deliveries (channel, action, failed, id);
CREATE INDEX deliveries_by_state ON deliveries (channel, failed, id);
CREATE INDEX deliveries_due ON deliveries (channel, due, id) WHERE due IS NOT NULL;

-- Chat messages that follow an open action. `record` is the event that called for one.
CREATE TABLE cards (
    channel TEXT    NOT NULL,
    action  TEXT    NOT NULL,
    record  INTEGER NOT NULL,
    message TEXT    NOT NULL, -- the chat tool's id for it; '' until it is posted
    PRIMARY KEY (channel, action, record)
) STRICT, WITHOUT ROWID;

CREATE TABLE channels (
    name    TEXT PRIMARY KEY,
    resume  INTEGER NOT NULL, -- the receiver asked for silence until then
    dropped INTEGER NOT NULL  -- deliveries that did not fit its backlog
) STRICT, WITHOUT ROWID;

-- Callbacks from chat tools, each kept for as long as it could be replayed.
CREATE TABLE callbacks (
    hash    BLOB PRIMARY KEY,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX callbacks_by_expiry ON callbacks (expires);
