/* A connection to the database. One thread at a time may use it. Only store/ holds SQL. */
#pragma once

#include "base/list.h"

enum store_access {
    STORE_READ,
    STORE_WRITE,
    STORE_CREATE, /* write, and make the database if it is missing */
};

struct store;

/*
 * `location` is a file's path or a URL. Opening to write applies missing migrations, each in a
 * transaction of its own. A database from a newer version is refused untouched.
 */
MUST_CHECK enum status store_open(const char *location, enum store_access access,
                                  struct store **store, struct error *error);
void store_close(struct store *store);
DEFINE_CLEANUP(cleanup_store, struct store, store_close)

/* A reader sees one moment. Writers, in whichever process, take turns. */
MUST_CHECK enum status store_begin(struct store *store, enum store_access access,
                                   struct error *error);

/*
 * On success, what was written is on disk. If a server's answer is lost, the outcome is looked up
 * for half a minute; a failure after that says that it is not known.
 */
MUST_CHECK enum status store_commit(struct store *store, struct error *error);

/* Whether Assent has made a database there. Changes nothing. */
MUST_CHECK enum status store_exists(const char *location, bool *exists, struct error *error);

/* Whether several nodes may serve it. */
bool store_is_shared(const struct store *store);

/* Outside a transaction: after it, erased payloads are in none of our files. May wait for readers.
 */
MUST_CHECK enum status store_scrub(struct store *store, struct error *error);

/* Ends the transaction, if one is open, and keeps nothing of it. */
void store_rollback(struct store *store);

MUST_CHECK enum status store_now(struct store *store, int64_t *wall_ms, struct error *error);

/* How many writes were tried on this connection: tells whether a failed step left any behind. */
uint64_t store_write_count(const struct store *store);
