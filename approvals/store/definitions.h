/* The index over the definitions of MCP servers' tools. */
#pragma once

#include "approvals/store/store.h"

struct store_definitions {
    int64_t *records;
    size_t count;
};

void store_definitions_release(struct store_definitions *definitions);

/* The record that defines each of the server's tools, oldest first. */
MUST_CHECK enum status store_definitions_of(struct store *store, const char *server,
                                            struct store_definitions *definitions,
                                            struct error *error);

MUST_CHECK enum status store_definition_put(struct store *store, const char *server,
                                            const char *tool, int64_t record, struct error *error);
MUST_CHECK enum status store_definition_remove(struct store *store, const char *server,
                                               const char *tool, struct error *error);

MUST_CHECK enum status store_definition_is_current(struct store *store, int64_t record, bool *is,
                                                   struct error *error);
