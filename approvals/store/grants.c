#include "approvals/store/grants.h"

#include "approvals/store/driver.h"

/* In the column `revoked`, where 1 says that somebody revoked it. */
#define ENDED 2

#define SELECT_GRANTS "SELECT id, agent, action, expires, uses, used, revoked FROM grants"

void store_grants_release(struct store_grants *grants)
{
    free(grants->items);
    *grants = (struct store_grants){0};
}

enum status store_grant_add(struct store *store, const struct store_grant *grant, const char *tool,
                            struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO grants VALUES (?1, ?2, ?3, ?4, ?5, ?6, 0, 0)",
                                  store_text(grant->id.text), store_text(grant->agent.text),
                                  store_text(tool), store_text(grant->action.text),
                                  store_integer(grant->expires_ms), store_integer(grant->uses)),
                        error);
}

static enum status read_grant(void *context, const struct store_value *row, struct error *error)
{
    struct store_grants *grants = context;
    struct store_grant *grant = LIST_PUSH(grants->items, grants->count);
    if (grant == NULL) {
        return fail_memory(error);
    }
    *grant = (struct store_grant){
        .id = id_from(row[0].bytes.data),
        .agent = id_from(row[1].bytes.data),
        .action = id_from(row[2].bytes.data),
        .expires_ms = row[3].integer,
        .uses = row[4].integer,
        .used = row[5].integer,
        .revoked = row[6].integer != 0 && row[6].integer != ENDED,
        .has_ended = row[6].integer == ENDED,
    };
    return STATUS_OK;
}

enum status store_grant_read(struct store *store, const char *id, struct store_grant *grant,
                             struct error *error)
{
    AUTO_GRANTS struct store_grants found = {0};
    TRY(store_select(store, STATEMENT(SELECT_GRANTS " WHERE id = ?1", store_text(id)), read_grant,
                     &found, error));
    if (found.count == 0) {
        return fail(error, STATUS_NOT_FOUND, "there is no grant %s", id);
    }
    *grant = found.items[0];
    return STATUS_OK;
}

enum status store_grants_usable(struct store *store, const char *agent, const char *tool,
                                int64_t now_ms, struct store_grants *grants, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_GRANTS
                                  " WHERE" STORE_GRANT_IS_USABLE
                                  " AND agent = ?2 AND tool = COALESCE(?3, tool) ORDER BY id",
                                  store_integer(now_ms), store_text(agent), store_text(tool)),
                        read_grant, grants, error);
}

enum status store_grant_spend(struct store *store, const struct store_grant *grant,
                              struct error *error)
{
    return store_change_one(store,
                            STATEMENT("UPDATE grants SET used = used + 1"
                                      " WHERE id = ?1 AND used = ?2",
                                      store_text(grant->id.text), store_integer(grant->used)),
                            error);
}

enum status store_grant_revoke(struct store *store, const char *id, struct error *error)
{
    return store_change_one(
        store, STATEMENT("UPDATE grants SET revoked = 1 WHERE id = ?1", store_text(id)), error);
}

enum status store_grant_end(struct store *store, const char *id, struct error *error)
{
    return store_change_one(store,
                            STATEMENT("UPDATE grants SET revoked = ?2 WHERE id = ?1",
                                      store_text(id), store_integer(ENDED)),
                            error);
}

enum status store_grants_usable_ids(struct store *store, int64_t now_ms, struct string_list *ids,
                                    struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT("SELECT id FROM grants WHERE" STORE_GRANT_IS_USABLE, store_integer(now_ms)), ids,
        error);
}
