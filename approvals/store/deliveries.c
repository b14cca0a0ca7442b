#include "approvals/store/deliveries.h"

#include <inttypes.h>

#include "approvals/store/driver.h"

#define SELECT_DELIVERIES                                                                      \
    "SELECT id, channel, action, agent, event, record, card, created, attempts, failed, due, " \
    "error FROM deliveries AS d"

/* For a row `d`: another of its action is older, or is being sent. */
#define IS_HELD_UP                                                                              \
    "EXISTS (SELECT 1 FROM deliveries AS e WHERE e.channel = d.channel AND e.action = d.action" \
    " AND e.failed = 0 AND (e.id < d.id OR e.node IS NOT NULL))"

void deliveries_release(struct deliveries *deliveries)
{
    free(deliveries->items);
    *deliveries = (struct deliveries){0};
}

static enum status read_delivery(void *context, const struct store_value *row, struct error *error)
{
    struct deliveries *found = context;
    struct delivery *delivery = LIST_PUSH(found->items, found->count);
    if (delivery == NULL) {
        return fail_memory(error);
    }
    *delivery = (struct delivery){
        .id = row[0].integer,
        .action = id_from(row[2].bytes.data),
        .agent = id_from(row[3].bytes.data),
        .record = row[5].integer,
        .card = row[6].integer,
        .created_ms = row[7].integer,
        .attempts = row[8].integer,
        .has_failed = row[9].integer != 0,
        .due_ms = row[10].integer,
    };
    slice_copy_into(row[1].bytes, delivery->channel, sizeof delivery->channel);
    slice_copy_into(row[4].bytes, delivery->event, sizeof delivery->event);
    slice_copy_into(row[11].bytes, delivery->error, sizeof delivery->error);
    return STATUS_OK;
}

enum status store_delivery_add(struct store *store, const struct delivery *delivery,
                               struct error *error)
{
    return store_change(
        store,
        STATEMENT("INSERT INTO deliveries"
                  " (channel, action, agent, event, record, card, created, attempts, failed, due)"
                  " SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, 0, 0, CASE WHEN EXISTS (SELECT 1"
                  "  FROM deliveries WHERE channel = ?1 AND action = ?2 AND failed = 0)"
                  "  THEN NULL ELSE ?7 END"
                  " WHERE ?6 = 0 OR NOT EXISTS (SELECT 1 FROM deliveries WHERE channel = ?1"
                  "  AND action = ?2 AND failed = 0 AND card = ?6 AND node IS NULL)",
                  store_text(delivery->channel), store_text(delivery->action.text),
                  store_text(delivery->agent.text), store_text(delivery->event),
                  store_integer(delivery->record), store_integer(delivery->card),
                  store_integer(delivery->created_ms)),
        error);
}

enum status store_delivery_read(struct store *store, int64_t id, struct delivery *delivery,
                                struct error *error)
{
    AUTO_DELIVERIES struct deliveries found = {0};
    TRY(store_select(store, STATEMENT(SELECT_DELIVERIES " WHERE id = ?1", store_integer(id)),
                     read_delivery, &found, error));
    if (found.count == 0) {
        return fail(error, STATUS_NOT_FOUND,
                    "there is no delivery %" PRId64 "; it may have arrived", id);
    }
    *delivery = found.items[0];
    return STATUS_OK;
}

enum status store_deliveries_list(struct store *store, const struct delivery_filter *filter,
                                  struct deliveries *found, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_DELIVERIES " WHERE channel = ?1 AND failed = ?2"
                                                    " AND id < ?3 ORDER BY id DESC LIMIT ?4",
                                  store_text(filter->channel), store_integer(filter->has_failed),
                                  store_integer(filter->before_id), store_integer(filter->limit)),
                        read_delivery, found, error);
}

enum status store_deliveries_oldest(struct store *store, const struct delivery_filter *filter,
                                    struct deliveries *found, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_DELIVERIES
                                  " WHERE channel = ?1 AND failed = ?2 ORDER BY id LIMIT ?3",
                                  store_text(filter->channel), store_integer(filter->has_failed),
                                  store_integer(filter->limit)),
                        read_delivery, found, error);
}

enum status store_deliveries_due(struct store *store, const char *channel, int64_t now_ms,
                                 int64_t limit, struct deliveries *found, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_DELIVERIES
                                  " WHERE channel = ?1 AND due <= ?2 ORDER BY due, id LIMIT ?3",
                                  store_text(channel), store_integer(now_ms), store_integer(limit)),
                        read_delivery, found, error);
}

enum status store_deliveries_due_posts(struct store *store, const char *channel, int64_t now_ms,
                                       int64_t limit, struct deliveries *found, struct error *error)
{
    return store_select(store,
                        STATEMENT(SELECT_DELIVERIES
                                  " WHERE channel = ?1 AND due <= ?2 AND (card = 0 OR EXISTS"
                                  " (SELECT 1 FROM cards AS c WHERE c.channel = d.channel AND"
                                  "  c.action = d.action AND c.record = d.card AND c.message = ''))"
                                  " ORDER BY due, id LIMIT ?3",
                                  store_text(channel), store_integer(now_ms), store_integer(limit)),
                        read_delivery, found, error);
}

static enum status read_resume(struct store *store, const char *channel, int64_t *resume_ms,
                               struct error *error)
{
    *resume_ms = 0;
    return store_select_integer(
        store, STATEMENT("SELECT resume FROM channels WHERE name = ?1", store_text(channel)),
        resume_ms, error);
}

enum status store_deliveries_next(struct store *store, const char *channel, int64_t *due_ms,
                                  struct error *error)
{
    int64_t resume_ms = 0;
    TRY(read_resume(store, channel, &resume_ms, error));
    *due_ms = INT64_MAX;
    TRY(store_select_integer(
        store,
        STATEMENT("SELECT MIN(due) FROM deliveries WHERE channel = ?1 AND due IS NOT NULL",
                  store_text(channel)),
        due_ms, error));
    *due_ms = *due_ms > resume_ms ? *due_ms : resume_ms;
    return STATUS_OK;
}

enum status store_delivery_lease(struct store *store, int64_t id, const char *node, int64_t now_ms,
                                 int64_t until_ms, bool *is_taken, struct error *error)
{
    int64_t due_ms = INT64_MAX;
    TRY(store_select_integer(
        store, STATEMENT("SELECT due FROM deliveries WHERE id = ?1" STORE_CLAIM, store_integer(id)),
        &due_ms, error));
    *is_taken = due_ms <= now_ms;
    if (!*is_taken) {
        return STATUS_OK;
    }
    return store_change_one(store,
                            STATEMENT("UPDATE deliveries SET node = ?2, due = ?3 WHERE id = ?1",
                                      store_integer(id), store_text(node), store_integer(until_ms)),
                            error);
}

enum status store_deliveries_end_leases(struct store *store, int64_t now_ms, struct error *error)
{
    return store_change(
        store,
        STATEMENT("UPDATE deliveries SET due = ?1 WHERE node IS NOT NULL", store_integer(now_ms)),
        error);
}

/* Restores the rule that only the oldest of an action's deliveries is due. */
static enum status line_up(struct store *store, const struct delivery *delivery, int64_t now_ms,
                           struct error *error)
{
    return store_change(store,
                        STATEMENT("UPDATE deliveries AS d SET due = CASE WHEN " IS_HELD_UP
                                  " THEN NULL ELSE COALESCE(due, ?3) END"
                                  " WHERE channel = ?1 AND action = ?2 AND failed = 0"
                                  " AND node IS NULL",
                                  store_text(delivery->channel), store_text(delivery->action.text),
                                  store_integer(now_ms)),
                        error);
}

enum status store_delivery_put_back(struct store *store, const struct delivery *delivery,
                                    const char *node, int64_t now_ms, struct error *error)
{
    TRY(store_change(
        store,
        STATEMENT("UPDATE deliveries SET node = NULL, attempts = ?3, failed = ?4,"
                  " due = ?5, error = ?6 WHERE id = ?1 AND node = ?2",
                  store_integer(delivery->id), store_text(node), store_integer(delivery->attempts),
                  store_integer(delivery->has_failed),
                  delivery->has_failed ? store_null() : store_integer(delivery->due_ms),
                  store_text(delivery->error)),
        error));
    return line_up(store, delivery, now_ms, error);
}

enum status store_delivery_remove(struct store *store, const struct delivery *delivery,
                                  int64_t now_ms, struct error *error)
{
    TRY(store_change(store,
                     STATEMENT("DELETE FROM deliveries WHERE id = ?1", store_integer(delivery->id)),
                     error));
    return line_up(store, delivery, now_ms, error);
}

enum status store_delivery_revive(struct store *store, const struct delivery *delivery,
                                  int64_t now_ms, struct error *error)
{
    TRY(store_change(store,
                     STATEMENT("UPDATE deliveries SET failed = 0, attempts = 0, due = NULL"
                               " WHERE id = ?1 AND node IS NULL",
                               store_integer(delivery->id)),
                     error));
    return line_up(store, delivery, now_ms, error);
}

enum status store_deliveries_revive(struct store *store, const char *channel, int64_t now_ms,
                                    struct error *error)
{
    TRY(store_change(store,
                     STATEMENT("UPDATE deliveries SET failed = 0, attempts = 0, due = NULL"
                               " WHERE channel = ?1 AND node IS NULL"
                               " AND (failed = 1 OR due IS NOT NULL)",
                               store_text(channel)),
                     error));
    return store_change(store,
                        STATEMENT("UPDATE deliveries AS d SET due = ?2"
                                  " WHERE channel = ?1 AND node IS NULL AND NOT " IS_HELD_UP,
                                  store_text(channel), store_integer(now_ms)),
                        error);
}

static enum status read_channel(void *names, const struct store_value *row, struct error *error)
{
    return string_list_include(names, row[0].bytes, error);
}

enum status store_deliveries_channels(struct store *store, struct string_list *names,
                                      struct error *error)
{
    return store_select(store,
                        PLAIN_STATEMENT("SELECT DISTINCT channel FROM deliveries ORDER BY channel"),
                        read_channel, names, error);
}

enum status store_channel_clear(struct store *store, const char *channel, struct error *error)
{
    TRY(store_change(store, STATEMENT("DELETE FROM cards WHERE channel = ?1", store_text(channel)),
                     error));
    return store_change(
        store, STATEMENT("DELETE FROM deliveries WHERE channel = ?1", store_text(channel)), error);
}

static enum status count(struct store *store, const char *channel, bool has_failed, int64_t *number,
                         struct error *error)
{
    return store_select_integer(
        store,
        STATEMENT("SELECT COUNT(*) FROM deliveries WHERE channel = ?1 AND failed = ?2",
                  store_text(channel), store_integer(has_failed)),
        number, error);
}

enum status store_channel_tally(struct store *store, const char *channel,
                                struct channel_tally *tally, struct error *error)
{
    *tally = (struct channel_tally){0};
    TRY(count(store, channel, false, &tally->waiting, error));
    TRY(count(store, channel, true, &tally->failed, error));
    TRY(read_resume(store, channel, &tally->resume_ms, error));
    return store_select_integer(
        store, STATEMENT("SELECT dropped FROM channels WHERE name = ?1", store_text(channel)),
        &tally->dropped, error);
}

enum status store_channel_pause(struct store *store, const char *channel, int64_t resume_ms,
                                struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO channels VALUES (?1, ?2, 0)"
                                  " ON CONFLICT (name) DO UPDATE SET resume = ?2",
                                  store_text(channel), store_integer(resume_ms)),
                        error);
}

enum status store_channel_count_dropped(struct store *store, const char *channel, int64_t count,
                                        struct error *error)
{
    return store_change(store,
                        STATEMENT("INSERT INTO channels VALUES (?1, 0, ?2) ON CONFLICT (name)"
                                  " DO UPDATE SET dropped = channels.dropped + ?2",
                                  store_text(channel), store_integer(count)),
                        error);
}
