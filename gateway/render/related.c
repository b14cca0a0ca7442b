#include "gateway/render/related.h"

#include "approvals/ledger/action_header.h"
#include "approvals/query/voters.h"
#include "approvals/run/drafts.h"
#include "approvals/run/plan_forecast.h"
#include "approvals/run/plans.h"
#include "approvals/store/actions.h"
#include "approvals/store/interpreters.h"
#include "gateway/render/draft_calls.h"
#include "gateway/render/outcome.h"
#include "gateway/render/requests.h"

/* The last of them has its own earlier calls, so all can be reached. */
#define MOST_EARLIER_CALLS 100
#define EARLIER_CALLS_BYTES MIB

/* A client that follows an edit never sees the original, whose run may have left changes. */
static enum status put_before_edit(const struct viewer *viewer,
                                   const struct transaction *transaction,
                                   const struct action *action, json_t *view, struct error *error)
{
    AUTO_BUFFER struct buffer words = buffer_make(MIB);
    for (struct id id = id_from(action->supersedes); id.text[0] != '\0' && words.length == 0;) {
        AUTO_ACTION struct action original = {0};
        TRY(queue_load_outline(transaction, id.text, &original, error));
        if (action_first_gate(&original) != original.gate) {
            outcome_append_changes(&words, &original, render_withholds(viewer, &original));
        }
        id = id_from(original.supersedes);
    }
    TRY(buffer_check(&words, error));
    return words.length == 0
               ? STATUS_OK
               : json_put(view, "before_edit", json_from_bytes(buffer_slice(&words)), error);
}

/* What an edit replaced, and what its editor said. */
static enum status put_original(const struct viewer *viewer, const struct transaction *transaction,
                                const struct action *edit, json_t *view, struct error *error)
{
    if (edit->supersedes == NULL || viewer_is_agent(viewer)) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action original = {0};
    TRY(queue_load_outline(transaction, edit->supersedes, &original, error));
    return json_put(view, "original",
                    json_pack("{sO? ss* sO*}", "args", original.args, "comment",
                              original.stop_comment, "edited",
                              original.supersedes == NULL ? NULL : json_true()),
                    error);
}

/* Whose votes on another action let this one through: those that gave its grant, or on its plan. */
static enum status put_approved_under(const struct viewer *viewer,
                                      const struct transaction *transaction,
                                      const struct action *action, json_t *view,
                                      struct error *error)
{
    AUTO_VOTERS struct voters voters = {0};
    TRY(voters_find(transaction->store, viewer->snapshot, action, &voters, error));
    AUTO_STRINGS struct string_list names = {0};
    const char *through = NULL;
    for (const struct voter *voter = voters.items; voter < voters.items + voters.count; voter++) {
        if (voter->how != VOTER_BY_VOTE) {
            through = voter->through.text;
            const char *name = snapshot_name_of(viewer->snapshot, voter->user.text);
            TRY(string_list_include(&names, slice_of(name), error));
        }
    }
    return through == NULL
               ? STATUS_OK
               : json_put(view, "approved_under",
                          json_pack("{ss so}", "action", through, "by", json_from_strings(&names)),
                          error);
}

static enum status put_forecast(const struct forecast *forecast, json_t *step, struct error *error)
{
    json_t *shown = json_pack("{ss}", "outcome", FORECAST_OUTCOME_NAMES[forecast->outcome]);
    TRY(json_put(step, "forecast", shown, error));
    struct slice remark = slice_of(forecast->remark.message);
    return remark.length == 0
               ? STATUS_OK
               : json_put(shown, forecast->outcome == FORECAST_ASKS ? "because" : "may_ask",
                          json_from_bytes(remark), error);
}

static enum status put_forecasts(const struct transaction *transaction, const struct action *plan,
                                 json_t *steps, struct error *error)
{
    struct plan graph = {0};
    TRY(plan_read(plan->args, &graph, error));
    struct plan_set begun = {0};
    for (size_t at = 0; at < graph.count; at++) {
        if (!json_is_null(json_object_get(json_array_get(steps, at), "action"))) {
            plan_set_add(&begun, at);
        }
    }
    AUTO_FREE struct forecast *forecasts = calloc(PLAN_MOST_STEPS, sizeof *forecasts);
    if (forecasts == NULL) {
        return fail_memory(error);
    }
    TRY(plan_forecast(transaction, plan, &graph, &begun, forecasts, error));
    for (size_t at = 0; at < graph.count; at++) {
        TRY(plan_set_has(&begun, at)
                ? STATUS_OK
                : put_forecast(&forecasts[at], json_array_get(steps, at), error));
    }
    return STATUS_OK;
}

static enum status put_steps(const struct viewer *viewer, const struct transaction *transaction,
                             const struct action *plan, json_t *view, struct error *error)
{
    struct store_steps born;
    TRY(store_steps_read(transaction->store, plan->id.text, &born, error));
    json_t *steps = json_array();
    TRY(json_put(view, "steps", steps, error));
    const json_t *written = json_object_get(plan->args, "steps");
    for (size_t at = 0; at < json_array_size(written) && at < PLAN_MOST_STEPS; at++) {
        AUTO_ACTION struct action action = {0};
        AUTO_JSON json_t *shown = NULL;
        if (born.items[at].status != ACTION_NONE) {
            TRY(viewer->outlines && !viewer_is_agent(viewer)
                    ? queue_load_outline_at(transaction, born.items[at].record, &action, error)
                    : queue_load_at(transaction, born.items[at].record, &action, error));
            TRY(render_action(viewer, &action, &shown, error));
            TRY(render_put_stop_notice(viewer, transaction->store, &action, shown, error));
            TRY(put_before_edit(viewer, transaction, &action, shown, error));
            TRY(put_original(viewer, transaction, &action, shown, error));
            TRY(render_put_requests(viewer, transaction, &action, shown, error));
        }
        TRY(json_push(steps,
                      json_pack("{ss sO?}", "id", json_get_text(json_array_get(written, at), "id"),
                                "action", shown),
                      error));
    }
    bool goes_on = !action_status_is_final(plan->status) && !plan->is_stopping && written != NULL;
    return goes_on && !viewer_is_agent(viewer) ? put_forecasts(transaction, plan, steps, error)
                                               : STATUS_OK;
}

static enum status put_earlier_calls(const struct transaction *transaction,
                                     const struct action *call, json_t *view, struct error *error)
{
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_calls_before(transaction->store, call->interpreter_id, action_first_record(call),
                           MOST_EARLIER_CALLS + 1, &ids, error));
    json_t *calls = json_array();
    TRY(json_put(view, "earlier_calls", calls, error));
    size_t bytes = 0;
    for (size_t at = 0; at < ids.count && at < MOST_EARLIER_CALLS && bytes < EARLIER_CALLS_BYTES;
         at++) {
        int64_t record = 0;
        AUTO_ACTION_HEADER struct action_header header = {0};
        TRY(store_action_find(transaction->store, ids.items[at], &record, error));
        TRY(action_header_load(transaction->store, record, ACTION_HEADER_ARGUMENTS, &header,
                               error));
        const struct action *earlier = &header.action;
        bytes += header.request_bytes;
        if (json_array_insert_new(calls, 0,
                                  json_pack("{ss ss sb sO?}", "id", earlier->id.text, "status",
                                            ACTION_STATUS_NAMES[earlier->status], "ran",
                                            earlier->node != NULL, "args", earlier->args)) != 0) {
            return fail_memory(error);
        }
    }
    return json_put(view, "earlier_calls_cut", json_boolean(json_array_size(calls) < ids.count),
                    error);
}

static enum status put_obstacle(const struct transaction *transaction, const struct action *call,
                                json_t *view, struct error *error)
{
    struct id held;
    TRY(store_call_held_before(transaction->store, call->interpreter_id, action_first_record(call),
                               &held, error));
    return held.text[0] == '\0' ? STATUS_OK
                                : json_put(view, "waits_for", json_string(held.text), error);
}

enum status render_put_related(const struct viewer *viewer, struct ledger *ledger,
                               const struct action *action, json_t *view, struct error *error)
{
    bool is_for_person = viewer->principal == NULL || viewer->principal->kind == PRINCIPAL_USER;
    bool is_waiting = action->interpreter_id != 0 && action->status == ACTION_APPROVED;
    bool shows_calls = action->interpreter_id != 0 && is_for_person;
    bool shows_voters = (action->grant != NULL || action->is_covered) && is_for_person;
    if (!plan_is_tool(action->tool) && !is_waiting && !shows_calls && !shows_voters &&
        action->supersedes == NULL && drafts_stop_told_by(action) == 0 && action->parent == NULL &&
        !render_may_have_requests(action)) {
        return STATUS_OK;
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(ledger, &transaction, error));
    if (plan_is_tool(action->tool)) {
        return put_steps(viewer, &transaction, action, view, error);
    }
    TRY(render_put_stop_notice(viewer, transaction.store, action, view, error));
    TRY(put_before_edit(viewer, &transaction, action, view, error));
    TRY(put_original(viewer, &transaction, action, view, error));
    TRY(render_put_requests(viewer, &transaction, action, view, error));
    TRY(shows_voters ? put_approved_under(viewer, &transaction, action, view, error) : STATUS_OK);
    TRY(is_waiting ? put_obstacle(&transaction, action, view, error) : STATUS_OK);
    return shows_calls ? put_earlier_calls(&transaction, action, view, error) : STATUS_OK;
}
