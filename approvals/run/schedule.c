/* Which approved action starts next, and what happens when a deadline comes. */
#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"
#include "approvals/run/draft_leases.h"
#include "approvals/run/interpreters.h"
#include "approvals/run/runs.h"
#include "approvals/store/actions.h"
#include "approvals/store/requests.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

#define MOST_PER_TRANSACTION 256
#define MOST_RESUMES 10

#define AUTO_SLOTS CLEANUP(store_slots_release)

void runs_release(struct runs *runs)
{
    for (size_t at = 0; at < runs->count; at++) {
        action_release(&runs->items[at]);
    }
    free(runs->items);
    *runs = (struct runs){0};
}

static enum status take_lease(struct transaction *transaction, const char *node, const char *type,
                              struct action *action, struct runs *started, struct error *error)
{
    bool is_plan = plan_is_tool(action->tool);
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss* ss ss}", "node", is_plan ? NULL : node, "gate",
                  ACTION_GATE_NAMES[action->gate], "digest", action->gates[action->gate].digest),
        json_object(),
    };
    TRY(transition_put_snapshot(transaction, entry.record, error));
    TRY(draft_leases_start_call(transaction, node, action, entry.record, error));
    if (action_status_is_final(action->status)) {
        return STATUS_OK;
    }
    if (action->interpreter_id != 0) {
        TRY(interpreters_start_call(transaction, node, action, entry.record, error));
    }
    const struct transition transition = {
        .type = type, .actor = ACTOR_GATEWAY, .status = ACTION_RUNNING};
    TRY(transition_take(transaction, action, &transition, &entry, error));
    if (is_plan) {
        return STATUS_OK;
    }
    struct action *run = LIST_PUSH(started->items, started->count);
    if (run == NULL) {
        return fail_memory(error);
    }
    *run = *action;
    *action = (struct action){0};
    return STATUS_OK;
}

/* Takes an action with damaged records out of the queue, where it would block all others. */
static enum status set_aside(struct transaction *transaction, const char *id, struct error *error)
{
    log_error("%s is set aside, and will not run: %s", id, error->message);
    struct store_action row = {.id = id, .status = ACTION_STATUS_NAMES[ACTION_UNKNOWN]};
    TRY(store_action_find(transaction->store, id, &row.record, error));
    return store_action_move(transaction->store, &row, row.record, error);
}

static enum status meet_deadline(struct transaction *transaction, const char *node,
                                 struct action *action, struct runs *started, struct error *error)
{
    if (action->status != ACTION_RUNNING) {
        return transition_catch_up(transaction, action, error);
    }
    if (action->gate == GATE_RUN) {
        TRY(runs_end_lost(transaction, action, error));
        return action->interpreter_id == 0
                   ? STATUS_OK
                   : interpreters_end(transaction, action->interpreter_id, ACTOR_GATEWAY,
                                      INTERPRETER_RESTART, error);
    }
    if (action->resumes >= MOST_RESUMES) {
        return transition_end(transaction, action, ACTION_UNKNOWN,
                              "Applying its changes was cut off again and again.", error);
    }
    return take_lease(transaction, node, RECORD_RESUMED, action, started, error);
}

enum status runs_sweep(struct transaction *transaction, const char *node, struct runs *started,
                       struct error *error)
{
    AUTO_STRINGS struct string_list due = {0};
    TRY(store_actions_due(transaction->store, transaction->now_ms, MOST_PER_TRANSACTION, &due,
                          error));
    for (size_t at = 0; at < due.count; at++) {
        AUTO_ACTION struct action action = {0};
        int64_t size_before = transaction->head.size;
        enum status status = queue_load(transaction, due.items[at], &action, error);
        if (status == STATUS_OK) {
            TRY(meet_deadline(transaction, node, &action, started, error));
            if (transaction->head.size == size_before) {
                status = fail(error, STATUS_CORRUPT, "the log gives it no such deadline");
            }
        }
        TRY(status == STATUS_CORRUPT ? set_aside(transaction, due.items[at], error) : status);
    }
    return STATUS_OK;
}

static bool must_wait_for(const struct store_slot *next, const struct store_slot *running)
{
    if (next->access == ACCESS_CALLS || running->access == ACCESS_CALLS) {
        return false;
    }
    bool share_files = next->folder[0] != '\0' && running->folder[0] != '\0' &&
                       (file_path_within(next->folder, running->folder) ||
                        file_path_within(running->folder, next->folder));
    bool one_writes = running->access >= ACCESS_WRITES || next->access >= ACCESS_WRITES;
    bool both_care = running->access != ACCESS_READS && next->access != ACCESS_READS;
    return share_files && (running->access == ACCESS_APPLIES || (one_writes && both_care));
}

/*
 * Whether the node has fewer runs of the same kind in progress than it may. One that waits for
 * people lends its slot, but no agent can have more than `most` by that.
 */
static bool has_room_for(const struct store_slot *next, const struct store_slots *running,
                         const char *node, size_t most)
{
    bool calls = next->access == ACCESS_CALLS;
    size_t count = 0;
    size_t own = 0;
    size_t lent = 0;
    for (size_t at = 0; at < running->count; at++) {
        const struct store_slot *slot = &running->items[at];
        if (id_is(&slot->node, node) && calls == (slot->access == ACCESS_CALLS) &&
            (!calls || strcmp(slot->folder, next->folder) == 0)) {
            count++;
            own += id_is(&slot->agent, next->agent.text);
            lent += slot->awaits_people && lent < RUNS_MOST_LENT;
        }
    }
    return calls ? count < RUNS_PER_SERVER : count - lent < most && own < most;
}

static enum status mark_those_that_wait(const struct transaction *transaction,
                                        struct store_slots *running, struct error *error)
{
    const struct store_request_filter filter = {{REQUEST_PENDING},
                                                .awaited_at_ms = transaction->now_ms};
    AUTO_STRINGS struct string_list waiting = {0};
    TRY(store_requests_list_runs(transaction->store, &filter, &waiting, error));
    for (size_t at = 0; at < running->count; at++) {
        struct store_slot *slot = &running->items[at];
        slot->awaits_people = string_list_has(&waiting, slice_of(slot->id.text));
    }
    return STATUS_OK;
}

/* The smaller rank goes first. */
struct rank {
    size_t agent_runs;
    int last_served;
    const struct store_slot *slot;
};

static bool ranks_before(const struct rank *left, const struct rank *right)
{
    if (left->agent_runs != right->agent_runs) {
        return left->agent_runs < right->agent_runs;
    }
    if (left->last_served != right->last_served) {
        return left->last_served < right->last_served;
    }
    return strcmp(left->slot->id.text, right->slot->id.text) < 0;
}

static int place_among(const struct string_list *served, const char *agent)
{
    return text_index_of(slice_of(agent), (const char *const *)served->items, served->count);
}

static const struct store_slot *choose(const struct snapshot *snapshot,
                                       const struct store_slots *line,
                                       const struct store_slots *running,
                                       const struct string_list *served, const char *node,
                                       size_t most)
{
    struct rank best = {0};
    for (size_t at = 0; at < line->count; at++) {
        const struct store_slot *slot = &line->items[at];
        struct rank rank = {.last_served = place_among(served, slot->agent.text), .slot = slot};
        bool must_wait = !has_room_for(slot, running, node, most);
        must_wait |= snapshot_is_frozen(snapshot, slot->agent.text);
        for (size_t other = 0; other < running->count; other++) {
            must_wait |= must_wait_for(slot, &running->items[other]);
            rank.agent_runs += id_is(&slot->agent, running->items[other].agent.text);
        }
        if (!must_wait && (best.slot == NULL || ranks_before(&rank, &best))) {
            best = rank;
        }
    }
    return best.slot;
}

/* Moves the agent to the end of those served. */
static enum status note_served(struct string_list *served, const char *agent, struct error *error)
{
    int place = place_among(served, agent);
    if (place < 0) {
        return string_list_add(served, slice_of(agent), error);
    }
    char *moved = served->items[place];
    memmove(&served->items[place], &served->items[place + 1],
            (served->count - place - 1) * sizeof moved);
    served->items[served->count - 1] = moved;
    return STATUS_OK;
}

static enum status release_to_caller(struct transaction *transaction, struct action *action,
                                     struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_object()};
    TRY(transition_put_snapshot(transaction, entry.record, error));
    TRY(transition_put_expiry(transaction, entry.record,
                              requirements_expiry_ms(&action->gates[GATE_RUN].requirements),
                              error));
    const struct transition transition = {
        .type = RECORD_RELEASED, .actor = ACTOR_GATEWAY, .status = ACTION_AUTHORIZED};
    return transition_take(transaction, action, &transition, &entry, error);
}

static enum status start(struct transaction *transaction, const char *node, const char *id,
                         struct runs *started, struct error *error)
{
    AUTO_ACTION struct action action = {0};
    enum status status = queue_load(transaction, id, &action, error);
    if (status == STATUS_OK && action.status != ACTION_APPROVED) {
        status = fail(error, STATUS_CORRUPT, "the log does not say that it is approved");
    }
    if (status != STATUS_OK) {
        return status == STATUS_CORRUPT ? set_aside(transaction, id, error) : status;
    }
    TRY(transition_catch_up(transaction, &action, error));
    if (action.status == ACTION_APPROVED) {
        status = recheck_or_end(transaction, &action, error);
    }
    if (action.status != ACTION_APPROVED || status != STATUS_OK) {
        return status == STATUS_CONFLICT ? STATUS_OK : status;
    }
    return action.enforcement == POLICY_ENFORCED_BY_CALLER
               ? release_to_caller(transaction, &action, error)
               : take_lease(transaction, node, RECORD_STARTED, &action, started, error);
}

/* Leaves `next` empty if nothing can start. */
static enum status take_turn(struct transaction *transaction, const char *node, size_t most,
                             struct string_list *served, struct id *next, struct error *error)
{
    AUTO_SLOTS struct store_slots running = {0};
    AUTO_SLOTS struct store_slots line = {0};
    TRY(store_actions_next_in_line(transaction->store, node, &line, error));
    if (line.items == NULL) {
        return STATUS_OK;
    }
    TRY(store_actions_running(transaction->store, &running, error));
    TRY(running.count >= most ? mark_those_that_wait(transaction, &running, error) : STATUS_OK);
    const struct store_slot *chosen =
        choose(transaction->snapshot, &line, &running, served, node, most);
    if (chosen == NULL) {
        return STATUS_OK;
    }
    *next = chosen->id;
    return note_served(served, chosen->agent.text, error);
}

enum status runs_start(struct transaction *transaction, const char *node, size_t most,
                       struct string_list *served, struct runs *started, struct error *error)
{
    for (;;) {
        struct id next = {0};
        TRY(take_turn(transaction, node, most, served, &next, error));
        int64_t record = 0;
        TRY(next.text[0] == '\0'
                ? STATUS_OK
                : store_action_claim(transaction->store, next.text, &record, error));
        if (record == 0) {
            return STATUS_OK;
        }
        TRY(start(transaction, node, next.text, started, error));
    }
}
