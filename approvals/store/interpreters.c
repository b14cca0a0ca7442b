#include "approvals/store/interpreters.h"

#include "approvals/store/driver.h"

#define OPEN_CALLS " FROM calls WHERE is_open = 1 AND calls.life = interpreters.life"
#define SELECT_INTERPRETERS                                                               \
    "SELECT life, agent, name, used, node, lease, policy, profile, gone,"                 \
    " (SELECT COUNT(*)" OPEN_CALLS "), (SELECT COUNT(*)" OPEN_CALLS " AND is_upload = 1)" \
    ", draft FROM interpreters WHERE "

void store_interpreters_release(struct store_interpreters *interpreters)
{
    free(interpreters->items);
    *interpreters = (struct store_interpreters){0};
}

static enum status read_one(void *context, const struct store_value *row, struct error *error)
{
    (void)error;
    struct store_interpreter *found = context;
    *found = (struct store_interpreter){
        .interpreter_id = row[0].integer,
        .agent = id_from(row[1].bytes.data),
        .used_ms = row[3].integer,
        .node = id_from(row[4].bytes.data),
        .lease_ms = row[5].integer,
        .checked_record = row[6].integer,
        .open_calls = row[9].integer,
        .open_uploads = row[10].integer,
        .draft = id_from(row[11].bytes.data),
    };
    slice_copy_into(slice_of(row[2].bytes.data), found->name, sizeof found->name);
    slice_copy_into(slice_of(row[7].bytes.data), found->settings.text, sizeof found->settings.text);
    slice_copy_into(slice_of(row[8].bytes.data), found->gone, sizeof found->gone);
    return STATUS_OK;
}

static enum status read_another(void *context, const struct store_value *row, struct error *error)
{
    struct store_interpreters *found = context;
    struct store_interpreter *added = LIST_PUSH(found->items, found->count);
    return added == NULL ? fail_memory(error) : read_one(added, row, error);
}

enum status store_interpreter_find(struct store *store, const char *agent, const char *draft,
                                   const char *name, struct store_interpreter *found,
                                   struct error *error)
{
    *found = (struct store_interpreter){0};
    return store_select(store,
                        STATEMENT(SELECT_INTERPRETERS "agent = ?1 AND draft = ?2 AND name = ?3",
                                  store_text(agent), store_slice(slice_of(draft)),
                                  store_text(name)),
                        read_one, found, error);
}

enum status store_interpreter_read(struct store *store, int64_t interpreter_id,
                                   struct store_interpreter *found, struct error *error)
{
    *found = (struct store_interpreter){0};
    return store_select(store,
                        STATEMENT(SELECT_INTERPRETERS "life = ?1", store_integer(interpreter_id)),
                        read_one, found, error);
}

enum status store_interpreters_alive(struct store *store, const char *agent,
                                     struct store_interpreters *found, struct error *error)
{
    return store_select(
        store,
        agent == NULL ? PLAIN_STATEMENT(SELECT_INTERPRETERS "gone IS NULL ORDER BY agent, life")
                      : STATEMENT(SELECT_INTERPRETERS "gone IS NULL AND agent = ?1 ORDER BY life",
                                  store_text(agent)),
        read_another, found, error);
}

static struct store_value text_or_null(const char *text)
{
    return store_text(text[0] == '\0' ? NULL : text);
}

enum status store_interpreter_put(struct store *store, const struct store_interpreter *interpreter,
                                  struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO interpreters VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)"
                  " ON CONFLICT (life) DO UPDATE SET used = ?4, node = ?5, lease = ?6,"
                  " policy = ?7, profile = ?8, gone = ?9",
                  store_integer(interpreter->interpreter_id), store_text(interpreter->agent.text),
                  store_text(interpreter->name), store_integer(interpreter->used_ms),
                  text_or_null(interpreter->node.text), store_integer(interpreter->lease_ms),
                  store_integer(interpreter->checked_record),
                  text_or_null(interpreter->settings.text), text_or_null(interpreter->gone),
                  store_text(interpreter->draft.text)),
        error);
}

enum status store_interpreter_remove(struct store *store, int64_t interpreter_id,
                                     struct error *error)
{
    return store_change(
        store, STATEMENT("DELETE FROM interpreters WHERE life = ?1", store_integer(interpreter_id)),
        error);
}

enum status store_interpreters_remove_in_draft(struct store *store, const char *agent,
                                               const char *draft, struct error *error)
{
    return store_change(store,
                        STATEMENT("DELETE FROM interpreters WHERE agent = ?1 AND draft = ?2",
                                  store_text(agent), store_text(draft)),
                        error);
}

enum status store_call_add(struct store *store, int64_t interpreter_id, int64_t record,
                           const char *action, bool is_upload, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO calls VALUES (?1, ?2, ?3, ?4, 1)",
                                  store_integer(interpreter_id), store_integer(record),
                                  store_text(action), store_integer(is_upload)),
                        error);
}

enum status store_call_close(struct store *store, int64_t interpreter_id, int64_t record,
                             struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE calls SET is_open = 0 WHERE life = ?1 AND record = ?2",
                                  store_integer(interpreter_id), store_integer(record)),
                        error);
}

enum status store_calls_open(struct store *store, int64_t interpreter_id, struct string_list *ids,
                             struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT("SELECT action FROM calls WHERE is_open = 1 AND life = ?1 ORDER BY record",
                  store_integer(interpreter_id)),
        ids, error);
}

enum status store_calls_before(struct store *store, int64_t interpreter_id, int64_t record,
                               int64_t limit, struct string_list *ids, struct error *error)
{
    return store_select_strings(store,
                                STATEMENT("SELECT action FROM calls WHERE life = ?1 AND record < ?2"
                                          " ORDER BY record DESC LIMIT ?3",
                                          store_integer(interpreter_id), store_integer(record),
                                          store_integer(limit)),
                                ids, error);
}

enum status store_call_held_before(struct store *store, int64_t interpreter_id, int64_t record,
                                   struct id *held, struct error *error)
{
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_select_strings(
        store,
        STATEMENT("SELECT id FROM calls CROSS JOIN actions WHERE is_open = 1 AND life = ?1"
                  " AND calls.record < ?2 AND id = action AND status = 'pending'"
                  " ORDER BY calls.record LIMIT 1",
                  store_integer(interpreter_id), store_integer(record)),
        &ids, error));
    *held = id_from(ids.count == 0 ? NULL : ids.items[0]);
    return STATUS_OK;
}

enum status store_calls_outside(struct store *store, int64_t interpreter_id, const char *plan,
                                int64_t *count, struct error *error)
{
    return store_select_integer(
        store,
        STATEMENT("SELECT COUNT(*) FROM calls WHERE life = ?1"
                  " AND action NOT IN (SELECT action FROM steps WHERE plan = ?2)",
                  store_integer(interpreter_id), store_text(plan)),
        count, error);
}
