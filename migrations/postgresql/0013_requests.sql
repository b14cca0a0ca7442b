-- The twin of sqlite/0012_requests.sql, which says what the columns mean.

CREATE TABLE requests (
    run         TEXT COLLATE "C" NOT NULL,
    action      TEXT COLLATE "C" NOT NULL,
    draft       TEXT COLLATE "C" NOT NULL,
    state       BIGINT NOT NULL,
    node        TEXT COLLATE "C" NOT NULL,
    waits_until BIGINT NOT NULL,
    PRIMARY KEY (run, action)
);
CREATE INDEX requests_by_action ON requests (action);
CREATE INDEX requests_by_state ON requests (state, draft) WHERE state > 0;
