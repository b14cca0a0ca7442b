/* Searching actions. */
#include "gateway/api/activity.h"

#include <inttypes.h>

#include "approvals/query/text_search.h"
#include "approvals/queue/queue.h"
#include "approvals/store/actions.h"
#include "base/text.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/render/summary.h"

#define PAGE_BYTES (16 * MIB) /* a page ends early once it holds this much */
#define ALLOWANCE 200000
#define MOST_TOOLS 5000

enum status api_query_word(const struct request *request, const char *name,
                           const char *const *words, size_t count, int *place, struct error *error)
{
    const char *word = request_query(request, name);
    int found = word == NULL ? *place : text_index_of(slice_of(word), words, count);
    if (found >= 0) {
        *place = found;
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer choices = buffer_make(KIB);
    for (size_t at = 0; at < count; at++) {
        buffer_printf(&choices, "%s%s", at == 0 ? "" : ", ", words[at]);
    }
    return fail(error, STATUS_INVALID, "\"%s\" must be one of: %s", name, buffer_text(&choices));
}

const char *api_agent_in_query(const struct request *request)
{
    const char *name = request_query(request, "agent");
    if (name == NULL || strcmp(name, ACTOR_OPERATOR) == 0) {
        return name;
    }
    const struct principal *named =
        snapshot_find_name(request->snapshot, PRINCIPAL_AGENT, slice_of(name));
    return named == NULL ? "" : named->id.text;
}

static void read_person(const struct request *request, const char *parameter, struct id *id,
                        struct search *search)
{
    const char *name = request_query(request, parameter);
    if (name != NULL) {
        const struct principal *person =
            snapshot_find_name(request->snapshot, PRINCIPAL_USER, slice_of(name));
        *id = id_from(person == NULL ? NULL : person->id.text);
        search->is_complete |= person == NULL;
    }
}

/* A name that nobody has matches nothing, so that an agent cannot find out who exists. */
static void read_names(const struct request *request, struct search *search)
{
    const char *agent = api_agent_in_query(request);
    search->agent = request->caller->kind == PRINCIPAL_AGENT ? request->caller_id : id_from(agent);
    search->is_complete = agent != NULL && (agent[0] == '\0' || !id_is(&search->agent, agent));

    read_person(request, "person", &search->person, search);
    read_person(request, "approved_by", &search->approver, search);
    read_person(request, "rejected_by", &search->rejecter, search);
}

static enum status read_text(const struct request *request, struct search *search,
                             struct error *error)
{
    struct slice text = slice_of(request_query(request, "q"));
    if (text.length > TEXT_SEARCH_LONGEST) {
        return fail(error, STATUS_INVALID, "\"q\" has at most %d bytes", TEXT_SEARCH_LONGEST);
    }
    search->text = text.length == 0 ? NULL : text.data;
    return STATUS_OK;
}

enum status api_read_search(const struct request *request, struct search *search,
                            struct error *error)
{
    const char *status = request_query(request, "status");
    search->status = action_status_parse(slice_of(status));
    if (status != NULL && search->status == ACTION_NONE) {
        const char *likely =
            text_likely_word(slice_of(status), ACTION_STATUS_NAMES, ACTION_STATUS_COUNT);
        return fail(error, STATUS_INVALID, "\"%s\" is not a status; try \"%s\"", status,
                    likely == NULL ? "pending" : likely);
    }
    search->tool = request_query(request, "tool");
    const char *parent = request_query(request, "parent");
    if (parent != NULL && !id_is_valid(ID_ACTION, slice_of(parent))) {
        return fail(error, STATUS_INVALID, "\"parent\" must be the id of an action");
    }
    search->parent = id_from(parent);
    read_names(request, search);
    TRY(read_text(request, search, error));
    static const char *const yes[] = {"true"};
    int place = 0;
    TRY(api_query_word(request, "approved", yes, COUNT_OF(yes), &place, error));
    search->needs_approval = request_query(request, "approved") != NULL;

    struct audit_range range = {0};
    TRY(request_query_range(request, &range, error));
    search->from = id_floor(ID_ACTION, range.from_ms);
    search->before = range.to_ms == 0 ? id_from(NULL) : id_floor(ID_ACTION, range.to_ms + 1);
    const char *cursor = request_query(request, "cursor");
    if (cursor != NULL && !id_is_valid(ID_ACTION, slice_of(cursor))) {
        return fail(error, STATUS_INVALID, "\"cursor\" must be the next_cursor of an earlier page");
    }
    if (cursor != NULL && (range.to_ms == 0 || strcmp(cursor, search->before.text) < 0)) {
        search->before = id_from(cursor);
    }
    return STATUS_OK;
}

struct page {
    int64_t room;
    bool is_light;
    struct buffer text;
    size_t read_bytes; /* of the arguments behind its summaries */
    struct id last;    /* the last action in it */
    bool is_full;      /* and another matches */
    int64_t erased;    /* among the actions that it has passed */
};

static void page_release(struct page *page)
{
    buffer_release(&page->text);
}

static enum status add_to_page(const struct request *request, const struct transaction *transaction,
                               const struct search_match *match, struct page *page,
                               struct error *error)
{
    const struct viewer viewer = api_viewer(request);
    AUTO_JSON json_t *view = NULL;
    if (page->is_light) {
        AUTO_ACTION_HEADER struct action_header header = {0};
        TRY(action_header_load(transaction->store, match->record, ACTION_HEADER_BRIEF, &header,
                               error));
        TRY(render_summary(&viewer, transaction, &header, &view, error));
        page->read_bytes += header.request_bytes;
    } else {
        AUTO_ACTION struct action action = {0};
        TRY(queue_load(transaction, match->id.text, &action, error));
        TRY(render_action(&viewer, &action, &view, error));
    }
    buffer_append_text(&page->text, page->last.text[0] == '\0' ? "" : ",");
    json_append(&page->text, view);
    page->last = match->id;
    page->room--;
    return STATUS_OK;
}

static enum status fill_page(const struct request *request, const struct transaction *transaction,
                             struct search *search, struct page *page, struct error *error)
{
    for (;;) {
        const struct search_match *match = NULL;
        TRY(search_next(transaction, search, &match, error));
        page->is_full = match != NULL && (page->room == 0 || page->text.length >= PAGE_BYTES ||
                                          page->read_bytes >= API_ARGUMENT_BYTES_READ);
        page->erased = page->is_full ? page->erased : search->erased;
        if (match == NULL || page->is_full) {
            return STATUS_OK;
        }
        TRY(add_to_page(request, transaction, match, page, error));
    }
}

static enum status list(struct request *request, struct error *error)
{
    static const char *const views[] = {"full", "summary"};
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    struct search search = {.allowance = ALLOWANCE};
    TRY(api_read_search(request, &search, error));
    int view = 0;
    TRY(api_query_word(request, "view", views, COUNT_OF(views), &view, error));
    CLEANUP(page_release)
    struct page page = {
        .room = API_DEFAULT_PAGE, .is_light = view == 1, .text = buffer_make(2 * AUDIT_LINE_LIMIT)};
    TRY(request_query_integer(request, "limit", 1, API_LARGEST_PAGE, &page.room, error));

    struct buffer *text = &page.text;
    buffer_append_text(text, "{\"actions\":[");
    TRY(fill_page(request, &transaction, &search, &page, error));
    bool is_partial = !page.is_full && !search.is_complete;
    if (page.is_full || is_partial) {
        buffer_printf(text, "],\"next_cursor\":\"%s\"",
                      is_partial ? search.before.text : page.last.text);
    } else {
        buffer_append_text(text, "],\"next_cursor\":null");
    }
    if (search.text != NULL) {
        buffer_printf(text, ",\"erased\":%" PRId64, page.erased);
    }
    buffer_printf(text, ",\"partial\":%s,\"last_record\":%" PRId64 "}\n",
                  is_partial ? "true" : "false", transaction.head.size - 1);
    TRY(buffer_check(text, error));
    return request_reply(request, MHD_HTTP_OK, "application/json", buffer_slice(text), error);
}

/* On a worker, since a filter that few actions match reads many rows. */
enum status api_list(struct request *request, struct error *error)
{
    return request_work(request, list, NULL, error);
}

static enum status put_time_of_end(struct store *store, bool is_oldest, json_t *reply,
                                   struct error *error)
{
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_actions_list(store,
                           &(struct store_action_filter){.limit = 1, .is_oldest_first = is_oldest},
                           &ids, error));
    const struct id id = id_from(ids.count == 0 ? NULL : ids.items[0]);
    return json_put(reply, is_oldest ? "first_at" : "last_at",
                    ids.count == 0 ? json_null() : json_string(clock_format(id_time_ms(&id)).text),
                    error);
}

static enum status describe_activity(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    AUTO_STRINGS struct string_list tools = {0};
    TRY(store_actions_tools(transaction.store, MOST_TOOLS, &tools, error));
    AUTO_JSON json_t *reply = json_pack("{so}", "tools", json_from_strings(&tools));
    TRY(put_time_of_end(transaction.store, true, reply, error));
    TRY(put_time_of_end(transaction.store, false, reply, error));
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_activity(struct request *request, struct error *error)
{
    return request_work(request, describe_activity, NULL, error);
}
