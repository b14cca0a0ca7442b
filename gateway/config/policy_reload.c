#include "gateway/config/policy_reload.h"

#include <sys/stat.h>

#include "approvals/ledger/setbacks.h"
#include "approvals/query/backtest.h"
#include "approvals/query/policy_warnings.h"
#include "approvals/queue/admin.h"
#include "approvals/queue/queue.h"
#include "base/log.h"
#include "gateway/config/code_secrets.h"
#include "sandbox/review/hunks.h"

#define DIFF_LIMIT (3 * POLICY_SIZE_LIMIT)
#define REPLAYED_ACTIONS 10000
#define LISTED_DIFFERENCES 100
#define CLOCK_SLACK_MS 10 /* files are stamped by a coarse clock */

struct reload {
    const struct config *config;
    struct policy *policy;
    json_t *change;        /* "policy" and "hash"; if it is to be approved, "diff" and "replay" */
    int64_t policy_record; /* which that diff is against */

    bool is_unchanged;
    struct action proposal;
};

static void reload_release(struct reload *reload)
{
    cleanup_policy(&reload->policy);
    json_decref(reload->change);
    action_release(&reload->proposal);
}

static bool is_in_force(const struct reload *reload, const struct snapshot *snapshot)
{
    return snapshot->policy != NULL &&
           strcmp(policy_hash(snapshot->policy), policy_hash(reload->policy)) == 0;
}

/* The first policy has nobody to approve it. */
static bool needs_approval(const struct reload *reload, const struct snapshot *snapshot)
{
    return reload->config->policy_changes.quorum > 0 && snapshot->policy_record != 0;
}

static enum status log_consequences(const struct transaction *transaction,
                                    const struct policy *policy, struct error *error)
{
    AUTO_STRINGS struct string_list warnings = {0};
    TRY(policy_warnings_find(transaction, policy, &warnings, error));
    for (size_t at = 0; at < warnings.count; at++) {
        log_warning(STATE_POLICY ": %s", warnings.items[at]);
    }
    return STATUS_OK;
}

/* What an approver reads: the diff, and what would have been decided otherwise. */
static enum status explain_change(struct ledger *ledger, struct reload *reload, struct slice text,
                                  struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(ledger, &transaction, error));
    reload->policy_record = transaction.head.policy_record;
    TRY(log_consequences(&transaction, reload->policy, error));
    if (!needs_approval(reload, transaction.snapshot) ||
        is_in_force(reload, transaction.snapshot)) {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry entry = {0};
    AUTO_BUFFER struct buffer old = buffer_make(POLICY_SIZE_LIMIT);
    TRY(record_load(transaction.store, reload->policy_record, &entry, error));
    TRY(snapshot_policy_text(&entry, &old, error));

    AUTO_BUFFER struct buffer diff = buffer_make(DIFF_LIMIT);
    buffer_append_text(&diff, "--- in force\n+++ " STATE_POLICY "\n");
    AUTO_DIFF struct diff edits = {0};
    TRY(diff_find(buffer_slice(&old), text, &(int64_t){DIFF_STEPS / 10}, &edits, error));
    hunks_append(&edits, DIFF_LIMIT, &diff);
    TRY(buffer_check(&diff, error));
    TRY(json_put(reload->change, "diff", json_from_bytes(buffer_slice(&diff)), error));

    const struct backtest_scope scope = {.most_actions = REPLAYED_ACTIONS,
                                         .most_listed = LISTED_DIFFERENCES};
    json_t *backtest = NULL;
    TRY(backtest_actions(&transaction, reload->policy, &scope, &backtest, error));
    return json_put(reload->change, "replay", backtest, error);
}

/* Without its own "warning: ", since the log says that. */
static void log_policy_warning(const char *line)
{
    static const char label[] = "warning: ";
    const char *found = strstr(line, label);
    int place_length = found == NULL ? 0 : (int)(found - line);
    log_warning("%.*s%s", place_length, line, found == NULL ? line : found + strlen(label));
}

static enum status read_policy(const struct state *state, struct reload *reload,
                               struct error *error)
{
    reload->config = state->config;
    struct file_path path;
    TRY(file_path_resolve(&path, reload->config->folder, STATE_POLICY, error));
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    AUTO_STRINGS struct string_list warnings = {0};
    TRY(state_read_policy(path.text, &text, &reload->policy, &warnings, error));
    for (size_t at = 0; at < warnings.count; at++) {
        log_policy_warning(warnings.items[at]);
    }
    if (verifier_list_check(&reload->config->verifiers, reload->policy, error) != STATUS_OK) {
        log_warning("%s", error->message);
    }
    AUTO_STRINGS struct string_list of_secrets = {0};
    TRY(code_secrets_warn(&reload->config->secrets, reload->policy, &of_secrets, error));
    for (size_t at = 0; at < of_secrets.count; at++) {
        log_warning("%s", of_secrets.items[at]);
    }
    TRY(json_yield(&reload->change,
                   json_pack("{ss so}", "hash", policy_hash(reload->policy), "policy",
                             admin_policy_to_json(buffer_slice(&text))),
                   error));
    return explain_change(state->ledger, reload, buffer_slice(&text), error);
}

/* Where no policy.loaded says that the file reads again. Pages and other nodes follow the log. */
static enum status record_recovery(struct transaction *transaction, const char *hash,
                                   struct error *error)
{
    if (transaction->head.reload_record == 0) {
        return STATUS_OK;
    }
    transaction->head.reload_record = 0;
    AUTO_ENTRY struct audit_entry entry = {json_pack("{ss}", "hash", hash), json_object()};
    return transaction_append(transaction, RECORD_POLICY_RECOVERED, ACTOR_OPERATOR, &entry, error);
}

static enum status record_policy(struct transaction *transaction, void *context,
                                 struct error *error)
{
    struct reload *reload = context;
    reload->is_unchanged = is_in_force(reload, transaction->snapshot);
    if (transaction->head.policy_record != reload->policy_record && !reload->is_unchanged) {
        return fail(error, STATUS_CONFLICT, "another policy took force meanwhile; reload again");
    }
    if (reload->is_unchanged || needs_approval(reload, transaction->snapshot)) {
        TRY(record_recovery(transaction, policy_hash(reload->policy), error));
    }
    if (!reload->is_unchanged && needs_approval(reload, transaction->snapshot)) {
        return queue_propose_policy(transaction, reload->change, &reload->config->policy_changes,
                                    &reload->proposal, error);
    }
    TRY(queue_withdraw_policies(transaction, error));
    return reload->is_unchanged
               ? STATUS_OK
               : admin_set_policy(transaction, json_object_get(reload->change, "policy"),
                                  policy_hash(reload->policy), NULL, error);
}

static void announce(const struct reload *reload)
{
    if (reload->proposal.status == ACTION_PENDING) {
        log_info("the changed policy awaits approval as %s", reload->proposal.id.text);
    } else {
        log_info("the policy is %s: %s", reload->is_unchanged ? "unchanged" : "in force",
                 policy_hash(reload->policy));
    }
}

static enum status was_ever_in_force(const struct transaction *transaction, const char *hash,
                                     bool *was, struct error *error)
{
    *was = false;
    for (int64_t record = transaction->head.policy_record; record > 0 && !*was;) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load_bare(transaction->store, record, &entry, error));
        *was = slice_is(json_get_slice(entry.record, "hash"), hash);
        int64_t previous = json_get_integer(entry.record, "previous");
        record = previous < record ? previous : 0;
    }
    return STATUS_OK;
}

/* A node that restarts with an old copy of the file must not undo what the others have loaded. */
static enum status is_behind_cluster(const struct state *state, const struct reload *reload,
                                     bool *is, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_ENTRY struct audit_entry loaded = {0};
    struct file_path path;
    struct stat about;
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(record_load(transaction.store, transaction.head.policy_record, &loaded, error));
    TRY(file_path_resolve(&path, state->config->folder, STATE_POLICY, error));
    if (stat(path.text, &about) != 0) {
        return fail_errno(error, "%s", path.text);
    }
    int64_t changed_ms = about.st_ctim.tv_sec * SECOND_MS + about.st_ctim.tv_nsec / 1000000;
    int64_t loaded_ms = audit_time_of(loaded.record, "time");
    *is = changed_ms + CLOCK_SLACK_MS < loaded_ms;

    /* A time that is yet to come, or that the clock has been set back from, tells no order. */
    int64_t later_ms = *is ? loaded_ms : changed_ms;
    int64_t furthest_ms = 0;
    TRY(setbacks_furthest_ms(&transaction, 0, &furthest_ms, error));
    if (later_ms > transaction.now_ms + AUDIT_CLOCK_SLIP_MS ||
        later_ms <= furthest_ms + AUDIT_CLOCK_SLIP_MS) {
        TRY(was_ever_in_force(&transaction, policy_hash(reload->policy), is, error));
    }
    if (*is && !is_in_force(reload, transaction.snapshot)) {
        log_warning(STATE_POLICY " is older than the policy in force, which stays; send SIGHUP to "
                                 "load it all the same");
    }
    return STATUS_OK;
}

enum status reload_at_start(const struct state *state, struct error *error)
{
    CLEANUP(reload_release) struct reload reload = {0};
    TRY(read_policy(state, &reload, error));
    bool is_behind = false;
    if (ledger_is_shared(state->ledger) && reload.policy_record != 0) {
        TRY(is_behind_cluster(state, &reload, &is_behind, error));
    }
    if (is_behind) {
        return STATUS_OK;
    }
    TRY(ledger_write(state->ledger, record_policy, &reload, error));
    announce(&reload);
    return STATUS_OK;
}

static enum status record_refusal(struct transaction *transaction, void *cause, struct error *error)
{
    return admin_refuse_policy(transaction, ((struct error *)cause)->message, error);
}

void reload_policy(const struct state *state, struct writer *writer)
{
    CLEANUP(reload_release) struct reload reload = {0};
    struct error cause;
    if (read_policy(state, &reload, &cause) == STATUS_OK &&
        writer_call(writer, record_policy, &reload, &cause) == STATUS_OK) {
        announce(&reload);
        return;
    }
    struct error unlogged;
    if (writer_call(writer, record_refusal, &cause, &unlogged) != STATUS_OK) {
        log_error("%s", unlogged.message);
    }
    log_error("policy not reloaded, and the old one stays in force: %s", cause.message);
}
