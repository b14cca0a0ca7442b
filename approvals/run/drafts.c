#include "approvals/run/drafts.h"

#include <inttypes.h>

#include "approvals/model/draft_barred.h"
#include "approvals/model/person_names.h"
#include "approvals/queue/limits.h"
#include "approvals/queue/transition.h"
#include "approvals/run/draft_calls.h"
#include "approvals/run/interpreters.h"
#include "approvals/run/requests.h"

#define LOST                                                                                       \
    "your earlier draft of this name, with all work that had not been applied. You now work in a " \
    "new one, made from the real workspace."

bool drafts_is_out_of_reach(const struct store_draft *draft)
{
    return draft->is_started && draft->node.text[0] == '\0';
}

void drafts_tell_out_of_reach(const struct store_draft *draft, struct error *cause)
{
    error_set(cause,
              "The files of draft \"%s\" are out of reach: the node that has them is down, or the "
              "gateway was restored or moved without them. This call did not run. Send it again "
              "once they are back, or call discard_draft to give them up.",
              draft->name);
}

const char *drafts_notice_of(const struct action *action)
{
    const char *why =
        json_get_text(action->entries.items[action->entries.count - 1].record, "anew");
    if (why == NULL) {
        return NULL;
    }
    return strcmp(why, DRAFT_DISCARDED) == 0 ? "A person discarded " LOST
                                             : "Retention or an erasure removed " LOST;
}

int64_t drafts_stop_told_by(const struct action *action)
{
    int64_t record = 0;
    for (size_t at = 0; at < action->entries.count && record == 0; at++) {
        record = json_get_integer(action->entries.items[at].record, "after_stop");
    }
    return record;
}

/* A plan only orders its steps, and a draft whose files are lost can still be discarded. */
static bool tool_needs_files(const char *tool)
{
    return !plan_is_tool(tool) && tool_kind_of(tool) != TOOL_DISCARD_DRAFT;
}

bool drafts_action_needs_files(const struct action *action)
{
    return action->draft != NULL && action->gate == GATE_RUN && tool_needs_files(action->tool);
}

static enum status check_current(const struct transaction *transaction,
                                 struct submission *submission, struct error *error)
{
    const struct run_context *context = &submission->context;
    if (context->draft_name == NULL) {
        return STATUS_OK;
    }
    struct store_draft found;
    TRY(store_draft_find(transaction->store, submission->agent->id.text, context->draft_name,
                         &found, error));
    const char *expected = submission->opens_draft ? NULL : context->draft;
    submission->is_outdated |= !slice_is(slice_of(expected), found.id.text);
    return STATUS_OK;
}

/* Throttles past the agent's limit on drafts. */
static enum status admit(const struct transaction *transaction, struct submission *submission,
                         struct error *loss, struct error *error)
{
    if (submission->context.draft == NULL) {
        return STATUS_OK;
    }
    if (!submission->opens_draft) {
        struct store_draft draft;
        TRY(store_draft_read(transaction->store, submission->context.draft, &draft, error));
        if (drafts_is_out_of_reach(&draft) && tool_needs_files(submission->asked.tool)) {
            drafts_tell_out_of_reach(&draft, loss);
        }
        return STATUS_OK;
    }
    AUTO_DRAFTS struct store_drafts open = {0};
    TRY(store_drafts_list(transaction->store, submission->agent->id.text, &open, error));
    int64_t most = submission->asked.profile->limits.drafts;
    if ((int64_t)open.count < most) {
        return STATUS_OK;
    }
    submission->retry_after_ms = LIMITS_RETRY_MS;
    return fail(error, STATUS_THROTTLED,
                "this agent is at its limit of %" PRId64 " drafts; use or discard one", most);
}

static enum status open_draft(struct transaction *transaction, const struct submission *submission,
                              struct error *error)
{
    const struct policy_draft *asked = &submission->asked.draft;
    struct store_draft draft = {
        .id = id_from(asked->id), .agent = submission->agent->id, .opened_ms = transaction->now_ms};
    slice_copy_into(slice_of(asked->name), draft.name, sizeof draft.name);
    TRY(file_path_format(&draft.workspace, error, "%s", asked->workspace));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss}", "draft", draft.id.text, "agent", draft.agent.text, "name",
                  draft.name),
        json_pack("{so}", "workspace", json_from_bytes(slice_of(asked->workspace))),
    };
    TRY(transaction_append(transaction, RECORD_DRAFT_OPENED, draft.agent.text, &entry, error));
    return store_draft_add(transaction->store, &draft, error);
}

/* Names the draft in the record, and opens it if this is its first action. */
static enum status join(struct transaction *transaction, const struct submission *submission,
                        json_t *record, struct error *error)
{
    if (submission->context.draft == NULL) {
        return STATUS_OK;
    }
    TRY(submission->opens_draft ? open_draft(transaction, submission, error) : STATUS_OK);
    return json_put(record, "draft", json_string(submission->context.draft), error);
}

static enum status follow_barred(struct store *store, const struct action *action,
                                 struct error *error)
{
    for (size_t at = 0; at < action->barred.count && draft_barred_is_extended(action); at++) {
        TRY(store_draft_barred_put(store, action->draft, action->barred.items[at], error));
    }
    return STATUS_OK;
}

enum status drafts_put_barred(const struct transaction *transaction, const struct action *action,
                              json_t *record, struct error *error)
{
    AUTO_STRINGS struct string_list people = {0};
    TRY(action_submits_draft(action)
            ? store_draft_barred_read(transaction->store, action->draft, &people, error)
            : STATUS_OK);
    AUTO_JSON json_t *further = json_array();
    for (size_t at = 0; at < people.count; at++) {
        if (!string_list_has(&action->barred, slice_of(people.items[at]))) {
            TRY(json_push(further, json_string(people.items[at]), error));
        }
    }
    return json_array_size(further) == 0 ? STATUS_OK
                                         : json_put(record, "barred", TAKE(further), error);
}

/* Keeps the index up with an action's newest record. */
static enum status follow(struct transaction *transaction, const struct action *action,
                          struct error *error)
{
    TRY(draft_calls_follow(transaction, action, error));
    if (action->draft == NULL) {
        return STATUS_OK;
    }
    struct store *store = transaction->store;
    TRY(follow_barred(store, action, error));
    const struct store_draft_action row = {
        .action = action->id.text,
        .draft = action->draft,
        .is_submission = action_submits_draft(action),
        .needs_files = drafts_action_needs_files(action),
        .applied_record = action->is_applied ? action_last_record(action) : 0,
    };
    if (action->entries.count == 1) {
        TRY(store_draft_action_add(store, &row, error));
    } else if (!action_status_is_final(action->status)) {
        return row.needs_files ? STATUS_OK : store_draft_action_move(store, &row, error);
    } else {
        TRY(row.is_submission && action->is_applied
                ? store_draft_action_move(store, &row, error)
                : store_draft_action_remove(store, row.action, error));
        /* A run that was stopped by a discard may have made the draft's folder again. */
        transaction->drafts_changed |= action->is_stopping;
    }
    bool writes = action->context.writes == RUN_WRITES_DRAFT && !row.is_submission;
    return store_draft_use(store, action->draft, transaction->now_ms,
                           writes ? action_last_record(action) : 0, error);
}

const struct queue_observer DRAFTS_OBSERVER = {
    .check_current = check_current,
    .admit = admit,
    .join = join,
    .follow = follow,
};

struct stopping {
    const char *actor;
    const char *cause;
    const char *comment;     /* or NULL */
    const char *spared;      /* the plan whose own step discards the draft, or NULL */
    bool spares_submissions; /* those that have their changes */
};

static enum status stop_actions(struct transaction *transaction, const struct store_draft *draft,
                                const struct stopping *stopping, struct error *error)
{
    TRY(requests_stop_in_draft(transaction, draft->id.text, stopping->actor, stopping->cause,
                               stopping->comment, error));
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_draft_actions_open(transaction->store, draft->id.text, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        AUTO_ACTION struct action action = {0};
        TRY(queue_load(transaction, ids.items[at], &action, error));
        if (action_status_is_final(action.status) || id_is(&action.id, stopping->spared) ||
            (stopping->spares_submissions && action.gate == GATE_CHANGES)) {
            continue;
        }
        TRY(transition_stop(transaction, &action, stopping->actor, stopping->cause,
                            stopping->comment, error));
        TRY_OBSERVERS(cancel, transaction, &action, stopping->actor, error);
    }
    return interpreters_end_in_draft(transaction, draft->agent.text, draft->id.text,
                                     stopping->actor, error);
}

static enum status end(struct transaction *transaction, const struct store_draft *draft,
                       const char *actor, const char *why, const char *spared, struct error *error)
{
    const struct stopping stopping = {actor, "Its draft was discarded.", .spared = spared};
    TRY(stop_actions(transaction, draft, &stopping, error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss ss}", "draft", draft->id.text, "agent", draft->agent.text, "name",
                  draft->name, "why", why),
        json_object(),
    };
    TRY(transaction_append(transaction, RECORD_DRAFT_ENDED, actor, &entry, error));
    transaction->drafts_changed = true;
    transaction->schedule_changed = true;
    return store_draft_end(transaction->store, draft, id_is(&draft->agent, actor) ? NULL : why,
                           error);
}

enum status drafts_end(struct transaction *transaction, const struct store_draft *draft,
                       const char *actor, const char *why, struct error *error)
{
    return end(transaction, draft, actor, why, NULL, error);
}

enum status drafts_record_last_hosts(struct transaction *transaction, const char *id, json_t *hosts,
                                     struct error *error)
{
    struct id agent;
    TRY(store_draft_find_ended(transaction->store, id, &agent, error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss}", "draft", id, "agent", agent.text),
        json_pack("{sO}", "hosts", hosts),
    };
    return transaction_append(transaction, RECORD_DRAFT_HOSTS, ACTOR_GATEWAY, &entry, error);
}

enum status drafts_discard_by_request(struct transaction *transaction, const char *agent,
                                      const char *name, const char *actor, struct error *error)
{
    if (!person_answers_for(transaction->snapshot, actor, agent)) {
        return fail(error, STATUS_FORBIDDEN,
                    "only its agent, that agent's owner or an admin discards a draft");
    }
    struct store_draft found;
    TRY(store_draft_find(transaction->store, agent, name, &found, error));
    return found.id.text[0] == '\0'
               ? fail(error, STATUS_NOT_FOUND, "there is no draft \"%s\"", name)
               : drafts_end(transaction, &found, actor, DRAFT_DISCARDED, error);
}

enum status drafts_stop(struct transaction *transaction, const char *id, const char *actor,
                        const char *comment, struct error *error)
{
    struct store_draft draft;
    TRY(store_draft_read(transaction->store, id, &draft, error));
    if (!person_answers_for(transaction->snapshot, actor, draft.agent.text)) {
        return fail(error, STATUS_FORBIDDEN, "only its agent's owner or an admin stops a draft");
    }
    const struct stopping stopping = {actor, "A person stopped its draft.", comment,
                                      .spares_submissions = true};
    TRY(stop_actions(transaction, &draft, &stopping, error));
    draft.untold_stop = transaction->head.size;
    draft.is_stopping = draft.is_started;
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss}", "draft", id, "agent", draft.agent.text, "name", draft.name),
        json_pack("{ss*}", "comment", comment),
    };
    TRY(transaction_append(transaction, RECORD_DRAFT_STOPPED, actor, &entry, error));
    transaction->drafts_changed = true;
    transaction->schedule_changed = true;
    return store_draft_set_stop(transaction->store, &draft, error);
}

static enum status cancel_older_submissions(struct transaction *transaction,
                                            const struct action *newer, struct error *error)
{
    struct error cause;
    error_set(&cause, "Its draft was submitted again, as %s.", newer->id.text);
    AUTO_STRINGS struct string_list applied = {0};
    AUTO_STRINGS struct string_list open = {0};
    TRY(store_draft_submissions(transaction->store, newer->draft, &applied, &open, error));
    for (size_t at = 0; at < open.count; at++) {
        AUTO_ACTION struct action older = {0};
        TRY(queue_load(transaction, open.items[at], &older, error));
        if (older.status == ACTION_PENDING && !id_is(&older.id, newer->id.text)) {
            TRY(transition_end(transaction, &older, ACTION_CANCELLED, cause.message, error));
        }
    }
    return STATUS_OK;
}

enum status drafts_follow_run(struct transaction *transaction, const struct action *action,
                              struct error *error)
{
    if (action_submits_draft(action)) {
        /* One that was denied, or met a conflict, leaves people the older one to decide. */
        bool stands = action->status == ACTION_SUCCEEDED ||
                      (!action_status_is_final(action->status) && !action->has_failed_run);
        return stands && json_object_get(action->args, "paths") == NULL
                   ? cancel_older_submissions(transaction, action, error)
                   : STATUS_OK;
    }
    if (action->draft == NULL || action->status != ACTION_SUCCEEDED ||
        tool_kind_of(action->tool) != TOOL_DISCARD_DRAFT) {
        return STATUS_OK;
    }
    struct store_draft draft;
    TRY(store_draft_read(transaction->store, action->draft, &draft, error));
    return draft.id.text[0] == '\0'
               ? STATUS_OK
               : end(transaction, &draft, action->agent, DRAFT_DISCARDED, action->plan, error);
}
