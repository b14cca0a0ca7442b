/*
 * Whether an agent asked for the same thing before. The arguments themselves are compared: an index
 * of their hashes would slow every submission, and confirm guesses after they are erased.
 */
#include "approvals/query/search.h"
#include "approvals/queue/queue.h"
#include "approvals/store/actions.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/render/summary.h"

#define LOOK_BACK_MS (7 * DAY_MS)
#define MOST_SHOWN 10
#define ALLOWANCE 50000
#define MOST_COMPARED 2000
#define MOST_COMPARED_BYTES (16 * MIB)
#define CHANGE_SET_BYTES MIB /* what each that is compared counts for */

static enum status load_subject(const struct request *request, struct store *store,
                                struct action_header *subject, struct error *error)
{
    const char *id = request->parameters[0];
    int64_t record = 0;
    TRY(store_action_find(store, id, &record, error));
    if (record == 0) {
        return queue_fail_missing(error, id);
    }
    TRY(action_header_load(store, record, ACTION_HEADER_ARGUMENTS, subject, error));
    if (request->caller->kind == PRINCIPAL_AGENT &&
        !id_is(&request->caller_id, subject->action.agent)) {
        return queue_fail_missing(error, id);
    }
    return STATUS_OK;
}

/* The arguments of a submit_draft are only the agent's word for what it submits. */
static enum status submits_the_same(const struct transaction *transaction,
                                    const struct action *subject, const struct id *earlier_id,
                                    bool *does, struct error *error)
{
    AUTO_ACTION struct action later = {0};
    AUTO_ACTION struct action earlier = {0};
    TRY(queue_load_outline(transaction, subject->id.text, &later, error));
    TRY(queue_load_outline(transaction, earlier_id->text, &earlier, error));
    /* The hash of a listing fixes every entry. */
    if (json_object_get(later.outline, "listing") != NULL &&
        json_object_get(earlier.outline, "listing") != NULL) {
        *does = json_same(earlier.outline, later.outline);
        return STATUS_OK;
    }
    if ((later.outline == NULL) != (earlier.outline == NULL)) {
        *does = false;
        return STATUS_OK;
    }
    action_release(&later);
    action_release(&earlier);
    TRY(queue_load(transaction, subject->id.text, &later, error));
    TRY(queue_load(transaction, earlier_id->text, &earlier, error));
    *does = json_same(earlier.changes, later.changes) &&
            (earlier.git == later.git || json_same(earlier.git, later.git));
    return STATUS_OK;
}

/* `reached` is the oldest action that was looked at, or empty if the search got to its end. */
static enum status collect(const struct viewer *viewer, const struct transaction *transaction,
                           const struct action *subject, json_t *repeats, struct id *reached,
                           struct error *error)
{
    struct store *store = transaction->store;
    struct search search = {
        .agent = id_from(subject->agent),
        .tool = subject->tool,
        .from = id_floor(ID_ACTION, id_time_ms(&subject->id) - LOOK_BACK_MS),
        .before = subject->id,
        .allowance = ALLOWANCE,
        .is_complete = subject->args == NULL,
    };
    size_t bytes = 0;
    for (size_t compared = 0;; compared++) {
        const struct search_match *match = NULL;
        TRY(search_next(transaction, &search, &match, error));
        if (match == NULL) {
            *reached = search.is_complete ? id_from(NULL) : search.before;
            return STATUS_OK;
        }
        if (compared == MOST_COMPARED || bytes >= MOST_COMPARED_BYTES ||
            json_array_size(repeats) == MOST_SHOWN) {
            return STATUS_OK;
        }
        AUTO_ACTION_HEADER struct action_header earlier = {0};
        TRY(action_header_load(store, match->record, ACTION_HEADER_ARGUMENTS, &earlier, error));
        bytes += earlier.request_bytes;
        *reached = match->id;
        bool is_same = json_same(earlier.action.args, subject->args) &&
                       (earlier.action.parent == NULL) == (subject->parent == NULL);
        if (is_same && action_submits_draft(subject)) {
            TRY(submits_the_same(transaction, subject, &match->id, &is_same, error));
            bytes += CHANGE_SET_BYTES;
        }
        if (is_same) {
            json_t *summary = NULL;
            TRY(render_summary_at(viewer, transaction, match->record, &summary, error));
            TRY(json_push(repeats, summary, error));
        }
    }
}

static enum status find_repeats(struct request *request, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    AUTO_ACTION_HEADER struct action_header subject = {0};
    TRY(load_subject(request, transaction.store, &subject, error));
    const struct viewer viewer = api_viewer(request);
    AUTO_JSON json_t *repeats = json_array();
    struct id reached = {0};
    TRY(collect(&viewer, &transaction, &subject.action, repeats, &reached, error));

    bool is_partial = reached.text[0] != '\0';
    int64_t since_ms =
        is_partial ? id_time_ms(&reached) : id_time_ms(&subject.action.id) - LOOK_BACK_MS;
    AUTO_JSON json_t *reply = json_pack("{sO ss sb}", "actions", repeats, "since",
                                        clock_format(since_ms).text, "partial", is_partial);
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

enum status api_repeats(struct request *request, struct error *error)
{
    return request_work(request, find_repeats, NULL, error);
}
