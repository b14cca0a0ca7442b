/*
 * A server's tools, and their history in the log.
 *
 * A set is an object that maps each tool's name, as tool_name.h gives it, to {"hash",
 * "definition"}. The definition has the tool's own name. A set never changes once it is made.
 */
#pragma once

#include "approvals/ledger/writer.h"
#include "base/scrub.h"

/*
 * Makes a set of a server's list, without secrets. What cannot be offered is left out, and named in
 * `skipped`.
 */
MUST_CHECK enum status definitions_from_list(const char *server, const struct scrubber *scrubber,
                                             const json_t *listed, json_t **set,
                                             struct string_list *skipped, struct error *error);

/* The set that was last logged. */
MUST_CHECK enum status definitions_load(struct ledger *ledger, const char *server, json_t **set,
                                        struct error *error);

bool definitions_equal(const json_t *left, const json_t *right);

/* Logs each difference, and waits for the commit. */
MUST_CHECK enum status definitions_record(struct writer *writer, const char *server,
                                          const json_t *before, const json_t *after,
                                          struct error *error);

/* Of the canonical form. */
MUST_CHECK enum status definitions_hash(const json_t *value, struct hash_text *hash,
                                        struct error *error);
