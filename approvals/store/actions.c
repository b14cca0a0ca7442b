#include "approvals/store/actions.h"

#include "approvals/store/driver.h"

#define AFTER_EVERY_ID ID_ACTION "g" /* their digits are hexadecimal */
#define SPAN_LENGTH 11
#define TAKES_SLOT "node IS NOT NULL AND access >= 0"

static struct store_value deadline_of(const struct store_action *action)
{
    return action->deadline_ms == 0 ? store_null() : store_integer(action->deadline_ms);
}

static struct store_value span_of(const struct store_action *action)
{
    return store_slice(slice_upto(slice_of(action->id), SPAN_LENGTH));
}

enum status store_action_add(struct store *store, const struct store_action *action,
                             struct error *error)
{
    TRY(store_change(store,
                     STATEMENT("INSERT INTO tool_spans VALUES (?1, ?2, ?3) ON CONFLICT DO NOTHING",
                               store_text(action->tool), span_of(action),
                               store_text(action->status)),
                     error));
    return store_change(
        store,
        STATEMENT("INSERT INTO actions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)",
                  store_text(action->id), store_text(action->agent), store_text(action->tool),
                  store_text(action->status), store_integer(action->record),
                  store_blob(action->idempotency, HASH_SIZE), deadline_of(action),
                  store_text(action->node), store_text(action->folder),
                  store_integer(action->access)),
        error);
}

enum status store_action_move(struct store *store, const struct store_action *action,
                              int64_t expected_record, struct error *error)
{
    TRY(store_change(
        store,
        STATEMENT("INSERT INTO tool_spans SELECT tool, ?2, ?3 FROM actions WHERE id = ?1"
                  " ON CONFLICT DO NOTHING",
                  store_text(action->id), span_of(action), store_text(action->status)),
        error));
    return store_change_one(
        store,
        STATEMENT("UPDATE actions SET status = ?3, record = ?4, deadline = ?5, node = ?6,"
                  " folder = ?7, access = ?8 WHERE id = ?1 AND record = ?2",
                  store_text(action->id), store_integer(expected_record),
                  store_text(action->status), store_integer(action->record), deadline_of(action),
                  store_text(action->node), store_text(action->folder),
                  store_integer(action->access)),
        error);
}

enum status store_action_find(struct store *store, const char *id, int64_t *record,
                              struct error *error)
{
    *record = 0;
    return store_select_integer(
        store, STATEMENT("SELECT record FROM actions WHERE id = ?1", store_text(id)), record,
        error);
}

enum status store_action_claim(struct store *store, const char *id, int64_t *record,
                               struct error *error)
{
    *record = 0;
    return store_select_integer(
        store, STATEMENT("SELECT record FROM actions WHERE id = ?1" STORE_CLAIM, store_text(id)),
        record, error);
}

enum status store_action_find_repeat(struct store *store, const struct hash *idempotency,
                                     int64_t *record, struct error *error)
{
    *record = 0;
    return store_select_integer(store,
                                STATEMENT("SELECT record FROM actions WHERE idempotency = ?1",
                                          store_blob(idempotency, HASH_SIZE)),
                                record, error);
}

/* A partial index serves only a statement that spells out its condition. */
static const char *status_condition(const char *status)
{
    if (slice_is(slice_of(status), "pending")) {
        return "status = 'pending'";
    }
    if (slice_is(slice_of(status), "approved")) {
        return "status = 'approved'";
    }
    return slice_is(slice_of(status), "running") ? "status = 'running'" : NULL;
}

enum status store_actions_list(struct store *store, const struct store_action_filter *filter,
                               struct string_list *ids, struct error *error)
{
    const char *indexed_status = status_condition(filter->status);
    const struct {
        const char *test;
        const char *value;
    } conditions[] = {
        {"status =", indexed_status == NULL ? filter->status : NULL},
        {"agent =", filter->agent},
        {"tool =", filter->tool},
        {"id >=", filter->from_id},
        {"id <", filter->before_id},
    };
    struct store_value values[COUNT_OF(conditions) + 1];
    size_t count = 0;
    AUTO_BUFFER struct buffer sql = buffer_make(KIB);
    buffer_printf(&sql, "SELECT id FROM actions WHERE %s",
                  indexed_status == NULL ? "TRUE" : indexed_status);
    for (size_t at = 0; at < COUNT_OF(conditions); at++) {
        if (conditions[at].value != NULL) {
            values[count++] = store_text(conditions[at].value);
            buffer_printf(&sql, " AND %s ?%zu", conditions[at].test, count);
        }
    }
    values[count++] = store_integer(filter->limit);
    buffer_printf(&sql, " ORDER BY id %s LIMIT ?%zu", filter->is_oldest_first ? "ASC" : "DESC",
                  count);
    TRY(buffer_check(&sql, error));
    return store_select_strings(store, &(struct store_statement){sql.data, values, count}, ids,
                                error);
}

struct action_walk {
    store_action_reader *reader;
    void *context;
};

static enum status read_action(void *context, const struct store_value *row, struct error *error)
{
    const struct action_walk *walk = context;
    const struct store_action action = {
        .id = row[0].bytes.data,
        .agent = row[1].bytes.data,
        .tool = row[2].bytes.data,
        .status = row[3].bytes.data,
        .record = row[4].integer,
    };
    return walk->reader(walk->context, &action, error);
}

#define IN_RANGE " id >= ?1 AND id < ?2 ORDER BY id"

/* Chooses the narrowest index. `owner` is the value for ?4, or NULL if there is no ?4. */
static const char *scan_source(const struct store_action_scope *scope, const char **owner)
{
    struct slice status = slice_of(scope->status);
    if (scope->parent != NULL) {
        *owner = scope->parent;
        return "(SELECT action FROM requests WHERE run = ?4 AND action >= ?1 AND action < ?2"
               " ORDER BY action DESC LIMIT ?3) AS made CROSS JOIN actions WHERE id = action"
               " ORDER BY action";
    }
    if (scope->approver != NULL && scope->approver[0] != '\0') {
        *owner = scope->approver;
        return "approvers CROSS JOIN actions WHERE id = action AND person = ?4"
               " AND action >= ?1 AND action < ?2 ORDER BY action";
    }
    *owner = scope->person;
    if (scope->person != NULL) {
        return "participants CROSS JOIN actions WHERE id = action AND person = ?4"
               " AND action >= ?1 AND action < ?2 ORDER BY action";
    }
    if (scope->approver != NULL) {
        return "actions WHERE id IN (SELECT DISTINCT action FROM approvers"
               " WHERE action >= ?1 AND action < ?2 ORDER BY action DESC LIMIT ?3) ORDER BY id";
    }
    if (slice_is(status, "running")) {
        return "actions WHERE status = 'running' AND" IN_RANGE;
    }
    if (slice_is(status, "approved")) {
        /* Their index is not in the order of ids, so a plain condition would read the table. */
        return "actions WHERE id IN (SELECT id FROM actions WHERE status = 'approved') "
               "AND" IN_RANGE;
    }
    if (status.length > 0 && !slice_is(status, "pending") && !slice_is(status, "succeeded") &&
        !slice_is(status, "authorized")) {
        *owner = scope->status;
        return "actions WHERE status <> 'succeeded' AND status <> 'authorized' AND status <> "
               "'pending'"
               " AND status <> 'approved' AND status <> 'running' AND status = ?4 AND" IN_RANGE;
    }
    *owner = scope->agent;
    if (slice_is(status, "pending")) {
        return scope->agent == NULL
                   ? "actions WHERE status = 'pending' AND" IN_RANGE
                   : "actions WHERE status = 'pending' AND agent = ?4 AND" IN_RANGE;
    }
    return scope->agent == NULL ? "actions WHERE" IN_RANGE
                                : "actions WHERE agent = ?4 AND" IN_RANGE;
}

enum status store_actions_scan(struct store *store, const struct store_action_scope *scope,
                               store_action_reader *reader, void *context, struct error *error)
{
    const char *owner = NULL;
    AUTO_BUFFER struct buffer sql = buffer_make(KIB);
    buffer_printf(&sql, "SELECT id, agent, tool, status, record FROM %s DESC LIMIT ?3",
                  scan_source(scope, &owner));
    TRY(buffer_check(&sql, error));

    const struct store_value values[] = {
        store_text(scope->from_id),
        store_text(scope->before_id == NULL ? AFTER_EVERY_ID : scope->before_id),
        store_integer(scope->limit),
        store_text(owner),
    };
    const struct store_statement statement = {sql.data, values, COUNT_OF(values) - (owner == NULL)};
    struct action_walk walk = {reader, context};
    return store_select(store, &statement, read_action, &walk, error);
}

enum status store_actions_tools(struct store *store, int64_t limit, struct string_list *tools,
                                struct error *error)
{
    /* One step in the index for each tool, where DISTINCT would read all of it. */
    return store_select_strings(
        store,
        STATEMENT("WITH RECURSIVE used (name) AS (SELECT MIN(tool) FROM tool_spans UNION ALL"
                  " SELECT (SELECT MIN(tool) FROM tool_spans WHERE tool > name) FROM used"
                  " WHERE name IS NOT NULL) SELECT name FROM used WHERE name IS NOT NULL LIMIT ?1",
                  store_integer(limit)),
        tools, error);
}

enum status store_actions_count(struct store *store, const char *agent, const char *status,
                                int64_t *count, struct error *error)
{
    AUTO_BUFFER struct buffer sql = buffer_make(KIB);
    buffer_printf(&sql, "SELECT COUNT(*) FROM actions WHERE %s AND %s%s",
                  slice_of(status_condition(status)).data,
                  agent == NULL ? "agent <> ?1" : "agent = ?1",
                  slice_is(slice_of(status), "running") ? " AND " TAKES_SLOT : "");
    TRY(buffer_check(&sql, error));
    return store_select_integer(store, STATEMENT(sql.data, store_text(slice_of(agent).data)), count,
                                error);
}

static enum status read_id(void *id, const struct store_value *row, struct error *error)
{
    (void)error;
    *(struct id *)id = id_from(row[0].bytes.data);
    return STATUS_OK;
}

enum status store_actions_tool_end(struct store *store, const char *tool, const char *status,
                                   const char *before_id, struct id *end, struct error *error)
{
    *end = id_from(NULL);
    return store_select(store,
                        STATEMENT("SELECT span || 'g' FROM tool_spans WHERE tool = ?1 AND span < ?2"
                                  " AND ?3 IN ('', status) ORDER BY span DESC LIMIT 1",
                                  store_text(tool),
                                  store_text(before_id == NULL ? AFTER_EVERY_ID : before_id),
                                  store_text(slice_of(status).data)),
                        read_id, end, error);
}

enum status store_actions_recent(struct store *store, const char *agent, const char *from_id,
                                 const char *before_id, int64_t place, struct id *id,
                                 struct error *error)
{
    *id = id_from(NULL);
    return store_select(store,
                        STATEMENT("SELECT id FROM actions WHERE agent = ?1 AND id >= ?2"
                                  " AND id < ?3 ORDER BY id DESC LIMIT 1 OFFSET ?4",
                                  store_text(agent), store_text(from_id), store_text(before_id),
                                  store_integer(place - 1)),
                        read_id, id, error);
}

enum status store_actions_rejoinable(struct store *store, const char *agent, const char *tool,
                                     const char *from_id, struct string_list *ids,
                                     struct error *error)
{
    /* The inner part names no more than its partial indexes serve, so that those are chosen. */
    return store_select_strings(
        store,
        STATEMENT("SELECT id FROM actions WHERE id IN ("
                  "SELECT id FROM actions WHERE status = 'pending' AND agent = ?1"
                  " UNION ALL SELECT id FROM actions WHERE status = 'approved' AND agent = ?1"
                  " UNION ALL SELECT id FROM actions WHERE status = 'running'"
                  " UNION ALL SELECT action FROM holds WHERE agent = ?1 AND action >= ?3)"
                  " AND agent || '' = ?1 AND tool = ?2"
                  " AND status IN ('pending', 'approved', 'running', 'authorized') ORDER BY id",
                  store_text(agent), store_text(tool), store_text(from_id)),
        ids, error);
}

enum status store_actions_due(struct store *store, int64_t now_ms, int64_t limit,
                              struct string_list *ids, struct error *error)
{
    return store_select_strings(
        store,
        STATEMENT(
            "SELECT id FROM actions WHERE deadline <= ?1 ORDER BY deadline LIMIT ?2" STORE_CLAIM,
            store_integer(now_ms), store_integer(limit)),
        ids, error);
}

enum status store_actions_next_deadline(struct store *store, int64_t *deadline_ms,
                                        struct error *error)
{
    *deadline_ms = 0;
    return store_select_integer(
        store, PLAIN_STATEMENT("SELECT MIN(deadline) FROM actions WHERE deadline IS NOT NULL"),
        deadline_ms, error);
}

enum status store_action_renew(struct store *store, const char *id, const char *node,
                               int64_t deadline_ms, struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE actions SET deadline = ?3 WHERE id = ?1 AND node = ?2",
                                  store_text(id), store_text(node), store_integer(deadline_ms)),
                        error);
}

void store_slots_release(struct store_slots *slots)
{
    for (size_t at = 0; at < slots->count; at++) {
        free(slots->items[at].folder);
    }
    free(slots->items);
    *slots = (struct store_slots){0};
}

static enum status read_slot(void *context, const struct store_value *row, struct error *error)
{
    struct store_slots *slots = context;
    AUTO_FREE char *folder = slice_copy(row[2].bytes);
    struct store_slot *slot = folder == NULL ? NULL : LIST_PUSH(slots->items, slots->count);
    if (slot == NULL) {
        return fail_memory(error);
    }
    *slot = (struct store_slot){
        .id = id_from(row[0].bytes.data),
        .agent = id_from(row[1].bytes.data),
        .folder = TAKE(folder),
        .access = row[3].integer,
        .node = id_from(row[4].bytes.data),
    };
    return STATUS_OK;
}

enum status store_actions_running(struct store *store, struct store_slots *slots,
                                  struct error *error)
{
    return store_select(store,
                        PLAIN_STATEMENT("SELECT id, agent, folder, access, node FROM actions"
                                        " WHERE status = 'running' AND " TAKES_SLOT),
                        read_slot, slots, error);
}

enum status store_actions_next_in_line(struct store *store, const char *node,
                                       struct store_slots *slots, struct error *error)
{
    return store_select(
        store,
        STATEMENT("SELECT MIN(id), agent, folder, access, NULL FROM actions"
                  " WHERE status = 'approved' AND access >= 0 AND id NOT IN ("
                  "SELECT action FROM calls AS later WHERE is_open = 1 AND ("
                  "EXISTS (SELECT 1 FROM calls WHERE is_open = 1 AND life = later.life"
                  " AND record < later.record) OR"
                  " EXISTS (SELECT 1 FROM interpreters WHERE life = later.life AND node <> ?1)))"
                  " AND id NOT IN (SELECT action FROM draft_actions CROSS JOIN drafts"
                  " WHERE needs_files = 1 AND drafts.id = draft AND drafts.node <> ?1)"
                  " GROUP BY agent, folder, access",
                  store_text(node)),
        read_slot, slots, error);
}

enum status store_spending_add(struct store *store, const char *agent, const char *rule,
                               int64_t time_ms, int64_t record, double amount, struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO spending VALUES (?1, ?2, ?3, ?4, ?5)",
                                  store_text(agent), store_text(rule), store_integer(time_ms),
                                  store_integer(record), store_real(amount)),
                        error);
}

static enum status read_sum(void *sum, const struct store_value *row, struct error *error)
{
    (void)error;
    *(double *)sum = row[0].real;
    return STATUS_OK;
}

enum status store_spending_sum(struct store *store, const char *agent, const char *rule,
                               const struct store_window *window, double *sum, struct error *error)
{
    return store_select(store,
                        STATEMENT("SELECT SUM(amount) FROM spending"
                                  " WHERE agent = ?1 AND rule = ?2 AND time > ?3"
                                  " AND (time <= ?4 OR record > ?5)",
                                  store_text(agent), store_text(rule),
                                  store_integer(window->after_ms), store_integer(window->now_ms),
                                  store_integer(window->after_record)),
                        read_sum, sum, error);
}
