/* A run in progress: its lease, its stopping, and how it ends. */
#include "approvals/run/runs.h"

#include "approvals/model/change_fate.h"
#include "approvals/model/plan_coverage.h"
#include "approvals/model/verifier_verdicts.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/objections.h"
#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"
#include "approvals/run/drafts.h"
#include "approvals/run/interpreters.h"
#include "approvals/store/actions.h"

#define LONGEST_RENEWAL_MS 1500

int64_t runs_renewal_ms(const struct ledger *ledger)
{
    int64_t span_ms = ledger_lease_ms(ledger) * 3 / 10;
    return span_ms < LONGEST_RENEWAL_MS ? span_ms : LONGEST_RENEWAL_MS;
}

int64_t runs_lasting_lease_end_ms(const struct transaction *transaction)
{
    return store_is_shared(transaction->store) ? transaction_lease_end_ms(transaction) : 0;
}

enum status runs_renew(struct transaction *transaction, const char *node, const char *id,
                       struct error *error)
{
    return store_action_renew(transaction->store, id, node, transaction_lease_end_ms(transaction),
                              error);
}

/* Why no run of this agent may go on, or NULL. */
static const char *halt_of(const struct snapshot *snapshot, const char *agent)
{
    if (snapshot_is_frozen(snapshot, agent)) {
        return "It was stopped because its agent was frozen.";
    }
    if (!principal_has_role(snapshot_find(snapshot, agent), ROLE_AGENT)) {
        return "It was stopped because its agent was disabled.";
    }
    return NULL;
}

static bool holds_lease(const struct action *action, const char *node)
{
    return action->status == ACTION_RUNNING && slice_is(slice_of(action->node), node);
}

enum status runs_watch(struct transaction *transaction, const char *node, struct run_watch *watch,
                       struct error *error)
{
    const char *halt = halt_of(transaction->snapshot, watch->agent.text);
    int64_t record = 0;
    TRY(store_action_find(transaction->store, watch->action.text, &record, error));
    if (halt == NULL && record == watch->seen_record) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action action = {0};
    TRY(queue_load_at(transaction, record, &action, error));
    if (halt != NULL && holds_lease(&action, node) && !action.is_stopping && !action.is_applying) {
        const struct transition transition = {
            .type = RECORD_STOPPING, .actor = ACTOR_GATEWAY, .status = ACTION_RUNNING};
        TRY(transition_take_plain(transaction, &action, &transition, halt, error));
    }
    watch->seen_record = record;
    watch->must_stop = !holds_lease(&action, node) || action.is_stopping;
    return STATUS_OK;
}

static enum status load_leased(const struct transaction *transaction, const char *node,
                               const char *id, struct action *action, struct error *error)
{
    TRY(queue_load(transaction, id, action, error));
    if (!holds_lease(action, node)) {
        return fail(error, STATUS_CONFLICT, "its lease had lapsed, and it is %s now",
                    ACTION_STATUS_NAMES[action->status]);
    }
    return STATUS_OK;
}

enum status runs_look_up_progress(const struct transaction *transaction, const char *node,
                                  const struct action *known, struct action *action,
                                  bool *is_recorded, struct error *error)
{
    TRY(load_leased(transaction, node, known->id.text, action, error));
    for (size_t at = known->entries.count; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        if (audit_entry_is(entry, RECORD_STARTED) || audit_entry_is(entry, RECORD_RESUMED)) {
            return fail(error, STATUS_CONFLICT, "it has been taken up again since");
        }
    }
    *is_recorded = action->gate != known->gate || action->is_applying != known->is_applying;
    return STATUS_OK;
}

/* Why its changes must be dropped although the run came to its end, or NULL. */
static const char *stop_of(const struct transaction *transaction, const struct action *action)
{
    return action->is_stopping ? "It was stopped before its changes were applied."
                               : halt_of(transaction->snapshot, action->agent);
}

/* For a run whose changes are gone, and were not seen or may not be told. */
static enum status put_unknown_drop(const struct action *action, struct audit_entry *entry,
                                    struct error *error)
{
    return change_fate_is_staging(action)
               ? json_put(entry->contents, "dropped", json_object(), error)
               : STATUS_OK;
}

static enum status begin_entry(const struct action *action, const struct run_report *report,
                               struct audit_entry *entry, struct error *error)
{
    TRY(json_yield(&entry->record, json_object(), error));
    TRY(json_yield(&entry->contents,
                   json_pack("{sO* sO* sO*}", "result", report->result, "hosts", report->hosts,
                             "dropped", report->dropped),
                   error));
    TRY(report->status == ACTION_UNKNOWN ? put_unknown_drop(action, entry, error) : STATUS_OK);
    /* Lists read no results. */
    int http_status = action_http_status_in(action, report->result);
    if (http_status != 0) {
        TRY(json_put(entry->record, "http_status", json_integer(http_status), error));
    }
    if (json_array_size(report->wrote) > 0) {
        TRY(json_put(entry->contents, "wrote", json_incref(report->wrote), error));
    }
    TRY(transition_put_verdicts(report->verdicts, report->findings, entry, error));
    if (report->layers == NULL || report->layers->count == 0) {
        return STATUS_OK;
    }
    return json_put(entry->record, "layers", json_from_strings(report->layers), error);
}

static enum status put_cause(const char *cause, struct audit_entry *entry, struct error *error)
{
    return cause == NULL
               ? STATUS_OK
               : json_put(entry->contents, "cause", json_from_bytes(slice_of(cause)), error);
}

static enum status end(struct transaction *transaction, struct action *action,
                       enum action_status status, const char *cause, struct audit_entry *entry,
                       struct error *error)
{
    TRY(put_cause(cause, entry, error));
    const struct transition transition = {
        .type = RECORD_ENDED, .actor = ACTOR_GATEWAY, .status = status};
    return transition_take(transaction, action, &transition, entry, error);
}

/* The plan's voters saw the diff of a write_file, which is asked about once. */
static enum action_status status_at_changes(const struct action *action, const json_t *changes,
                                            const struct policy_decision *decision)
{
    if (decision->effect == POLICY_ASK) {
        bool is_covered = plan_coverage_holds_for_changes(action, changes) &&
                          requirements_cover(&action->gates[GATE_RUN].requirements, decision);
        return is_covered ? ACTION_RUNNING : ACTION_PENDING;
    }
    return decision->effect == POLICY_ALLOW ? ACTION_RUNNING : ACTION_DENIED;
}

/* For a run whose changes do not come to their gate. */
static enum status put_drop(const json_t *changes, const json_t *git, struct audit_entry *entry,
                            struct error *error)
{
    return json_array_size(changes) == 0 && git == NULL
               ? STATUS_OK
               : json_put(entry->contents, "dropped", change_fate_brief(changes), error);
}

static enum status stage(struct transaction *transaction, struct action *action,
                         const struct run_report *report, json_t *changes,
                         struct audit_entry *entry, struct error *error)
{
    const char *stop = stop_of(transaction, action);
    if (stop != NULL) {
        TRY(put_drop(changes, report->git, entry, error));
        /* Whoever asked for the stop has said why already. */
        return end(transaction, action, ACTION_CANCELLED, action->is_stopping ? NULL : stop, entry,
                   error);
    }
    struct error objection;
    enum status status = recheck_action(transaction, action, &objection);
    if (status == STATUS_CONFLICT) {
        error_prefix(&objection, "The action is stale");
        TRY(put_drop(changes, report->git, entry, error));
        return end(transaction, action, ACTION_STALE, objection.message, entry, error);
    }
    if (status != STATUS_OK) {
        *error = objection;
        return status;
    }
    const struct snapshot *snapshot = transaction->snapshot;
    AUTO_DECISION struct policy_decision decision = {0};
    const struct policy_profile *profile =
        snapshot_profile_of(snapshot, snapshot_find(snapshot, action->agent));
    TRY(action_decide_changes(snapshot->policy, profile, action, changes, report->git, &decision,
                              error));
    TRY(verifier_verdicts_tighten(json_object_get(entry->record, "verifiers"), profile, &decision,
                                  error));
    const struct digest_input digest = {
        .id = action->id.text,
        .agent = action->agent,
        .tool = action->tool,
        .args = action->args,
        .context = action->context.json,
        .changes = changes,
        .git = report->git,
    };
    TRY(transition_put_gate(transaction, &decision, digest, entry, error));
    if (report->outline != NULL) {
        TRY(json_put(entry->contents, "outline", json_incref(report->outline), error));
    }
    TRY(drafts_put_barred(transaction, action, entry->record, error));
    if (report->status == ACTION_FAILED) {
        TRY(json_put(entry->record, "run_failed", json_true(), error));
    }
    const struct transition transition = {.type = RECORD_STAGED,
                                          .actor = ACTOR_GATEWAY,
                                          .status = status_at_changes(action, changes, &decision)};
    /* Why the run failed, unless that is withheld, or would pass for the reason of a denial. */
    if (transition.status != ACTION_DENIED &&
        json_object_get(entry->contents, "withheld") == NULL) {
        TRY(put_cause(report->cause, entry, error));
    }
    return transition_take(transaction, action, &transition, entry, error);
}

/* Whoever asked for the stop has said why already. If nobody did, the gateway is going down. */
static enum status end_stopped(struct transaction *transaction, struct action *action,
                               struct audit_entry *entry, struct error *error)
{
    return action->is_stopping
               ? end(transaction, action, ACTION_CANCELLED, NULL, entry, error)
               : end(transaction, action, ACTION_UNKNOWN,
                     "The run was cut off because the gateway was stopped, or lost its database.",
                     entry, error);
}

/* For a run whose verifiers did not all pass. Nothing of it reaches its agent. */
static enum status withhold(struct transaction *transaction, struct action *action,
                            const struct run_report *report, struct audit_entry *entry,
                            struct error *error)
{
    json_object_del(entry->contents, "result");
    enum verifier_verdict sum = verifier_verdicts_sum(report->verdicts, &action->context);
    bool is_stopped = sum == VERDICT_UNHEARD || report->status == ACTION_CANCELLED;
    TRY(sum == VERDICT_DENY || is_stopped ? put_unknown_drop(action, entry, error) : STATUS_OK);
    if (sum == VERDICT_DENY) {
        AUTO_DECISION struct policy_decision decision = {.effect = POLICY_ALLOW};
        TRY(verifier_verdicts_tighten(report->verdicts, NULL, &decision, error));
        return end(transaction, action, ACTION_DENIED, decision.reason, entry, error);
    }
    if (is_stopped) {
        return end_stopped(transaction, action, entry, error);
    }
    TRY(json_put(entry->contents, "withheld",
                 json_pack("{ss sO* ss*}", "status", ACTION_STATUS_NAMES[report->status], "result",
                           report->result, "cause", report->cause),
                 error));
    AUTO_JSON json_t *changes = NULL;
    TRY(json_yield(&changes, report->changes != NULL ? json_incref(report->changes) : json_array(),
                   error));
    return stage(transaction, action, report, changes, entry, error);
}

/* People have let a withheld run through, so it ends as it went, unless its apply did worse. */
static enum status release(struct transaction *transaction, struct action *action,
                           const struct run_report *report, struct audit_entry *entry,
                           struct error *error)
{
    json_t *result = json_object_get(action->withheld, "result");
    if (result != NULL) {
        TRY(json_put(entry->contents, "result", json_incref(result), error));
    }
    return report->status == ACTION_SUCCEEDED
               ? end(transaction, action,
                     action_status_parse(json_get_slice(action->withheld, "status")),
                     json_get_text(action->withheld, "cause"), entry, error)
               : end(transaction, action, report->status, report->cause, entry, error);
}

/* Earlier votes let it through for files that have changed since. A plan then asks anew. */
static enum status end_uncovered(struct transaction *transaction, struct action *action,
                                 const struct run_report *report, struct audit_entry *entry,
                                 struct error *error)
{
    struct error cause;
    error_set(&cause, "%s%s %s", report->cause,
              action->grant == NULL ? "" : " Its grant has ended.",
              action->plan == NULL ? "Send it again to ask for approval."
                                   : "Its plan submits the step again.");
    TRY(action->grant == NULL ? STATUS_OK : grants_end(transaction, action->grant, error));
    TRY(action->plan == NULL ? STATUS_OK : json_put(entry->record, "again", json_true(), error));
    return end(transaction, action, ACTION_STALE, cause.message, entry, error);
}

static enum status conclude(struct transaction *transaction, struct action *action,
                            const struct run_report *report, struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(begin_entry(action, report, &entry, error));
    if (runs_verify_beside(action) &&
        verifier_verdicts_sum(report->verdicts, &action->context) != VERDICT_PASS) {
        return withhold(transaction, action, report, &entry, error);
    }
    if (report->status == ACTION_CANCELLED) {
        return end_stopped(transaction, action, &entry, error);
    }
    bool is_applied = action->is_applying && report->status == ACTION_SUCCEEDED;
    if (is_applied) {
        TRY(json_put(entry.record, "applied", json_true(), error));
    }
    if (report->has_changed_pin && (action->is_covered || action->grant != NULL)) {
        return end_uncovered(transaction, action, report, &entry, error);
    }
    if (action->withheld != NULL) {
        return release(transaction, action, report, &entry, error);
    }
    if (report->changes != NULL) {
        return stage(transaction, action, report, report->changes, &entry, error);
    }
    return end(transaction, action,
               is_applied && action->has_failed_run ? ACTION_FAILED : report->status, report->cause,
               &entry, error);
}

bool runs_verify_beside(const struct action *action)
{
    return verifier_verdicts_sum(action->verdicts, &action->context) == VERDICT_UNHEARD;
}

enum status runs_report(struct transaction *transaction, const char *node, const char *id,
                        const struct run_report *report, struct action *action, struct error *error)
{
    enum status status = load_leased(transaction, node, id, action, error);
    if (status == STATUS_CONFLICT && verifier_verdicts_object(report->verdicts)) {
        const struct objection objection = {id, action->agent, action->tool, report->verdicts,
                                            .plan = action->plan};
        TRY(objection_log(transaction, &objection, error));
    }
    TRY(status);
    bool has_run = action->gate == GATE_RUN;
    TRY(conclude(transaction, action, report, error));
    TRY(has_run ? drafts_follow_run(transaction, action, error) : STATUS_OK);
    return action->interpreter_id == 0 || report->keeps_state
               ? STATUS_OK
               : interpreters_end(transaction, action->interpreter_id, ACTOR_GATEWAY,
                                  INTERPRETER_DIED, error);
}

enum status runs_end_lost(struct transaction *transaction, struct action *action,
                          struct error *error)
{
    const struct run_report report = {.status = ACTION_UNKNOWN};
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(begin_entry(action, &report, &entry, error));
    return end(transaction, action, report.status,
               "The run was cut off midway, and will not be repeated.", &entry, error);
}

enum status runs_begin_apply(struct transaction *transaction, const char *node, const char *id,
                             struct action *action, struct error *error)
{
    TRY(load_leased(transaction, node, id, action, error));
    const char *stop = stop_of(transaction, action);
    if (stop != NULL) {
        return transition_end(transaction, action, ACTION_CANCELLED, stop, error);
    }
    enum status status = recheck_or_end(transaction, action, error);
    if (status != STATUS_OK) {
        return status == STATUS_CONFLICT ? STATUS_OK : status;
    }
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss}", "digest", action->gates[GATE_CHANGES].digest), json_object()};
    TRY(transition_put_snapshot(transaction, entry.record, error));
    const struct transition transition = {
        .type = RECORD_APPLYING, .actor = ACTOR_GATEWAY, .status = ACTION_RUNNING};
    return transition_take(transaction, action, &transition, &entry, error);
}
