/* A request's way from its submission to its end. request_reuse.c finds the earlier ones. */
#include "approvals/run/requests.h"

#include "approvals/ledger/action_header.h"
#include "approvals/queue/admission.h"
#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"
#include "approvals/run/request_reuse.h"
#include "approvals/store/drafts.h"
#include "approvals/store/interpreters.h"
#include "approvals/store/requests.h"

static const char *own_node(const struct transaction *transaction)
{
    return ledger_node(transaction->ledger)->text;
}

/* STATUS_CONFLICT unless code of this run may still be at work. A header will do. */
static enum status check_may_ask(const struct transaction *transaction, const struct action *run,
                                 const char *agent, struct error *error)
{
    if (strcmp(run->agent, agent) != 0 || !action_has_started_code(run)) {
        return fail(error, STATUS_CONFLICT, "%s is no run of this agent's code", run->id.text);
    }
    if (run->status == ACTION_RUNNING && run->is_stopping) {
        return fail(error, STATUS_CONFLICT, "its run is being stopped");
    }
    if (run->draft == NULL) {
        return run->status == ACTION_RUNNING && run->gate == GATE_RUN
                   ? STATUS_OK
                   : fail(error, STATUS_CONFLICT, "its run has ended");
    }
    struct store_draft draft;
    TRY(store_draft_read(transaction->store, run->draft, &draft, error));
    return draft.id.text[0] == '\0' || draft.is_stopping
               ? fail(error, STATUS_CONFLICT, "its draft was stopped or discarded")
               : STATUS_OK;
}

/* Their functions and threads live on. In a draft, that has its own list of who had a part. */
static enum status bar_for_earlier_calls(const struct transaction *transaction,
                                         const struct action *run, struct string_list *barred,
                                         struct error *error)
{
    if (run->interpreter_id == 0 || run->draft != NULL) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_calls_before(transaction->store, run->interpreter_id, action_first_record(run),
                           INT32_MAX, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        AUTO_ACTION_HEADER struct action_header call = {0};
        TRY(action_header_find(transaction->store, ids.items[at], &call, error));
        TRY(action_has_started_code(&call.action)
                ? string_list_merge(barred, &call.action.barred, error)
                : STATUS_OK);
    }
    return STATUS_OK;
}

static enum status inherit(const struct transaction *transaction,
                           const struct submission *submission, struct admission *admission,
                           struct error *error)
{
    const struct policy_action *asked = &submission->asked;
    bool is_by_code = submission->request.parent != NULL;
    if (admission->is_forecast && !is_by_code) {
        return STATUS_OK; /* it may be about what code would send, with no run to send it */
    }
    if (asked->sender !=
            (is_by_code ? run_context_sender(&submission->context) : POLICY_SENT_BY_AGENT) ||
        (is_by_code && tool_kind_of(asked->tool) != TOOL_HTTP_REQUEST)) {
        return fail(error, STATUS_INVALID, "it was decided for another sender than its own");
    }
    if (!is_by_code) {
        return STATUS_OK;
    }
    struct action *parent = &admission->parent;
    TRY(queue_load_outline(transaction, submission->request.parent, parent, error));
    TRY(check_may_ask(transaction, parent, submission->agent->id.text, error));
    if (parent->context.network == RUN_NETWORK_NONE) {
        return fail(error, STATUS_CONFLICT, "its run has no network");
    }
    admission->conversation = parent->conversation;
    admission->on_behalf_of = parent->on_behalf_of;
    TRY(submission->decision.effect == POLICY_ASK
            ? bar_for_earlier_calls(transaction, parent, &admission->barred, error)
            : STATUS_OK);
    return request_reuse_add_barred(transaction, parent, &admission->barred, error);
}

static enum status end(struct transaction *transaction, struct action *action,
                       const struct request_outcome *outcome, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_object()};
    if (outcome->http_status != 0) {
        TRY(json_put(entry.record, "http_status", json_integer(outcome->http_status), error));
    }
    if (outcome->http_status != 0 || outcome->status == ACTION_SUCCEEDED) {
        TRY(json_put(entry.contents, "result",
                     json_pack("{sO* sO*}", "status", json_object_get(entry.record, "http_status"),
                               "url", json_object_get(action->args, "url")),
                     error));
    }
    /* Whoever asked for a stop has said why already. */
    if (outcome->cause != NULL && !(action->is_stopping && outcome->status == ACTION_CANCELLED)) {
        TRY(json_put(entry.contents, "cause", json_from_bytes(slice_of(outcome->cause)), error));
    }
    const struct transition transition = {
        .type = RECORD_ENDED, .actor = ACTOR_GATEWAY, .status = outcome->status};
    return transition_take(transaction, action, &transition, &entry, error);
}

/* For one that is approved, and has passed its recheck. */
static enum status start(struct transaction *transaction, struct action *action, const char *run,
                         struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss ss*}", "node", own_node(transaction), "gate",
                  ACTION_GATE_NAMES[GATE_RUN], "digest", action->gates[GATE_RUN].digest, "used_by",
                  strcmp(run, action->parent) == 0 ? NULL : run),
        json_object(),
    };
    TRY(transition_put_snapshot(transaction, entry.record, error));
    const struct transition transition = {
        .type = RECORD_STARTED, .actor = ACTOR_GATEWAY, .status = ACTION_RUNNING};
    TRY(transition_take(transaction, action, &transition, &entry, error));
    return action_is_connection(action)
               ? end(transaction, action, &(struct request_outcome){ACTION_SUCCEEDED, 0, NULL},
                     error)
               : STATUS_OK;
}

/* Whoever waits on a run, or on its plan, is told which of its requests wait for people. */
static enum status wake_run(struct transaction *transaction, const char *run, struct error *error)
{
    transaction->wakes_nodes = true;
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(action_header_find(transaction->store, run, &header, error));
    const char *plan = header.action.plan;
    TRY(plan == NULL ? STATUS_OK
                     : string_list_include(&transaction->moved_actions, slice_of(plan), error));
    return string_list_include(&transaction->moved_actions, slice_of(run), error);
}

static enum request_state state_of(const struct action *action)
{
    switch (action->status) {
    case ACTION_PENDING:
        return REQUEST_PENDING;
    case ACTION_APPROVED:
    case ACTION_RUNNING:
        return REQUEST_GOING;
    case ACTION_REJECTED:
        return REQUEST_REJECTED;
    case ACTION_SUCCEEDED:
        return !action_is_connection(action)                ? REQUEST_OVER
               : json_get_boolean(action->args, "unlisted") ? REQUEST_OPEN_FOR_DRAFT
                                                            : REQUEST_OPEN_FOR_RUN;
    default:
        return REQUEST_OVER;
    }
}

static enum status proceed(struct transaction *transaction, const struct submission *submission,
                           struct action *action, struct error *error)
{
    const char *run = submission->request.parent;
    if (run == NULL || (submission->is_repeat && action_status_is_final(action->status))) {
        return STATUS_OK;
    }
    bool waits = action->status == ACTION_PENDING;
    const struct store_request row = {
        .run = run,
        .action = action->id.text,
        .state = state_of(action),
        .node = own_node(transaction),
        .waits_until_ms = waits ? transaction->now_ms + submission->request.hold_ms : 0,
    };
    TRY(store_request_put(transaction->store, &row, error));
    if (waits) {
        transaction->schedule_changed = true; /* the run gives back its slot */
        return wake_run(transaction, run, error);
    }
    return action->status == ACTION_APPROVED ? start(transaction, action, run, error) : STATUS_OK;
}

static enum status stop_all(struct transaction *transaction, struct store_request_filter filter,
                            const char *actor, const char *cause, const char *comment,
                            struct error *error)
{
    filter.states[0] = REQUEST_PENDING;
    filter.states[1] = REQUEST_GOING;
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_requests_list(transaction->store, &filter, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        AUTO_ACTION struct action request = {0};
        enum status status = queue_load(transaction, ids.items[at], &request, error);
        if (status == STATUS_OK && !action_status_is_final(request.status)) {
            TRY(transition_stop(transaction, &request, actor, cause, comment, error));
        }
        /* One with damaged records can never start, and must not keep a freeze from holding. */
        TRY(status == STATUS_CORRUPT ? STATUS_OK : status);
    }
    return STATUS_OK;
}

enum status requests_stop_in_draft(struct transaction *transaction, const char *draft,
                                   const char *actor, const char *cause, const char *comment,
                                   struct error *error)
{
    return stop_all(transaction, (struct store_request_filter){.draft = draft}, actor, cause,
                    comment, error);
}

static enum status freeze(struct transaction *transaction, const char *agent, struct error *error)
{
    return stop_all(transaction, (struct store_request_filter){.agent = agent}, ACTOR_GATEWAY,
                    "It was stopped because its agent was frozen.", NULL, error);
}

/* Whoever waits on one of them is woken: an agent, or a client that has outlasted its run. */
static enum status let_clients_go(struct transaction *transaction, const char *run, const char *id,
                                  struct error *error)
{
    const struct store_request_filter filter = {
        {REQUEST_PENDING, REQUEST_GOING}, .action = id, .run = run, .awaited_at_ms = 1};
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_requests_list(transaction->store, &filter, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        transaction->wakes_nodes = true;
        TRY(string_list_include(&transaction->moved_actions, slice_of(ids.items[at]), error));
    }
    return ids.count == 0 ? STATUS_OK : store_requests_leave(transaction->store, run, id, error);
}

static enum status follow_run(struct transaction *transaction, const struct action *run,
                              struct error *error)
{
    const struct audit_entry *newest = &run->entries.items[run->entries.count - 1];
    if (audit_entry_is(newest, RECORD_STOPPING) ||
        (run->status == ACTION_CANCELLED && !run->is_stopping && run->superseded_by == NULL)) {
        return stop_all(transaction, (struct store_request_filter){.run = run->id.text},
                        json_get_text(newest->record, "actor"), "Its run was stopped.", NULL,
                        error);
    }
    /* Its next run may ask before its node has said that the clients left, and a dead one never
     * will. */
    bool has_lost_clients =
        run->draft == NULL ? run->status != ACTION_RUNNING : run->status == ACTION_UNKNOWN;
    return has_lost_clients ? let_clients_go(transaction, run->id.text, NULL, error) : STATUS_OK;
}

static enum status wake_runs(struct transaction *transaction, const struct action *request,
                             struct error *error)
{
    const struct store_request_filter filter = {{REQUEST_PENDING}, .action = request->id.text};
    AUTO_STRINGS struct string_list runs = {0};
    TRY(store_requests_list_runs(transaction->store, &filter, &runs, error));
    for (size_t at = 0; at < runs.count; at++) {
        TRY(wake_run(transaction, runs.items[at], error));
    }
    return STATUS_OK;
}

static enum status follow(struct transaction *transaction, const struct action *action,
                          struct error *error)
{
    if (action_has_started_code(action) && action->context.network > RUN_NETWORK_NONE) {
        return follow_run(transaction, action, error);
    }
    /* Its first row is added by proceed(), and a start leaves its state as it is. */
    if (action->parent == NULL || action->entries.count == 1 || action->status == ACTION_RUNNING) {
        return STATUS_OK;
    }
    TRY(action->node == NULL ? wake_runs(transaction, action, error) : STATUS_OK);
    return store_request_move(transaction->store, action->id.text,
                              action->used_by != NULL ? action->used_by : action->parent,
                              state_of(action), error);
}

const struct queue_observer REQUESTS_OBSERVER = {
    .inherit = inherit,
    .rejoin = request_reuse_find,
    .proceed = proceed,
    .follow = follow,
    .freeze = freeze,
};

enum status requests_start(struct transaction *transaction, const char *id, const char *run,
                           struct action *action, struct error *error)
{
    TRY(queue_load(transaction, id, action, error));
    TRY(transition_catch_up(transaction, action, error));
    if (action->node == NULL && action_status_is_final(action->status)) {
        return STATUS_OK;
    }
    AUTO_ACTION_HEADER struct action_header asker = {0};
    TRY(action_header_find(transaction->store, run, &asker, error));
    TRY(check_may_ask(transaction, &asker.action, action->agent, error));
    if (action->status == ACTION_PENDING) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list own = {0};
    if (action->node != NULL) {
        TRY(request_reuse_list_open(transaction, &asker.action, &own, error));
    } else {
        const struct store_request_filter filter = {{REQUEST_GOING}, .action = id, .run = run};
        TRY(store_requests_list(transaction->store, &filter, &own, error));
    }
    if (!string_list_has(&own, slice_of(id))) {
        return fail(error, STATUS_CONFLICT, "the approval of %s belongs to another request", id);
    }
    if (action->node != NULL) {
        return STATUS_OK;
    }
    enum status status = recheck_or_end(transaction, action, error);
    if (status != STATUS_OK) {
        return status == STATUS_CONFLICT ? STATUS_OK : status;
    }
    return start(transaction, action, run, error);
}

enum status requests_leave(struct transaction *transaction, const char *id, const char *run,
                           struct error *error)
{
    TRY(wake_run(transaction, run, error));
    return let_clients_go(transaction, run, id, error);
}

enum status requests_end(struct transaction *transaction, const char *id,
                         const struct request_outcome *outcome, struct action *action,
                         struct error *error)
{
    TRY(queue_load(transaction, id, action, error));
    if (action->status != ACTION_RUNNING ||
        !slice_is(slice_of(action->node), own_node(transaction))) {
        return fail(error, STATUS_CONFLICT, "this node has no lease on it, and it is %s",
                    ACTION_STATUS_NAMES[action->status]);
    }
    return end(transaction, action, outcome, error);
}

enum status requests_list_pending(const struct transaction *transaction, const char *run,
                                  struct string_list *ids, struct error *error)
{
    const struct store_request_filter filter = {{REQUEST_PENDING}, .run = run};
    return store_requests_list(transaction->store, &filter, ids, error);
}

enum status requests_find_waiting_run(const struct transaction *transaction, const char *id,
                                      struct id *run, struct error *error)
{
    const struct store_request_filter filter = request_reuse_awaiting(transaction, id);
    AUTO_STRINGS struct string_list runs = {0};
    TRY(store_requests_list_runs(transaction->store, &filter, &runs, error));
    *run = id_from(runs.count == 0 ? NULL : runs.items[0]);
    return STATUS_OK;
}

enum status requests_find_answer(const struct transaction *transaction, const char *run,
                                 const json_t *args, struct action *action, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header asker = {0};
    TRY(action_header_find(transaction->store, run, &asker, error));
    return request_reuse_find_answer(transaction, &asker.action, args, action, error);
}
