#include <inttypes.h>

#include "approvals/budgets.h"
#include "approvals/grants.h"
#include "approvals/quorum.h"
#include "approvals/rejoin.h"
#include "approvals/steps.h"
#include "approvals/store/actions.h"

#define QUEUE_FULL_RETRY_MS (5 * SECOND_MS)

/* What only the writer can know about a submission, and what follows from it. */
struct admission {
    struct budget_facts spent;
    struct string_list barred;
    struct store_grant grant; /* its id is empty if none covers the action */
    bool is_frozen;
    enum action_status status;
};

static void admission_release(struct admission *admission)
{
    budget_facts_release(&admission->spent);
    string_list_release(&admission->barred);
}

static bool same_text(const char *left, const char *right)
{
    return slice_equal(slice_of(left), slice_of(right));
}

static struct hash idempotency_of(const struct submission *submission)
{
    struct hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, slice_of(submission->agent->id.text));
    hasher_add(&hasher, slice_of(submission->idempotency_key));
    return hasher_finish(&hasher);
}

/* An enforcement that is the profile's own is as good as none. */
static const char *foreign_expectation(const struct submission *submission,
                                       enum policy_enforcement actual)
{
    const enum policy_enforcement *expected = submission->asked.enforcement;
    return expected == NULL || *expected == actual ? NULL : POLICY_ENFORCEMENT_NAMES[*expected];
}

static bool same_expectation(const struct action *earlier, const struct submission *submission)
{
    return same_text(json_get_text(earlier->entries.items[0].record, "expected"),
                     foreign_expectation(submission, earlier->enforcement));
}

static enum status find_repeat(const struct transaction *transaction, struct submission *submission,
                               struct action *action, struct error *error)
{
    struct hash idempotency = idempotency_of(submission);
    int64_t record = 0;
    TRY(store_action_find_repeat(transaction->store, &idempotency, &record, error));
    if (record == 0) {
        return STATUS_OK;
    }
    TRY(queue_load_at(transaction, record, action, error));
    if (!same_text(action->tool, submission->asked.tool) || !same_expectation(action, submission) ||
        !json_same(action->args, submission->asked.args) ||
        !same_text(action->reason, submission->reason) ||
        !same_text(action->conversation, submission->conversation) ||
        !same_text(action->on_behalf_of, submission->on_behalf_of)) {
        return fail(error, STATUS_INVALID,
                    "this Idempotency-Key belongs to %s, which has other content", action->id.text);
    }
    submission->is_repeat = true;
    return STATUS_OK;
}

static enum status check_rate(const struct transaction *transaction, struct submission *submission,
                              struct error *error)
{
    const struct policy_limits *limits = &submission->asked.profile->limits;
    if (limits->rate_count == 0) {
        return STATUS_OK;
    }
    int64_t window_start_ms = transaction->now_ms - limits->rate_window_ms + 1;
    struct id oldest;
    TRY(store_actions_recent(transaction->store, submission->agent->id.text,
                             id_floor(ID_ACTION, window_start_ms).text, limits->rate_count, &oldest,
                             error));
    if (oldest.text[0] == '\0') {
        return STATUS_OK;
    }
    submission->retry_after_ms = id_time_ms(&oldest) - window_start_ms + 1;
    return fail(error, STATUS_THROTTLED, "this agent is at its rate of %" PRId64 " actions in %s",
                limits->rate_count, clock_format_span(limits->rate_window_ms).text);
}

static enum status check_room(const struct transaction *transaction, struct submission *submission,
                              enum action_status status, struct error *error)
{
    if (action_status_is_final(status)) {
        return STATUS_OK;
    }
    /* A staged run may end up waiting for a person too, and by then it is too late to refuse. */
    bool may_be_held = status == ACTION_APPROVED &&
                       slice_is(json_get_slice(submission->context, "writes"), "staged");
    int64_t limit = status == ACTION_PENDING || may_be_held
                        ? submission->asked.profile->limits.pending
                        : QUEUE_MOST_APPROVED;
    int64_t total = 0;
    for (enum action_status open = ACTION_PENDING; open <= ACTION_RUNNING; open++) {
        int64_t count = 0;
        if (open == status || may_be_held) {
            TRY(store_actions_count(transaction->store, submission->agent->id.text,
                                    ACTION_STATUS_NAMES[open], &count, error));
        }
        total += count;
    }
    if (total < limit && !(status == ACTION_PENDING && submission->is_uninspected)) {
        return STATUS_OK;
    }
    submission->retry_after_ms = QUEUE_FULL_RETRY_MS;
    return fail(error, STATUS_THROTTLED, "this agent is at its limit of %" PRId64 " %s", limit,
                status == ACTION_PENDING ? "pending actions"
                : may_be_held            ? "pending actions, counting runs that may need review"
                                         : "actions waiting to run");
}

enum status queue_check_limits(const struct transaction *transaction, struct submission *submission,
                               struct error *error)
{
    TRY(check_rate(transaction, submission, error));
    return check_room(transaction, submission, ACTION_PENDING, error);
}

struct account {
    const struct transaction *transaction;
    const char *agent;
};

/* On the writer, where nobody can spend in between, which is what makes budgets exact. */
static enum status read_spent(const void *context, const struct policy_charge *charge,
                              double *spent, struct error *error)
{
    const struct account *account = context;
    return store_spending_sum(account->transaction->store, account->agent, charge->rule,
                              account->transaction->now_ms - charge->window_ms, spent, error);
}

static enum status deny_as_frozen(struct policy_decision *decision, struct error *error)
{
    enum policy_enforcement enforcement = decision->enforcement;
    policy_decision_release(decision);
    *decision = (struct policy_decision){
        .effect = POLICY_DENY,
        .enforcement = enforcement,
        .reason = strdup("An admin has frozen this agent. Nothing is allowed until it is thawed."),
    };
    return decision->reason == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status bar(struct admission *admission, const struct principal *person,
                       struct error *error)
{
    return person == NULL
               ? STATUS_OK
               : string_list_include(&admission->barred, slice_of(person->id.text), error);
}

static enum status admit(const struct transaction *transaction, struct submission *submission,
                         struct admission *admission, struct error *error)
{
    const struct authority *authority = submission->authority;
    struct policy_decision *decision = &submission->decision;
    const struct account account = {transaction, submission->agent->id.text};
    admission->is_frozen = authority_is_frozen(authority, submission->agent->id.text);
    TRY(admission->is_frozen ? deny_as_frozen(decision, error)
                             : budgets_settle(authority->policy, &submission->asked, read_spent,
                                              &account, &admission->spent, decision, error));
    if (decision->effect == POLICY_DENY) {
        admission->status = ACTION_DENIED;
        return STATUS_OK;
    }
    struct slice asker = slice_trim(slice_of(submission->on_behalf_of));
    TRY(bar(admission, authority_owner_of(authority, submission->agent), error));
    TRY(bar(admission, authority_find_name(authority, PRINCIPAL_USER, asker), error));
    if (decision->effect == POLICY_ASK) {
        TRY(grants_find(transaction, submission, &admission->barred, &admission->grant, error));
    }
    if (decision->effect == POLICY_ASK && admission->grant.id.text[0] == '\0') {
        admission->status = submission->failure == NULL ? ACTION_PENDING : ACTION_FAILED;
    } else {
        admission->status = decision->enforcement == POLICY_ENFORCED_BY_CALLER ? ACTION_AUTHORIZED
                                                                               : ACTION_APPROVED;
    }
    return STATUS_OK;
}

enum status queue_foresee(const struct transaction *transaction, struct submission *submission,
                          enum action_status *status, struct id *grant, struct error *error)
{
    CLEANUP(admission_release) struct admission admission = {0};
    TRY(admit(transaction, submission, &admission, error));
    *status = admission.status;
    *grant = admission.grant.id;
    return STATUS_OK;
}

static enum status put_amounts(json_t *record, const struct policy_decision *decision,
                               const struct admission *admission, struct error *error)
{
    if (admission->spent.count == 0) {
        return STATUS_OK;
    }
    json_t *spent = json_object();
    TRY(json_put(record, "spent", spent, error));
    for (size_t at = 0; at < admission->spent.count; at++) {
        const struct policy_spending *fact = &admission->spent.items[at];
        TRY(json_put(spent, fact->rule, json_real(fact->spent), error));
    }
    json_t *charged = json_object();
    TRY(json_put(record, "charged", charged, error));
    for (size_t at = 0; at < decision->charge_count; at++) {
        const struct policy_charge *charge = &decision->charges[at];
        TRY(json_put(charged, charge->rule, json_real(charge->amount), error));
    }
    return STATUS_OK;
}

static enum status put_admission(const struct transaction *transaction,
                                 const struct submission *submission,
                                 const struct admission *admission, json_t *record,
                                 struct error *error)
{
    TRY(put_amounts(record, &submission->decision, admission, error));
    const char *expected = foreign_expectation(submission, submission->decision.enforcement);
    if (expected != NULL) {
        TRY(json_put(record, "expected", json_string(expected), error));
    }
    if (admission->is_frozen) {
        TRY(json_put(record, "frozen", json_true(), error));
    }
    if (admission->barred.count > 0) {
        TRY(json_put(record, "barred", json_from_strings(&admission->barred), error));
    }
    if (admission->grant.id.text[0] != '\0') {
        TRY(json_put(record, "grant", json_string(admission->grant.id.text), error));
    }
    if (admission->status == ACTION_AUTHORIZED) {
        return step_put_expiry(transaction, record, submission->asked.profile->approval.expires_ms,
                               error);
    }
    return admission->status == ACTION_APPROVED
               ? step_put_expiry(transaction, record, STEP_START_WITHIN_MS, error)
               : STATUS_OK;
}

static enum status record_submission(struct transaction *transaction,
                                     const struct submission *submission,
                                     const struct admission *admission, struct action *action,
                                     struct error *error)
{
    const struct edit *edit = submission->edit;
    const struct digest_input digest = {
        .id = submission->id.text,
        .agent = submission->agent->id.text,
        .tool = submission->asked.tool,
        .args = submission->asked.args,
        .context = submission->context,
        .changes = admission->status == ACTION_PENDING ? submission->changes : NULL,
    };
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss ss*}", "agent", digest.agent, "tool", digest.tool, "enforcement",
                  POLICY_ENFORCEMENT_NAMES[submission->decision.enforcement], "supersedes",
                  edit == NULL ? NULL : edit->action),
        json_pack("{s{sO sO ss* ss*} ss* ss*}", "request", "args", digest.args, "context",
                  digest.context, "reason", submission->reason, "conversation",
                  submission->conversation, "on_behalf_of", submission->on_behalf_of, "cause",
                  admission->status == ACTION_FAILED ? submission->failure : NULL),
    };
    TRY(step_put_gate(transaction, &submission->decision, digest, &entry, error));
    TRY(put_admission(transaction, submission, admission, entry.record, error));

    struct hash idempotency;
    struct step step = {
        .type = RECORD_SUBMITTED,
        .actor = edit == NULL ? digest.agent : edit->editor,
        .status = admission->status,
    };
    if (submission->idempotency_key != NULL) {
        idempotency = idempotency_of(submission);
        step.idempotency = &idempotency;
    }
    action->id = submission->id;
    return step_take(transaction, action, &step, &entry, error);
}

static enum status spend(struct transaction *transaction, const struct submission *submission,
                         const struct admission *admission, const struct action *action,
                         struct error *error)
{
    for (size_t at = 0; at < submission->decision.charge_count; at++) {
        const struct policy_charge *charge = &submission->decision.charges[at];
        TRY(store_spending_add(transaction->store, action->agent, charge->rule, transaction->now_ms,
                               action_first_record(action), charge->amount, error));
    }
    return action->grant == NULL ? STATUS_OK
                                 : store_grant_spend(transaction->store, &admission->grant, error);
}

/* Whoever may approve an action may edit it, and is then barred from the new one. */
static enum status check_edit(struct transaction *transaction, const struct edit *edit,
                              struct action *original, struct admission *admission,
                              struct error *error)
{
    const struct principal *editor = authority_find(transaction->authority, edit->editor);
    TRY(queue_load(transaction, edit->action, original, error));
    TRY(step_catch_up(transaction, original, error));
    if (original->status != ACTION_PENDING) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    ACTION_STATUS_NAMES[original->status]);
    }
    TRY(quorum_check_voter(transaction->authority, original, editor, error));
    if (!same_text(edit->digest, original->gates[original->gate].digest)) {
        return fail(error, STATUS_CONFLICT, "the digest is not this action's");
    }
    if (authority_is_frozen(transaction->authority, original->agent)) {
        return fail(error, STATUS_CONFLICT,
                    "its agent is frozen, so the edit would only be denied");
    }
    TRY(string_list_merge(&admission->barred, &original->barred, error));
    return bar(admission, editor, error);
}

static enum status check_edit_or_log(struct transaction *transaction, const struct edit *edit,
                                     struct action *original, struct admission *admission,
                                     struct error *error)
{
    enum status status = check_edit(transaction, edit, original, admission, error);
    if (status != STATUS_OK && !status_is_fault(status)) {
        struct error cause = *error;
        error_prefix(&cause, "an edit");
        const struct ballot ballot = {
            .action = edit->action, .voter = edit->editor, .approves = true, .via = edit->via};
        TRY(queue_log_refusal(transaction, &ballot, cause.message, error));
    }
    return status;
}

static enum status supersede(struct transaction *transaction, const struct submission *submission,
                             struct action *original, struct error *error)
{
    struct error cause;
    error_set(&cause, "An approver edited it. It goes on as %s.", submission->id.text);
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss}", "superseded_by", submission->id.text),
        json_pack("{ss ss*}", "cause", cause.message, "comment", submission->edit->comment),
    };
    const struct step step = {
        .type = RECORD_ENDED, .actor = submission->edit->editor, .status = ACTION_CANCELLED};
    return step_take(transaction, original, &step, &entry, error);
}

enum status queue_submit(struct transaction *transaction, struct submission *submission,
                         struct action *action, struct error *error)
{
    submission->is_outdated = submission->authority->generation != transaction->head.generation;
    if (submission->is_outdated) {
        return STATUS_OK;
    }
    if (submission->idempotency_key != NULL) {
        TRY(find_repeat(transaction, submission, action, error));
    } else if (submission->rejoins) {
        TRY(rejoin_find(transaction, submission, action, error));
    }
    if (submission->is_repeat) {
        return STATUS_OK;
    }
    CLEANUP(admission_release) struct admission admission = {0};
    AUTO_ACTION struct action original = {0};
    if (submission->edit != NULL) {
        TRY(check_edit_or_log(transaction, submission->edit, &original, &admission, error));
    } else if (submission->asked.profile != NULL) {
        TRY(check_rate(transaction, submission, error));
    }
    TRY(admit(transaction, submission, &admission, error));
    /* An edit takes the place of an action that is waiting, so it needs no room of its own. */
    TRY(submission->edit == NULL ? check_room(transaction, submission, admission.status, error)
                                 : supersede(transaction, submission, &original, error));
    if (admission.status == ACTION_PENDING && submission->pins != NULL) {
        TRY(json_put(submission->context, "files", json_incref(submission->pins), error));
    }
    TRY(record_submission(transaction, submission, &admission, action, error));
    return spend(transaction, submission, &admission, action, error);
}
