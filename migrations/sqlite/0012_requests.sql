-- The requests and connections that code has made, with a row for each run that made or joined one.
CREATE TABLE requests (
    run         TEXT    NOT NULL,
    action      TEXT    NOT NULL,
    draft       TEXT    NOT NULL, -- the run's; or ''
    state       INTEGER NOT NULL, -- 0: over, 1: pending, 2: approved or running, 3: rejected,
                                  -- 4: a connection that is open for the run, 5: for its draft
    node        TEXT    NOT NULL, -- where the run's client waits for it,
    waits_until INTEGER NOT NULL, -- and at most until when; 0: it has left
    PRIMARY KEY (run, action)
) STRICT, WITHOUT ROWID;
CREATE INDEX requests_by_action ON requests (action);
CREATE INDEX requests_by_state ON requests (state, draft) WHERE state > 0;
