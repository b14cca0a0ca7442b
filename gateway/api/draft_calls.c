/* The calls and the hosts that led to a submission, or to a draft as it is now. */
#include "approvals/run/draft_calls.h"

#include <inttypes.h>

#include "base/text.h"
#include "gateway/api/api.h"
#include "gateway/api/common/action_view.h"
#include "gateway/api/drafts.h"
#include "gateway/http/route.h"
#include "gateway/render/draft_calls.h"

#define USUAL_LIMIT 50
#define LARGEST_LIMIT 500
#define PAGE_BYTES (16 * MIB) /* of the log, after which a page ends early */

/* From the opening of the draft, or from the last submission that landed all of it. */
struct stretch {
    struct id draft;
    struct id landed; /* or empty */
    struct store_draft_span span;
};

static enum status find_stretch(struct request *request, const struct transaction *transaction,
                                struct stretch *stretch, struct error *error)
{
    stretch->span = (struct store_draft_span){stretch->draft.text, 0, INT64_MAX};
    if (slice_starts_with(slice_of(request->route->path), "/v1/drafts/")) {
        struct store_draft draft;
        TRY(api_find_draft(request, transaction, &draft, error));
        stretch->draft = draft.id;
    } else {
        TRY(api_load_outline(request, transaction, request->parameters[0], error));
        if (!action_submits_draft(&request->action)) {
            return fail(error, STATUS_NOT_FOUND, "%s is no submission of a draft",
                        request->action.id.text);
        }
        stretch->draft = id_from(request->action.draft);
        stretch->span.before = draft_calls_place_of(&request->action);
    }
    AUTO_DRAFT_CALLS struct store_draft_calls landed = {0};
    TRY(store_draft_calls_last_landed(transaction->store, stretch->draft.text, stretch->span.before,
                                      &landed, error));
    if (landed.count > 0) {
        stretch->landed = landed.items[0].action;
        stretch->span.after = landed.items[0].place;
    }
    return STATUS_OK;
}

static enum status put_totals(struct store *store, const struct stretch *stretch, json_t *reply,
                              struct error *error)
{
    struct store_draft_count counts[DRAFT_CALL_KIND_COUNT] = {0};
    for (int kind = 0; kind < DRAFT_CALL_KIND_COUNT; kind++) {
        TRY(store_draft_calls_count(store, &stretch->span, (enum draft_call_kind)kind,
                                    &counts[kind], error));
    }
    TRY(json_put(reply, "totals",
                 json_pack("{sI sI sI sI sI}", "commands",
                           (json_int_t)counts[DRAFT_CALL_COMMAND].all, "failed_commands",
                           (json_int_t)counts[DRAFT_CALL_COMMAND].failed, "files",
                           (json_int_t)counts[DRAFT_CALL_FILE].all, "failed_files",
                           (json_int_t)counts[DRAFT_CALL_FILE].failed, "submissions",
                           (json_int_t)counts[DRAFT_CALL_SUBMISSION].all),
                 error));
    bool has_landed = stretch->landed.text[0] != '\0';
    return json_put(
        reply, "since",
        json_pack("{ss ss*}", "at",
                  clock_format(id_time_ms(has_landed ? &stretch->landed : &stretch->draft)).text,
                  "submission", has_landed ? stretch->landed.text : NULL),
        error);
}

static enum status put_calls(const struct request *request, struct store *store,
                             struct store_draft_span span, json_t *reply, struct error *error)
{
    const char *named = request_query(request, "kind");
    int kind = named == NULL
                   ? DRAFT_CALL_COMMAND
                   : text_index_of(slice_of(named), DRAFT_CALL_KIND_NAMES, DRAFT_CALL_KIND_COUNT);
    if (kind < 0) {
        return fail(error, STATUS_INVALID, "\"kind\" must be command, file or submission");
    }
    int64_t limit = USUAL_LIMIT;
    int64_t only_failed = 0;
    int64_t cursor = span.before;
    TRY(request_query_integer(request, "limit", 1, LARGEST_LIMIT, &limit, error));
    TRY(request_query_integer(request, "failed", 0, 1, &only_failed, error));
    TRY(request_query_integer(request, "cursor", 1, JSON_LARGEST_INTEGER, &cursor, error));
    span.before = cursor < span.before ? cursor : span.before;
    AUTO_DRAFT_CALLS struct store_draft_calls calls = {0};
    TRY(store_draft_calls_list(store, &span, (enum draft_call_kind)kind, only_failed != 0,
                               limit + 1, &calls, error));
    const struct viewer viewer = api_viewer(request);
    size_t shown = 0;
    for (size_t bytes = 0; shown < calls.count && shown < (size_t)limit && bytes < PAGE_BYTES;
         shown++) {
        json_t *view = NULL;
        TRY(render_draft_call(&viewer, store, &calls.items[shown], &view, &bytes, error));
        TRY(json_push(json_object_get(reply, "calls"), view, error));
    }
    return json_put(reply, "next_cursor",
                    shown == calls.count ? json_null()
                                         : json_sprintf("%" PRId64, calls.items[shown - 1].place),
                    error);
}

static enum status list_calls(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct stretch stretch = {0};
    TRY(find_stretch(request, &transaction, &stretch, error));
    AUTO_JSON json_t *reply = json_pack("{s[]}", "calls");
    TRY(put_calls(request, transaction.store, stretch.span, reply, error));
    TRY(put_totals(transaction.store, &stretch, reply, error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_draft_calls(struct request *request, struct error *error)
{
    return request_work(request, list_calls, NULL, error);
}

static enum status list_hosts(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct stretch stretch = {0};
    TRY(find_stretch(request, &transaction, &stretch, error));
    AUTO_JSON json_t *reply = NULL;
    TRY(render_draft_hosts(transaction.store, &stretch.span, &reply, error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_draft_hosts(struct request *request, struct error *error)
{
    return request_work(request, list_hosts, NULL, error);
}
