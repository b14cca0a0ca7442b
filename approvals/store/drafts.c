#include "approvals/store/drafts.h"

#include "approvals/store/driver.h"

#define SELECT_DRAFTS                                                                  \
    "SELECT id, agent, name, workspace, opened, used, written, settings, node, lease," \
    " (SELECT COUNT(*) FROM draft_actions WHERE draft = drafts.id AND applied = 0),"   \
    " untold_stop, stopping FROM drafts "
#define UNTOLD " WHERE agent = ?1 AND name = ?2 AND untold IS NOT NULL"

void store_drafts_release(struct store_drafts *drafts)
{
    free(drafts->items);
    *drafts = (struct store_drafts){0};
}

static enum status read_one(void *context, const struct store_value *row, struct error *error)
{
    struct store_draft *found = context;
    *found = (struct store_draft){
        .id = id_from(row[0].bytes.data),
        .agent = id_from(row[1].bytes.data),
        .opened_ms = row[4].integer,
        .used_ms = row[5].integer,
        .written_record = row[6].integer,
        .is_started = row[7].kind != STORE_NULL,
        .node = id_from(row[8].bytes.data),
        .lease_ms = row[9].integer,
        .open_actions = row[10].integer,
        .untold_stop = row[11].integer,
        .is_stopping = row[12].integer != 0,
    };
    slice_copy_into(slice_of(row[2].bytes.data), found->name, sizeof found->name);
    slice_copy_into(slice_of(row[7].bytes.data), found->settings.text, sizeof found->settings.text);
    return file_path_format(&found->workspace, error, "%s", row[3].bytes.data);
}

static enum status read_another(void *context, const struct store_value *row, struct error *error)
{
    struct store_drafts *found = context;
    struct store_draft *added = LIST_PUSH(found->items, found->count);
    return added == NULL ? fail_memory(error) : read_one(added, row, error);
}

enum status store_draft_find(struct store *store, const char *agent, const char *name,
                             struct store_draft *found, struct error *error)
{
    *found = (struct store_draft){0};
    return store_select(store,
                        STATEMENT(SELECT_DRAFTS "WHERE agent = ?1 AND name = ?2", store_text(agent),
                                  store_text(name)),
                        read_one, found, error);
}

enum status store_draft_read(struct store *store, const char *id, struct store_draft *found,
                             struct error *error)
{
    *found = (struct store_draft){0};
    return store_select(store, STATEMENT(SELECT_DRAFTS "WHERE id = ?1", store_text(id)), read_one,
                        found, error);
}

enum status store_drafts_list(struct store *store, const char *agent, struct store_drafts *found,
                              struct error *error)
{
    return store_select(
        store,
        agent == NULL ? PLAIN_STATEMENT(SELECT_DRAFTS "ORDER BY id")
                      : STATEMENT(SELECT_DRAFTS "WHERE agent = ?1 ORDER BY id", store_text(agent)),
        read_another, found, error);
}

enum status store_draft_add(struct store *store, const struct store_draft *draft,
                            struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO drafts VALUES (?1, ?2, ?3, ?4, ?5, ?5, 0, NULL, NULL, 0, 0, 0)",
                  store_text(draft->id.text), store_text(draft->agent.text),
                  store_text(draft->name), store_text(draft->workspace.text),
                  store_integer(draft->opened_ms)),
        error);
}

enum status store_draft_place(struct store *store, const struct store_draft *draft,
                              struct error *error)
{
    return store_change(
        store,
        STATEMENT("UPDATE drafts SET settings = ?2, node = ?3, lease = ?4 WHERE id = ?1",
                  store_text(draft->id.text), store_text(draft->settings.text),
                  store_text(draft->node.text[0] == '\0' ? NULL : draft->node.text),
                  store_integer(draft->lease_ms)),
        error);
}

enum status store_draft_use(struct store *store, const char *id, int64_t used_ms,
                            int64_t written_record, struct error *error)
{
    return store_change(
        store,
        STATEMENT("UPDATE drafts SET used = ?2,"
                  " written = CASE WHEN written < ?3 THEN ?3 ELSE written END WHERE id = ?1",
                  store_text(id), store_integer(used_ms), store_integer(written_record)),
        error);
}

enum status store_draft_set_stop(struct store *store, const struct store_draft *draft,
                                 struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE drafts SET untold_stop = ?2, stopping = ?3 WHERE id = ?1",
                                  store_text(draft->id.text), store_integer(draft->untold_stop),
                                  store_integer(draft->is_stopping)),
                        error);
}

enum status store_drafts_release_node(struct store *store, const char *node, struct error *error)
{
    return store_change(
        store,
        STATEMENT("UPDATE drafts SET node = NULL, lease = 0 WHERE node = ?1", store_text(node)),
        error);
}

enum status store_drafts_renew(struct store *store, const char *node, int64_t lease_ms,
                               struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE drafts SET lease = ?2 WHERE node = ?1", store_text(node),
                                  store_integer(lease_ms)),
                        error);
}

enum status store_draft_find_ended(struct store *store, const char *id, struct id *agent,
                                   struct error *error)
{
    AUTO_STRINGS struct string_list agents = {0};
    TRY(store_select_strings(
        store, STATEMENT("SELECT agent FROM ended_drafts WHERE id = ?1", store_text(id)), &agents,
        error));
    *agent = id_from(agents.count == 0 ? NULL : agents.items[0]);
    return STATUS_OK;
}

enum status store_draft_take_untold(struct store *store, const struct store_draft *draft,
                                    struct string_list *untold, struct error *error)
{
    const struct store_value agent = store_text(draft->agent.text);
    const struct store_value name = store_text(draft->name);
    TRY(store_select_strings(
        store, STATEMENT("SELECT untold FROM ended_drafts" UNTOLD " ORDER BY id", agent, name),
        untold, error));
    return store_change(
        store, STATEMENT("UPDATE ended_drafts SET untold = NULL" UNTOLD, agent, name), error);
}

enum status store_draft_end(struct store *store, const struct store_draft *draft,
                            const char *untold, struct error *error)
{
    const char *id = draft->id.text;
    TRY(store_change(store,
                     STATEMENT("INSERT INTO ended_drafts VALUES (?1, ?2, ?3, ?4)", store_text(id),
                               store_text(draft->agent.text), store_text(draft->name),
                               store_text(untold)),
                     error));
    TRY(store_change(store, STATEMENT("DELETE FROM draft_barred WHERE draft = ?1", store_text(id)),
                     error));
    TRY(store_change(store, STATEMENT("DELETE FROM draft_actions WHERE draft = ?1", store_text(id)),
                     error));
    /* A node that died while it asked may have left a piece of the draft in an answer. */
    TRY(store_is_shared(store)
            ? store_change(store,
                           STATEMENT("DELETE FROM pin_requests WHERE draft = ?1", store_text(id)),
                           error)
            : STATUS_OK);
    return store_change(store, STATEMENT("DELETE FROM drafts WHERE id = ?1", store_text(id)),
                        error);
}

enum status store_draft_action_add(struct store *store, const struct store_draft_action *row,
                                   struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO draft_actions VALUES (?1, ?2, ?3, ?4, 0)",
                                  store_text(row->action), store_text(row->draft),
                                  store_integer(row->is_submission),
                                  store_integer(row->needs_files)),
                        error);
}

enum status store_draft_action_move(struct store *store, const struct store_draft_action *row,
                                    struct error *error)
{
    return store_change(
        store,
        STATEMENT("UPDATE draft_actions SET needs_files = ?2, applied = ?3 WHERE action = ?1",
                  store_text(row->action), store_integer(row->needs_files),
                  store_integer(row->applied_record)),
        error);
}

enum status store_draft_action_remove(struct store *store, const char *action, struct error *error)
{
    return store_change(
        store, STATEMENT("DELETE FROM draft_actions WHERE action = ?1", store_text(action)), error);
}

enum status store_draft_actions_open(struct store *store, const char *id, struct string_list *ids,
                                     struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT(
            "SELECT action FROM draft_actions WHERE draft = ?1 AND applied = 0 ORDER BY action",
            store_text(id)),
        ids, error);
}

enum status store_draft_submissions(struct store *store, const char *id,
                                    struct string_list *applied, struct string_list *open,
                                    struct error *error)
{
    TRY(store_select_strings(
        store,
        STATEMENT("SELECT action FROM (SELECT action, applied FROM draft_actions WHERE draft = ?1"
                  " AND applied > 0 ORDER BY applied DESC LIMIT 1000) AS newest ORDER BY applied",
                  store_text(id)),
        applied, error));
    return store_select_strings(store,
                                STATEMENT("SELECT action FROM draft_actions WHERE draft = ?1"
                                          " AND applied = 0 AND is_submission = 1 ORDER BY action",
                                          store_text(id)),
                                open, error);
}

enum status store_draft_barred_put(struct store *store, const char *id, const char *person,
                                   struct error *error)
{
    /* A call that was stopped by a discard ends after its draft. */
    return store_change(store,
                        STATEMENT("INSERT INTO draft_barred SELECT id, ?2 FROM drafts WHERE id = ?1"
                                  " ON CONFLICT (draft, person) DO NOTHING",
                                  store_text(id), store_text(person)),
                        error);
}

enum status store_draft_barred_read(struct store *store, const char *id, struct string_list *people,
                                    struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT("SELECT person FROM draft_barred WHERE draft = ?1 ORDER BY person",
                  store_text(id)),
        people, error);
}
