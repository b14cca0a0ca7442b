/* `timeouts` in assent.yaml: how long the gateway waits for what may never come. */
#pragma once

#include "base/yaml.h"

struct timeouts {
    int64_t lease_ms;        /* 0: the default for the database; see timeouts_lease_ms() */
    int64_t request_ms;      /* for a client to send a request's head, and again for its body */
    int64_t heartbeat_ms;    /* between the signs of life in a stream of events */
    int64_t mcp_list_ms;     /* for an MCP server to list its tools, all pages together */
    int64_t held_request_ms; /* for people, while a program in a sandbox waits for its reply */
};

struct timeouts timeouts_default(void);

/* A yaml_field's reader, for a `struct timeouts`. */
MUST_CHECK enum status timeouts_read(const struct yaml_node *node, void *timeouts,
                                     struct error *error);

/* How long a run or an interpreter outlasts the last sign of life from its node. */
int64_t timeouts_lease_ms(const struct timeouts *timeouts, bool is_database_shared);
