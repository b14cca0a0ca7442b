#include "approvals/model/recheck_policy.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/queue/admission.h"
#include "approvals/queue/dedupe.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/limits.h"
#include "approvals/queue/observers.h"
#include "approvals/queue/transition.h"
#include "approvals/store/actions.h"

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

/* By name: the draft itself may have been discarded since, even by the earlier action. */
static bool same_draft(const struct run_context *earlier, const struct run_context *context)
{
    return same_text(earlier->draft_name, context->draft_name) &&
           (context->draft == NULL || same_text(earlier->workspace, context->workspace));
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
        !same_draft(&action->context, &submission->context) ||
        !same_text(action->reason, submission->reason) ||
        !same_text(action->conversation, submission->conversation) ||
        !same_text(action->on_behalf_of, submission->on_behalf_of)) {
        return fail(error, STATUS_INVALID,
                    "this Idempotency-Key belongs to %s, which has other content", action->id.text);
    }
    submission->is_repeat = true;
    return STATUS_OK;
}

bool queue_verifies_first(const struct submission *submission)
{
    const struct policy_decision *decision = &submission->decision;
    bool can_wait = decision->effect == POLICY_ALLOW && decision->charge_count == 0 &&
                    !verifier_verdicts_ask(submission->verdicts) &&
                    verifier_verdicts_can_wait(submission->asked.tool, decision->enforcement,
                                               submission->asked.args, &submission->context);
    return decision->effect != POLICY_DENY && !can_wait &&
           !verifier_verdicts_need_changes(submission->asked.tool, &submission->context) &&
           !verifier_verdicts_deny(submission->verdicts) &&
           verifier_verdicts_sum(submission->verdicts, &submission->context) == VERDICT_UNHEARD;
}

enum status queue_is_worth_verifying(const struct transaction *transaction,
                                     struct submission *submission, bool *is_worth,
                                     struct error *error)
{
    int64_t repeated = 0;
    if (submission->idempotency_key != NULL) {
        struct hash idempotency = idempotency_of(submission);
        TRY(store_action_find_repeat(transaction->store, &idempotency, &repeated, error));
    }
    /* Else a question could be dropped unrecorded, and the action be sent again until it passes. */
    struct error loss = {0};
    enum status status =
        submission->edit == NULL ? queue_check_limits(transaction, submission, error) : STATUS_OK;
    if (status == STATUS_OK) {
        status = admission_find_loss(transaction, submission, &loss, error);
    }
    *is_worth = repeated == 0 && status == STATUS_OK && loss.message[0] == '\0' &&
                !snapshot_is_frozen(submission->snapshot, submission->agent->id.text);
    return status == STATUS_THROTTLED ? STATUS_OK : status;
}

enum status queue_is_worth_inspecting(const struct transaction *transaction,
                                      struct submission *submission, bool *is_worth,
                                      struct error *error)
{
    enum status status = queue_check_limits(transaction, submission, error);
    *is_worth = status == STATUS_OK;
    if (status != STATUS_THROTTLED) {
        return status;
    }
    AUTO_GRANTS struct store_grants usable = {0};
    TRY(store_grants_usable(transaction->store, submission->agent->id.text, submission->asked.tool,
                            transaction->now_ms, &usable, error));
    *is_worth = usable.count > 0;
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
    if (admission->grants.grant.id.text[0] != '\0') {
        TRY(json_put(record, "grant", json_string(admission->grants.grant.id.text), error));
    }
    if (admission->is_covered || admission->grants.grant.id.text[0] != '\0') {
        TRY(json_put(record, "files_checked", json_true(), error));
    }
    if (admission->status == ACTION_AUTHORIZED) {
        return transition_put_expiry(transaction, record,
                                     submission->asked.profile->approval.expires_ms, error);
    }
    return admission->status == ACTION_APPROVED
               ? transition_put_expiry(transaction, record, ACTION_START_WITHIN_MS, error)
               : STATUS_OK;
}

/* What ties an action to a plan, to verifiers and to whatever an observer keeps. */
static enum status put_ties(struct transaction *transaction, const struct submission *submission,
                            const struct admission *admission, struct audit_entry *entry,
                            struct error *error)
{
    const struct step_of_plan *step = &submission->step;
    if (step->plan != NULL &&
        json_object_update_new(
            entry->record, json_pack("{ss sI ss* sO* sO*}", "plan", step->plan, "place",
                                     (json_int_t)step->place, "repeats", step->repeats, "untrusted",
                                     submission->asked.is_untrusted ? json_true() : NULL, "covered",
                                     admission->is_covered ? json_true() : NULL)) != 0) {
        return fail_memory(error);
    }
    if (admission->status == ACTION_PENDING && json_object_size(submission->previews) > 0) {
        TRY(json_put(entry->contents, "previews", json_incref(submission->previews), error));
    }
    if (admission->status == ACTION_PENDING && submission->outline != NULL) {
        TRY(json_put(entry->contents, "outline", json_incref(submission->outline), error));
    }
    TRY(transition_put_verdicts(submission->verdicts, submission->findings, entry, error));
    if (admission->loss.message[0] != '\0') {
        TRY_OBSERVERS(forget, transaction, submission, error);
    } else if (!action_status_is_final(admission->status)) {
        TRY_OBSERVERS(join, transaction, submission, entry->record, error);
    }
    return STATUS_OK;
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
        .context = submission->context.json,
        .changes = admission->status == ACTION_PENDING ? submission->changes : NULL,
    };
    const char *failure =
        admission->loss.message[0] != '\0' ? admission->loss.message : submission->failure;
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss ss ss* ss*}", "agent", digest.agent, "tool", digest.tool, "enforcement",
                  POLICY_ENFORCEMENT_NAMES[submission->decision.enforcement], "supersedes",
                  edit == NULL ? NULL : edit->action, "parent", submission->request.parent),
        json_pack("{s{sO sO ss* ss* ss*} ss* ss*}", "request", "args", digest.args, "context",
                  digest.context, "reason", submission->reason, "conversation",
                  admission->conversation, "step", submission->step.name, "on_behalf_of",
                  admission->on_behalf_of, "cause",
                  admission->status == ACTION_FAILED ? failure : NULL),
    };
    TRY(transition_put_gate(transaction, &submission->decision, digest, &entry, error));
    TRY(put_admission(transaction, submission, admission, entry.record, error));
    TRY(put_ties(transaction, submission, admission, &entry, error));

    struct hash idempotency;
    struct transition transition = {
        .type = RECORD_SUBMITTED,
        .actor = edit == NULL ? digest.agent : edit->editor,
        .status = admission->status,
    };
    if (submission->idempotency_key != NULL) {
        idempotency = idempotency_of(submission);
        transition.idempotency = &idempotency;
    }
    action->id = submission->id;
    return transition_take(transaction, action, &transition, &entry, error);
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
    return action->grant == NULL
               ? STATUS_OK
               : store_grant_spend(transaction->store, &admission->grants.grant, error);
}

static bool is_blank_program(const struct policy_action *asked)
{
    enum tool_kind kind = tool_kind_of(asked->tool);
    const char *text = json_get_text(asked->args, kind == TOOL_SHELL ? "command" : "code");
    return (kind == TOOL_SHELL || kind == TOOL_EXECUTE_PYTHON) && text != NULL &&
           slice_trim(slice_of(text)).length == 0 && json_object_get(asked->args, "upload") == NULL;
}

/* Whoever may approve an action may edit it, and is then barred from the new one. */
static enum status check_edit(struct transaction *transaction, const struct submission *submission,
                              struct action *original, struct admission *admission,
                              struct error *error)
{
    const struct edit *edit = submission->edit;
    const struct principal *editor = snapshot_find(transaction->snapshot, edit->editor);
    TRY(queue_load(transaction, edit->action, original, error));
    TRY(transition_catch_up(transaction, original, error));
    if (original->status != ACTION_PENDING) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    ACTION_STATUS_NAMES[original->status]);
    }
    TRY(original->parent != NULL ? queue_check_editable(original, error) : STATUS_OK);
    TRY(queue_check_editor(transaction->snapshot, original, editor, error));
    if (!same_text(edit->digest, original->gates[original->gate].digest)) {
        return fail(error, STATUS_CONFLICT, "the digest is not this action's");
    }
    /* Under another policy, the same arguments may be decided otherwise. */
    if (json_same(submission->asked.args, original->args) &&
        !recheck_policy_has_changed(transaction->snapshot, original)) {
        return fail(error, STATUS_INVALID, "the edit changes nothing; approve or reject instead");
    }
    if (is_blank_program(&submission->asked)) {
        return fail(error, STATUS_INVALID, "the edit leaves nothing to run; reject instead");
    }
    TRY(string_list_merge(&admission->barred, &original->barred, error));
    return string_list_include(&admission->barred, slice_of(editor->id.text), error);
}

static enum status check_edit_or_log(struct transaction *transaction,
                                     const struct submission *submission, struct action *original,
                                     struct admission *admission, struct error *error)
{
    const struct edit *edit = submission->edit;
    enum status status = check_edit(transaction, submission, original, admission, error);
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
    TRY_OBSERVERS(supersede, transaction, original, error);
    struct error cause;
    error_set(&cause, "An approver edited it. It goes on as %s.", submission->id.text);
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss}", "superseded_by", submission->id.text),
        json_pack("{ss ss*}", "cause", cause.message, "comment", submission->edit->comment),
    };
    const struct transition transition = {
        .type = RECORD_ENDED, .actor = submission->edit->editor, .status = ACTION_CANCELLED};
    return transition_take(transaction, original, &transition, &entry, error);
}

/* Verifiers are not troubled with what looks throttled, and the limit may have lifted since. */
static enum status check_verified(const struct transaction *transaction,
                                  struct submission *submission, struct error *error)
{
    if (!queue_verifies_first(submission)) {
        return STATUS_OK;
    }
    TRY(limits_check_room(transaction, submission, ACTION_PENDING, error));
    submission->retry_after_ms = SECOND_MS;
    return fail(error, STATUS_THROTTLED, "its verifiers were not asked; send it again");
}

/* The pins that must hold when it starts. A held write_file has its diff instead. */
static enum status bind_pins(struct submission *submission, const struct admission *admission,
                             struct error *error)
{
    const struct string_list *scripts = &admission->grants.scripts;
    if (scripts->count > 0) {
        return run_context_watch(&submission->context, submission->pins, scripts, error);
    }
    bool is_held = admission->status == ACTION_PENDING && submission->changes == NULL;
    return (is_held || admission->is_covered) && submission->pins != NULL
               ? run_context_add_pins(&submission->context, submission->pins, error)
               : STATUS_OK;
}

static enum status check_rate(const struct transaction *transaction, struct submission *submission,
                              struct error *error)
{
    return submission->asked.profile == NULL ? STATUS_OK
                                             : limits_check_rate(transaction, submission, error);
}

/* `original` is that of an edit. */
static enum status add_action(struct transaction *transaction, struct submission *submission,
                              const struct admission *admission, struct action *original,
                              struct action *action, struct error *error)
{
    for (size_t at = 0; at < admission->grants.ended.count; at++) {
        TRY(grants_end(transaction, admission->grants.ended.items[at], error));
    }
    if (!action_status_is_final(admission->status) || admission->status == ACTION_AUTHORIZED) {
        TRY(check_verified(transaction, submission, error));
    }
    /* An edit takes the place of an action that is waiting, so it needs no room of its own. */
    TRY(submission->edit == NULL
            ? limits_check_room(transaction, submission, admission->status, error)
            : supersede(transaction, submission, original, error));
    TRY(bind_pins(submission, admission, error));
    TRY(record_submission(transaction, submission, admission, action, error));
    return spend(transaction, submission, admission, action, error);
}

enum status queue_submit(struct transaction *transaction, struct submission *submission,
                         struct action *action, struct error *error)
{
    submission->is_outdated = submission->snapshot->generation != transaction->head.generation;
    TRY_OBSERVERS(check_current, transaction, submission, error);
    if (submission->is_outdated) {
        return STATUS_OK;
    }
    if (submission->idempotency_key != NULL) {
        TRY(find_repeat(transaction, submission, action, error));
    } else if (submission->rejoins != REJOIN_NONE) {
        TRY(dedupe_find(transaction, submission, action, error));
    }
    if (submission->is_repeat) {
        return STATUS_OK;
    }
    TRY_OBSERVERS(check, transaction, submission, error);
    CLEANUP(admission_release) struct admission admission = {0};
    AUTO_ACTION struct action original = {0};
    if (submission->edit != NULL) {
        TRY(check_edit_or_log(transaction, submission, &original, &admission, error));
    } else if (submission->request.parent == NULL) {
        TRY(check_rate(transaction, submission, error));
    }
    TRY(admission_decide(transaction, submission, &admission, error));
    TRY_OBSERVERS(rejoin, transaction, submission, &admission, action, error);
    if (!submission->is_repeat) {
        /* Only now is it known that a request by code is a new action. */
        TRY(submission->request.parent != NULL ? check_rate(transaction, submission, error)
                                               : STATUS_OK);
        TRY(add_action(transaction, submission, &admission, &original, action, error));
    }
    TRY_OBSERVERS(proceed, transaction, submission, action, error);
    return STATUS_OK;
}
