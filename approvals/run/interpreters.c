#include "approvals/run/interpreters.h"

#include <inttypes.h>

#include "approvals/model/person_names.h"
#include "approvals/queue/limits.h"
#include "approvals/queue/transition.h"
#include "approvals/run/drafts.h"
#include "approvals/run/runs.h"

static const struct {
    const char *why;
    const char *words;
} ENDS[] = {
    {INTERPRETER_IDLE, "it was idle for too long"},
    {INTERPRETER_POLICY, "its workspace, network, limits or other settings changed in the policy"},
    {INTERPRETER_FROZEN, "its agent was frozen or disabled"},
    {INTERPRETER_RESTART, "the gateway restarted"},
    {INTERPRETER_DIED, "its process ended, or was killed"},
    {INTERPRETER_ENDED, "it was ended on request"},
};

static void tell_loss(const struct store_interpreter *interpreter, struct error *loss)
{
    const char *words = interpreter->gone;
    for (size_t at = 0; at < COUNT_OF(ENDS); at++) {
        words = strcmp(ENDS[at].why, interpreter->gone) == 0 ? ENDS[at].words : words;
    }
    error_set(loss,
              "The state of interpreter \"%s\" is gone: %s. This call did not run. Set up its "
              "variables again.",
              interpreter->name, words);
}

/* The interpreter that the submission calls, or NULL. */
static const char *called_name(const struct submission *submission)
{
    return submission->decision.enforcement == POLICY_ENFORCED_BY_SANDBOX
               ? json_get_text(submission->asked.args, "interpreter")
               : NULL;
}

static enum status find_called(const struct transaction *transaction,
                               const struct submission *submission, struct store_interpreter *found,
                               struct error *error)
{
    return store_interpreter_find(transaction->store, submission->agent->id.text,
                                  submission->context.draft, called_name(submission), found, error);
}

/* Throttles past the agent's limit on interpreters or uploads. */
static enum status admit(const struct transaction *transaction, struct submission *submission,
                         struct error *loss, struct error *error)
{
    if (called_name(submission) == NULL) {
        return STATUS_OK;
    }
    submission->retry_after_ms = LIMITS_RETRY_MS;
    struct store_interpreter called;
    TRY(find_called(transaction, submission, &called, error));
    if (called.gone[0] != '\0') {
        tell_loss(&called, loss);
        return STATUS_OK;
    }
    bool uploads = json_object_get(submission->asked.args, "upload") != NULL;
    if (called.interpreter_id != 0 && !uploads) {
        return STATUS_OK;
    }
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    TRY(store_interpreters_alive(transaction->store, submission->agent->id.text, &alive, error));
    int64_t most = submission->asked.profile->limits.interpreters;
    if (called.interpreter_id == 0 && (int64_t)alive.count >= most) {
        return fail(error, STATUS_THROTTLED,
                    "this agent is at its limit of %" PRId64 " interpreters; use or end one", most);
    }
    int64_t open_uploads = 0;
    for (size_t at = 0; at < alive.count; at++) {
        open_uploads += alive.items[at].open_uploads;
    }
    return uploads && open_uploads >= INTERPRETERS_MOST_UPLOADS
               ? fail(error, STATUS_THROTTLED, "this agent is at its limit of %d open uploads",
                      INTERPRETERS_MOST_UPLOADS)
               : STATUS_OK;
}

/* A plan's voters saw only the plan, so it must hold every earlier call to the interpreter. */
static enum status limit_coverage(const struct transaction *transaction,
                                  const struct submission *submission, bool *may_cover,
                                  struct error *error)
{
    struct store_interpreter called = {0};
    int64_t others = 0;
    if (called_name(submission) != NULL) {
        TRY(find_called(transaction, submission, &called, error));
        TRY(store_calls_outside(transaction->store, called.interpreter_id, submission->step.plan,
                                &others, error));
    }
    *may_cover = *may_cover && others == 0;
    return STATUS_OK;
}

/* An edit joins the end of the line, so the calls that count on its original go stale. */
static enum status drop_followers(struct transaction *transaction, const struct action *original,
                                  struct error *error)
{
    if (original->interpreter_id == 0) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_calls_open(transaction->store, original->interpreter_id, &ids, error));
    for (size_t left = ids.count; left > 0 && !id_is(&original->id, ids.items[left - 1]); left--) {
        AUTO_ACTION struct action call = {0};
        TRY(queue_load(transaction, ids.items[left - 1], &call, error));
        TRY(transition_end(transaction, &call, ACTION_STALE,
                           "An earlier call to its interpreter was edited.", error));
    }
    return STATUS_OK;
}

/* Names the interpreter in the record, and begins it if this is its first call. */
static enum status join(struct transaction *transaction, const struct submission *submission,
                        json_t *record, struct error *error)
{
    if (called_name(submission) == NULL) {
        return STATUS_OK;
    }
    struct store_interpreter called;
    TRY(find_called(transaction, submission, &called, error));
    if (called.interpreter_id == 0) {
        called = (struct store_interpreter){.interpreter_id = transaction->head.size,
                                            .agent = submission->agent->id,
                                            .draft = id_from(submission->context.draft),
                                            .used_ms = transaction->now_ms};
        slice_copy_into(slice_of(called_name(submission)), called.name, sizeof called.name);
        TRY(store_interpreter_put(transaction->store, &called, error));
    }
    TRY(json_put(record, "interpreter", json_string(called.name), error));
    return json_put(record, "life", json_integer(called.interpreter_id), error);
}

/* One call is told of a loss. The next begins afresh. */
static enum status forget(struct transaction *transaction, const struct submission *submission,
                          struct error *error)
{
    if (called_name(submission) == NULL) {
        return STATUS_OK;
    }
    struct store_interpreter called;
    TRY(find_called(transaction, submission, &called, error));
    return called.gone[0] == '\0'
               ? STATUS_OK
               : store_interpreter_remove(transaction->store, called.interpreter_id, error);
}

/* Keeps the index up with a call's newest record. */
static enum status follow(struct transaction *transaction, const struct action *action,
                          struct error *error)
{
    if (action->interpreter_id == 0) {
        return STATUS_OK;
    }
    struct store *store = transaction->store;
    if (action->entries.count == 1) {
        return store_call_add(store, action->interpreter_id, action_first_record(action),
                              action->id.text, json_object_get(action->args, "upload") != NULL,
                              error);
    }
    if (!action_status_is_final(action->status)) {
        return STATUS_OK;
    }
    transaction->interpreters_changed = true;
    struct store_interpreter called;
    TRY(store_call_close(store, action->interpreter_id, action_first_record(action), error));
    TRY(store_interpreter_read(store, action->interpreter_id, &called, error));
    if (called.interpreter_id == 0 || called.gone[0] != '\0') {
        return STATUS_OK;
    }
    called.used_ms = transaction->now_ms;
    return called.node.text[0] == '\0' && called.open_calls == 0
               ? store_interpreter_remove(store, called.interpreter_id, error)
               : store_interpreter_put(store, &called, error);
}

const struct queue_observer INTERPRETERS_OBSERVER = {
    .admit = admit,
    .limit_coverage = limit_coverage,
    .supersede = drop_followers,
    .forget = forget,
    .join = join,
    .follow = follow,
};

static const struct policy_profile *profile_of(const struct transaction *transaction,
                                               const struct store_interpreter *interpreter)
{
    const struct snapshot *snapshot = transaction->snapshot;
    return snapshot_profile_of(snapshot, snapshot_find(snapshot, interpreter->agent.text));
}

/* The last record that could have given an agent another profile, or changed the one it has. */
static int64_t newest_setting(const struct snapshot *snapshot)
{
    return snapshot->policy_record > snapshot->people_record ? snapshot->policy_record
                                                             : snapshot->people_record;
}

enum status interpreters_start_call(struct transaction *transaction, const char *node,
                                    const struct action *action, json_t *record,
                                    struct error *error)
{
    struct store_interpreter called;
    TRY(store_interpreter_read(transaction->store, action->interpreter_id, &called, error));
    if (called.interpreter_id == 0 || called.node.text[0] != '\0') {
        return STATUS_OK;
    }
    called.node = id_from(node);
    called.lease_ms = runs_lasting_lease_end_ms(transaction);
    called.checked_record = newest_setting(transaction->snapshot);
    TRY(run_context_hash_sandbox(profile_of(transaction, &called), &called.settings, error));
    TRY(json_put(record, "fresh", json_true(), error));
    return store_interpreter_put(transaction->store, &called, error);
}

static enum status end_open_calls(struct transaction *transaction,
                                  const struct store_interpreter *interpreter, const char *actor,
                                  struct error *error)
{
    struct error loss;
    tell_loss(interpreter, &loss);
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_calls_open(transaction->store, interpreter->interpreter_id, &ids, error));
    for (size_t at = 0; at < ids.count; at++) {
        AUTO_ACTION struct action call = {0};
        TRY(queue_load(transaction, ids.items[at], &call, error));
        if (call.status != ACTION_RUNNING) {
            TRY(transition_end(transaction, &call, ACTION_STALE, loss.message, error));
        } else if (strcmp(interpreter->gone, INTERPRETER_ENDED) == 0) {
            TRY(transition_stop(transaction, &call, actor, "Its interpreter was ended.", NULL,
                                error));
        }
    }
    return STATUS_OK;
}

enum status interpreters_end(struct transaction *transaction, int64_t interpreter_id,
                             const char *actor, const char *why, struct error *error)
{
    struct store_interpreter ended;
    TRY(store_interpreter_read(transaction->store, interpreter_id, &ended, error));
    if (ended.interpreter_id == 0 || ended.gone[0] != '\0') {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss sI ss}", "agent", ended.agent.text, "interpreter", ended.name, "life",
                  (json_int_t)interpreter_id, "why", why),
        json_object(),
    };
    TRY(transaction_append(transaction, RECORD_INTERPRETER_ENDED, actor, &entry, error));
    transaction->interpreters_changed = true;
    transaction->schedule_changed = true;
    slice_copy_into(slice_of(why), ended.gone, sizeof ended.gone);
    /* An agent that has ended its own needs no telling. */
    TRY(id_is(&ended.agent, actor)
            ? store_interpreter_remove(transaction->store, interpreter_id, error)
            : store_interpreter_put(transaction->store, &ended, error));
    return end_open_calls(transaction, &ended, actor, error);
}

enum status interpreters_end_in_draft(struct transaction *transaction, const char *agent,
                                      const char *draft, const char *actor, struct error *error)
{
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    TRY(store_interpreters_alive(transaction->store, agent, &alive, error));
    for (size_t at = 0; at < alive.count; at++) {
        if (id_is(&alive.items[at].draft, draft)) {
            TRY(interpreters_end(transaction, alive.items[at].interpreter_id, actor,
                                 INTERPRETER_ENDED, error));
        }
    }
    return store_interpreters_remove_in_draft(transaction->store, agent, draft, error);
}

enum status interpreters_end_by_request(struct transaction *transaction, const char *agent,
                                        const char *draft, const char *name, const char *actor,
                                        struct error *error)
{
    if (!person_answers_for(transaction->snapshot, actor, agent)) {
        return fail(error, STATUS_FORBIDDEN,
                    "only its agent, that agent's owner or an admin ends an interpreter");
    }
    struct store_draft within;
    struct store_interpreter found = {0};
    TRY(store_draft_find(transaction->store, agent, draft != NULL ? draft : DRAFT_DEFAULT_NAME,
                         &within, error));
    if (within.id.text[0] != '\0') {
        TRY(store_interpreter_find(transaction->store, agent, within.id.text, name, &found, error));
    }
    if (draft == NULL && (found.interpreter_id == 0 || found.gone[0] != '\0')) {
        TRY(store_interpreter_find(transaction->store, agent, NULL, name, &found, error));
    }
    if (found.interpreter_id == 0 || found.gone[0] != '\0') {
        return fail(error, STATUS_NOT_FOUND, "there is no interpreter \"%s\"", name);
    }
    return interpreters_end(transaction, found.interpreter_id, actor, INTERPRETER_ENDED, error);
}

static void bring_forward(int64_t *next_ms, int64_t due_ms)
{
    *next_ms = *next_ms == 0 || due_ms < *next_ms ? due_ms : *next_ms;
}

/* Brings `checked_record` up to date, unless the interpreter would now be built differently. */
static enum status check_settings(const struct transaction *transaction,
                                  struct store_interpreter *interpreter, struct error *error)
{
    if (interpreter->checked_record == newest_setting(transaction->snapshot)) {
        return STATUS_OK;
    }
    struct hash_text settings;
    TRY(run_context_hash_sandbox(profile_of(transaction, interpreter), &settings, error));
    if (strcmp(settings.text, interpreter->settings.text) != 0) {
        return STATUS_OK;
    }
    interpreter->checked_record = newest_setting(transaction->snapshot);
    return store_interpreter_put(transaction->store, interpreter, error);
}

/* Why one that has started must end; or NULL, after noting when to look at it again. */
static const char *end_of(const struct transaction *transaction, const char *node, bool is_grace,
                          const struct store_interpreter *interpreter, int64_t *next_ms)
{
    const struct snapshot *snapshot = transaction->snapshot;
    const struct policy_profile *profile = profile_of(transaction, interpreter);
    bool is_own = id_is(&interpreter->node, node);
    if (!is_own && !is_grace && interpreter->lease_ms <= transaction->now_ms) {
        return INTERPRETER_RESTART;
    }
    if (snapshot_is_frozen(snapshot, interpreter->agent.text) ||
        !principal_has_role(snapshot_find(snapshot, interpreter->agent.text), ROLE_AGENT)) {
        return INTERPRETER_FROZEN;
    }
    if (profile == NULL || interpreter->checked_record != newest_setting(snapshot)) {
        return INTERPRETER_POLICY;
    }
    if (interpreter->open_calls == 0) {
        int64_t idle_until_ms = interpreter->used_ms + profile->limits.idle_ms;
        if (idle_until_ms <= transaction->now_ms) {
            return INTERPRETER_IDLE;
        }
        bring_forward(next_ms, idle_until_ms);
    }
    if (interpreter->lease_ms != 0) {
        bring_forward(next_ms, is_own ? transaction->now_ms + runs_renewal_ms(transaction->ledger)
                                      : interpreter->lease_ms);
    }
    return NULL;
}

enum status interpreters_sweep(struct transaction *transaction, const char *node, bool is_grace,
                               struct store_interpreters *alive, int64_t *next_ms,
                               struct error *error)
{
    *next_ms = 0;
    TRY(store_interpreters_alive(transaction->store, NULL, alive, error));
    size_t kept = 0;
    for (size_t at = 0; at < alive->count; at++) {
        struct store_interpreter *interpreter = &alive->items[at];
        bool has_started = interpreter->node.text[0] != '\0';
        TRY(has_started ? check_settings(transaction, interpreter, error) : STATUS_OK);
        const char *why =
            has_started ? end_of(transaction, node, is_grace, interpreter, next_ms) : NULL;
        if (why != NULL) {
            TRY(interpreters_end(transaction, interpreter->interpreter_id, ACTOR_GATEWAY, why,
                                 error));
            continue;
        }
        if (id_is(&interpreter->node, node) && interpreter->lease_ms != 0 &&
            interpreter->lease_ms + runs_renewal_ms(transaction->ledger) / 2 <
                runs_lasting_lease_end_ms(transaction)) {
            interpreter->lease_ms = runs_lasting_lease_end_ms(transaction);
            TRY(store_interpreter_put(transaction->store, interpreter, error));
        }
        alive->items[kept++] = *interpreter;
    }
    alive->count = kept;
    return STATUS_OK;
}

enum status interpreters_end_own(struct transaction *transaction, void *node, struct error *error)
{
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    TRY(store_interpreters_alive(transaction->store, NULL, &alive, error));
    for (size_t at = 0; at < alive.count; at++) {
        if (id_is(&alive.items[at].node, node)) {
            TRY(interpreters_end(transaction, alive.items[at].interpreter_id, ACTOR_GATEWAY,
                                 INTERPRETER_RESTART, error));
        }
    }
    return STATUS_OK;
}
