/* Standing grants: whose they are, and how much of each is left. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"

/* A condition on the grants table, for store/ alone. The first parameter is the time. */
#define STORE_GRANT_IS_USABLE " revoked = 0 AND expires > ?1 AND (uses = 0 OR used < uses)"

struct store_grant {
    struct id id;
    struct id agent;
    struct id action;
    int64_t expires_ms;
    int64_t uses; /* 0: any number */
    int64_t used;
    bool revoked;
    bool has_ended; /* by itself, as a script changed */
};

struct store_grants {
    struct store_grant *items;
    size_t count;
};

void store_grants_release(struct store_grants *grants);
#define AUTO_GRANTS CLEANUP(store_grants_release)

MUST_CHECK enum status store_grant_add(struct store *store, const struct store_grant *grant,
                                       const char *tool, struct error *error);

/* STATUS_NOT_FOUND if there is no such grant. */
MUST_CHECK enum status store_grant_read(struct store *store, const char *id,
                                        struct store_grant *grant, struct error *error);

/* The agent's grants that can still be used, oldest first; for one tool unless `tool` is NULL. */
MUST_CHECK enum status store_grants_usable(struct store *store, const char *agent, const char *tool,
                                           int64_t now_ms, struct store_grants *grants,
                                           struct error *error);

MUST_CHECK enum status store_grant_spend(struct store *store, const struct store_grant *grant,
                                         struct error *error);
MUST_CHECK enum status store_grant_revoke(struct store *store, const char *id, struct error *error);

MUST_CHECK enum status store_grant_end(struct store *store, const char *id, struct error *error);

/* The ids of all grants that can still be used. */
MUST_CHECK enum status store_grants_usable_ids(struct store *store, int64_t now_ms,
                                               struct string_list *ids, struct error *error);
