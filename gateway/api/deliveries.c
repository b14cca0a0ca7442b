/* The outbox, for admins: what has not arrived, and sending it again or dropping it. */
#include <inttypes.h>

#include "gateway/api/api.h"
#include "gateway/notify/channel.h"

#define DEFAULT_PAGE 50
#define LARGEST_PAGE 200

static const struct channels *channels_of(const struct request *request)
{
    return &request->parts->config->channels;
}

static json_t *time_or_null(int64_t wall_ms)
{
    return wall_ms == 0 || wall_ms == INT64_MAX ? json_null()
                                                : json_string(clock_format(wall_ms).text);
}

static const char *text_or_null(const char *text)
{
    return text[0] == '\0' ? NULL : text;
}

static bool is_removed(const struct request *request, const char *name)
{
    const struct channel *channel = NULL;
    struct error ignored;
    return channels_find(channels_of(request), name, &channel, &ignored) != STATUS_OK;
}

static json_t *delivery_to_json(const struct request *request, const struct delivery *delivery)
{
    bool is_stranded = is_removed(request, delivery->channel);
    const char *cause = is_stranded ? "its channel is no longer in assent.yaml" : delivery->error;
    return json_pack(
        "{so ss ss ss? sI ss sI ss? so so}", "id", json_sprintf("%" PRId64, delivery->id),
        "channel", delivery->channel, "event", delivery->event, "action",
        text_or_null(delivery->action.text), "record", (json_int_t)delivery->record, "status",
        delivery->has_failed ? "failed" : "waiting", "attempts", (json_int_t)delivery->attempts,
        "error", text_or_null(cause), "created_at", time_or_null(delivery->created_ms),
        "next_attempt_at", time_or_null(is_stranded ? 0 : delivery->due_ms));
}

static enum status list_channels(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    AUTO_JSON json_t *reply = json_pack("{s[]}", "channels");
    const struct channels *channels = channels_of(request);
    AUTO_STRINGS struct string_list names = {0};
    TRY(channel_list_names(channels, transaction.store, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        const char *type =
            at < channels->count ? channel_kind_name(channels->items[at].kind) : "removed";
        struct channel_tally tally;
        TRY(store_channel_tally(transaction.store, names.items[at], &tally, error));
        bool is_paused = tally.resume_ms > transaction.now_ms;
        TRY(json_push(json_object_get(reply, "channels"),
                      json_pack("{ss ss sI sI sI sb so}", "name", names.items[at], "type", type,
                                "waiting", (json_int_t)tally.waiting, "failed",
                                (json_int_t)tally.failed, "dropped", (json_int_t)tally.dropped,
                                "paused", is_paused, "paused_until",
                                time_or_null(is_paused ? tally.resume_ms : 0)),
                      error));
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_list_channels(struct request *request, struct error *error)
{
    return request_work(request, list_channels, NULL, error);
}

static int newest_first(const void *left, const void *right)
{
    int64_t left_id = ((const struct delivery *)left)->id;
    int64_t right_id = ((const struct delivery *)right)->id;
    return (left_id < right_id) - (left_id > right_id);
}

static enum status fail_unknown_channel(const char *name, struct error *error)
{
    return fail(error, STATUS_NOT_FOUND, "there is no channel \"%s\", and no delivery for one",
                name);
}

/* A page from each list that was asked for; the page that is wanted lies within them. */
static enum status gather(struct request *request, struct delivery_filter filter,
                          struct deliveries *found, struct error *error)
{
    const char *status = request_query(request, "status");
    const char *name = request_query(request, "channel");
    bool wants_failed = status == NULL || strcmp(status, "failed") == 0;
    bool wants_waiting = status == NULL || strcmp(status, "waiting") == 0;
    if (!wants_failed && !wants_waiting) {
        return fail(error, STATUS_INVALID, "\"status\" must be waiting or failed");
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_STRINGS struct string_list names = {0};
    TRY(request_read(request, &transaction, error));
    TRY(channel_list_names(channels_of(request), transaction.store, &names, error));
    if (name != NULL && !string_list_has(&names, slice_of(name))) {
        return fail_unknown_channel(name, error);
    }
    for (size_t at = 0; at < 2 * names.count; at++) {
        filter.channel = names.items[at / 2];
        filter.has_failed = at % 2 == 1;
        if ((name == NULL || strcmp(name, filter.channel) == 0) &&
            (filter.has_failed ? wants_failed : wants_waiting)) {
            TRY(store_deliveries_list(transaction.store, &filter, found, error));
        }
    }
    if (found->count > 0) {
        qsort(found->items, found->count, sizeof *found->items, newest_first);
    }
    return STATUS_OK;
}

enum status api_list_deliveries(struct request *request, struct error *error)
{
    int64_t limit = DEFAULT_PAGE;
    int64_t cursor = JSON_LARGEST_INTEGER;
    TRY(request_query_integer(request, "limit", 1, LARGEST_PAGE, &limit, error));
    TRY(request_query_integer(request, "cursor", 1, JSON_LARGEST_INTEGER, &cursor, error));
    AUTO_DELIVERIES struct deliveries found = {0};
    TRY(gather(request, (struct delivery_filter){.before_id = cursor, .limit = limit + 1}, &found,
               error));
    bool has_more = found.count > (size_t)limit;
    AUTO_JSON json_t *reply =
        json_pack("{s[] so}", "deliveries", "next_cursor",
                  has_more ? json_sprintf("%" PRId64, found.items[limit - 1].id) : json_null());
    for (size_t at = 0; at < found.count && at < (size_t)limit; at++) {
        TRY(json_push(json_object_get(reply, "deliveries"),
                      delivery_to_json(request, &found.items[at]), error));
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

static enum status reply_with_json(struct request *request, struct error *error)
{
    return request_reply_json(request, MHD_HTTP_OK, request->json, error);
}

static enum status retry_delivery(struct transaction *transaction, void *context,
                                  struct error *error)
{
    struct request *request = context;
    uint64_t id = 0;
    if (!slice_to_unsigned(slice_of(request->parameters[0]), JSON_LARGEST_INTEGER, &id)) {
        return fail(error, STATUS_NOT_FOUND, "there is no delivery %s", request->parameters[0]);
    }
    struct delivery delivery;
    const struct channel *channel = NULL;
    TRY(store_delivery_read(transaction->store, (int64_t)id, &delivery, error));
    TRY(channels_find(channels_of(request), delivery.channel, &channel, error));
    TRY(outbox_revive(transaction, channel->name, &delivery, error));
    TRY(store_delivery_read(transaction->store, (int64_t)id, &delivery, error));
    json_decref(TAKE(request->json));
    return json_yield(&request->json, delivery_to_json(request, &delivery), error);
}

enum status api_retry_delivery(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    return request_write(request, retry_delivery, reply_with_json, error);
}

static enum status retry_channel(struct transaction *transaction, void *context,
                                 struct error *error)
{
    struct request *request = context;
    const struct channel *channel = NULL;
    struct channel_tally tally;
    TRY(channels_find(channels_of(request), request->parameters[0], &channel, error));
    TRY(store_channel_tally(transaction->store, channel->name, &tally, error));
    TRY(outbox_revive(transaction, channel->name, NULL, error));
    return json_put(request->json, "retried", json_integer(tally.waiting + tally.failed), error);
}

enum status api_retry_channel(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    return request_write(request, retry_channel, reply_with_json, error);
}

static enum status drop_channel(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    const char *name = request->parameters[0];
    if (!is_removed(request, name)) {
        return fail(error, STATUS_CONFLICT, "channel %s is still in assent.yaml", name);
    }
    struct channel_tally tally;
    TRY(store_channel_tally(transaction->store, name, &tally, error));
    int64_t count = tally.waiting + tally.failed;
    if (count == 0) {
        return fail_unknown_channel(name, error);
    }
    TRY(store_channel_clear(transaction->store, name, error));
    TRY(store_channel_count_dropped(transaction->store, name, count, error));
    return json_put(request->json, "dropped", json_integer(count), error);
}

enum status api_drop_channel(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    return request_write(request, drop_channel, reply_with_json, error);
}
