#include "approvals/model/action.h"

#include <inttypes.h>

#include "approvals/model/verifier_verdicts.h"
#include "base/encoding.h"
#include "base/text.h"

const char *const ACTION_GIT_PARTS[3] = {"refs", "commits", "staged"};

void action_release(struct action *action)
{
    entries_release(&action->entries);
    requirements_release(&action->gates[GATE_RUN].requirements);
    requirements_release(&action->gates[GATE_CHANGES].requirements);
    string_list_release(&action->barred);
    free(action->votes);
    *action = (struct action){0};
}

static enum status read_word(const json_t *record, const char *field, const char *const *words,
                             size_t count, int *value, struct error *error)
{
    *value = text_index_of(json_get_slice(record, field), words, count);
    if (*value < 0) {
        return fail(error, STATUS_CORRUPT, "its \"%s\" is missing or unknown", field);
    }
    return STATUS_OK;
}

/* For the two records that bring an action to a gate. */
static enum status absorb_gate(struct action *action, const struct audit_entry *entry,
                               struct error *error)
{
    const json_t *record = entry->record;
    int place = 0;
    int effect = 0;
    TRY(read_word(record, "gate", ACTION_GATE_NAMES, COUNT_OF(ACTION_GATE_NAMES), &place, error));
    TRY(read_word(record, "effect", POLICY_EFFECT_NAMES, COUNT_OF(POLICY_EFFECT_NAMES), &effect,
                  error));
    struct gate *gate = &action->gates[place];
    if (gate->digest != NULL || json_get_text(record, "digest") == NULL) {
        return fail(error, STATUS_CORRUPT, "it has no digest, or comes to a gate a second time");
    }
    action->gate = (enum action_gate)place;
    action->changes = json_object_get(json_object_get(entry->contents, "changes"), "entries");
    action->git = json_object_get(json_object_get(entry->contents, "changes"), "git");
    action->outline = json_object_get(entry->contents, "outline");
    gate->effect = (enum policy_effect)effect;
    gate->decision = json_object_get(entry->contents, "decision");
    gate->digest = json_get_text(record, "digest");
    gate->was_held = action->status == ACTION_PENDING;
    gate->since_ms = audit_time_of(record, "time");
    gate->policy_record = json_get_integer(record, "policy");
    gate->people_record = json_get_integer(record, "people");
    TRY(json_to_strings(json_object_get(record, "barred"), &action->barred, error));
    return requirements_from_json(json_object_get(record, "needs"), &gate->requirements, error);
}

static enum status absorb_submission(struct action *action, const struct audit_entry *entry,
                                     struct error *error)
{
    const json_t *record = entry->record;
    int enforcement = 0;
    TRY(read_word(record, "enforcement", POLICY_ENFORCEMENT_NAMES,
                  COUNT_OF(POLICY_ENFORCEMENT_NAMES), &enforcement, error));
    action->enforcement = (enum policy_enforcement)enforcement;
    action->id = id_from(json_get_text(record, "action"));
    action->agent = json_get_text(record, "agent");
    action->tool = json_get_text(record, "tool");
    if (!id_is_valid(ID_ACTION, slice_of(action->id.text)) || action->agent == NULL ||
        action->tool == NULL) {
        return fail(error, STATUS_CORRUPT, "it lacks its action, agent or tool");
    }
    action->grant = json_get_text(record, "grant");
    action->supersedes = json_get_text(record, "supersedes");
    action->editor = action->supersedes == NULL ? NULL : json_get_text(record, "actor");
    action->plan = json_get_text(record, "plan");
    action->place = (size_t)json_get_integer(record, "place");
    if (action->place >= PLAN_MOST_STEPS) {
        return fail(error, STATUS_CORRUPT, "no plan has a step at its place");
    }
    action->is_untrusted = json_get_boolean(record, "untrusted");
    action->is_covered = json_get_boolean(record, "covered");
    action->has_files_checked = json_get_boolean(record, "files_checked");
    action->repeats = json_get_text(record, "repeats");
    action->previews = json_object_get(entry->contents, "previews");
    action->is_skipped = json_get_boolean(record, "skipped");
    action->draft = json_get_text(record, "draft");
    action->parent = json_get_text(record, "parent");
    action->interpreter = json_get_text(record, "interpreter");
    action->interpreter_id = json_get_integer(record, "life");

    const json_t *request = json_object_get(entry->contents, "request");
    action->step = json_get_text(request, "step");
    action->args = json_object_get(request, "args");
    action->context = run_context_read(json_object_get(request, "context"));
    action->reason = json_get_text(request, "reason");
    action->conversation = json_get_text(request, "conversation");
    action->on_behalf_of = json_get_text(entry->contents, "on_behalf_of");
    return absorb_gate(action, entry, error);
}

static enum status absorb_vote(struct action *action, const struct audit_entry *entry,
                               struct error *error)
{
    const json_t *record = entry->record;
    int via = 0;
    TRY(read_word(record, "via", POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES), &via, error));
    struct vote *vote = LIST_PUSH(action->votes, action->vote_count);
    if (vote == NULL) {
        return fail_memory(error);
    }
    *vote = (struct vote){
        .user = json_get_text(record, "actor"),
        .approves = slice_is(json_get_slice(record, "verdict"), "approve"),
        .gate = action->gate,
        .via = (enum policy_via)via,
        .channel = json_get_text(record, "channel"),
        .time_ms = audit_time_of(record, "time"),
        .comment = json_get_text(entry->contents, "comment"),
        .notes = json_object_get(entry->contents, "notes"),
        .grant = json_object_get(entry->contents, "grant"),
    };
    const char *granted = json_get_text(json_object_get(record, "granted"), "id");
    action->granted = granted == NULL ? action->granted : granted;
    return STATUS_OK;
}

static void update(json_t **field, const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    *field = value == NULL ? *field : value;
}

static void update_text(const char **field, const json_t *object, const char *key)
{
    const char *value = json_get_text(object, key);
    *field = value == NULL ? *field : value;
}

/* What any record may carry, and what the plain ones mean. */
static void absorb_progress(struct action *action, const struct audit_entry *entry)
{
    update(&action->result, entry->contents, "result");
    update(&action->dropped, entry->contents, "dropped");
    update(&action->wrote, entry->contents, "wrote");
    update(&action->hosts, entry->contents, "hosts");
    update(&action->layers, entry->record, "layers");
    update(&action->verdicts, entry->record, "verifiers");
    update(&action->findings, entry->contents, "findings");
    update(&action->withheld, entry->contents, "withheld");
    update_text(&action->cause, entry->contents, "cause");
    update_text(&action->node, entry->record, "node");
    update_text(&action->used_by, entry->record, "used_by");
    update_text(&action->superseded_by, entry->record, "superseded_by");
    int64_t expires_ms = audit_time_of(entry->record, "expires_at");
    action->expires_ms = expires_ms == 0 ? action->expires_ms : expires_ms;

    int http_status = action_http_status_in(action, action->result);
    action->http_status =
        http_status != 0 ? http_status : (int)json_get_integer(entry->record, "http_status");

    struct gate *gate = &action->gates[action->gate];
    struct slice type = json_get_slice(entry->record, "type");
    if (slice_is(type, RECORD_ESCALATED)) {
        gate->escalated_ms = audit_time_of(entry->record, "time") - gate->since_ms;
    }
    if ((slice_is(type, RECORD_STOPPING) || action->status == ACTION_CANCELLED) &&
        slice_starts_with(json_get_slice(entry->record, "actor"), ID_USER)) {
        action->stopper =
            action->superseded_by == NULL ? json_get_text(entry->record, "actor") : NULL;
        action->stop_comment = json_get_text(entry->contents, "comment");
    }
    action->resumes += slice_is(type, RECORD_RESUMED);
    action->is_to_be_repeated |= json_get_boolean(entry->record, "again");
    action->is_stopping |= slice_is(type, RECORD_STOPPING);
    action->is_applying |= slice_is(type, RECORD_APPLYING);
    action->has_failed_run |= json_get_boolean(entry->record, "run_failed");
    action->is_applied |= json_get_boolean(entry->record, "applied") ||
                          (action->is_applying && action->status == ACTION_SUCCEEDED);
    action->is_claimed |= slice_is(type, RECORD_CLAIMED);
    action->is_reported |= slice_is(type, RECORD_REPORTED);
}

static enum status absorb(struct action *action, const struct audit_entry *entry,
                          struct error *error)
{
    const char *type = json_get_text(entry->record, "type");
    enum action_status status = action_status_parse(json_get_slice(entry->record, "status"));
    if (!action_may_move(type, action->status, status)) {
        return fail(error, STATUS_CORRUPT, "%s cannot make an action %s that is %s", type,
                    status == ACTION_NONE ? "that" : ACTION_STATUS_NAMES[status],
                    action->status == ACTION_NONE ? "new" : ACTION_STATUS_NAMES[action->status]);
    }
    action->status = status;
    if (audit_entry_is(entry, RECORD_SUBMITTED)) {
        TRY(absorb_submission(action, entry, error));
    } else if (audit_entry_is(entry, RECORD_STAGED)) {
        TRY(absorb_gate(action, entry, error));
    } else if (audit_entry_is(entry, RECORD_VOTED)) {
        TRY(absorb_vote(action, entry, error));
    }
    absorb_progress(action, entry);
    return STATUS_OK;
}

enum status action_absorb(struct action *action, struct audit_entry *entry, struct error *error)
{
    TRY(entries_add(&action->entries, entry, error));
    enum status status = absorb(action, &action->entries.items[action->entries.count - 1], error);
    if (status != STATUS_OK && status != STATUS_NO_MEMORY) {
        return fail_within(error, STATUS_CORRUPT, "record %" PRId64, action_last_record(action));
    }
    return status;
}

int64_t action_first_record(const struct action *action)
{
    return action->entries.count == 0 ? 0 : audit_entry_index(&action->entries.items[0]);
}

int64_t action_status_record(const struct action *action)
{
    int64_t record = 0;
    for (size_t at = action->entries.count; at-- > 0;) {
        const struct audit_entry *entry = &action->entries.items[at];
        if (action_status_parse(json_get_slice(entry->record, "status")) != action->status) {
            break;
        }
        record = audit_entry_index(entry);
    }
    return record;
}

int64_t action_last_record(const struct action *action)
{
    size_t count = action->entries.count;
    return count == 0 ? 0 : audit_entry_index(&action->entries.items[count - 1]);
}

bool action_changes_policy(const struct action *action)
{
    return slice_is(slice_of(action->agent), ACTOR_OPERATOR);
}

bool action_submits_draft(const struct action *action)
{
    return action->draft != NULL && tool_kind_of(action->tool) == TOOL_SUBMIT_DRAFT;
}

bool action_has_started_code(const struct action *action)
{
    return action->node != NULL && action->enforcement == POLICY_ENFORCED_BY_SANDBOX &&
           !plan_is_tool(action->tool) && (tool_of(action->tool)->reach & TOOL_RUNS_CODE) != 0;
}

bool action_is_connection(const struct action *action)
{
    return action->parent != NULL &&
           policy_read_connection(action->args, &(struct host){0}, &(uint16_t){0});
}

enum policy_sender action_sender(const struct action *action)
{
    return action->parent == NULL ? POLICY_SENT_BY_AGENT : run_context_sender(&action->context);
}

bool action_tool_opens_draft(const char *tool)
{
    enum tool_kind kind = tool_kind_of(tool);
    return kind != TOOL_SHOW_DRAFT && kind != TOOL_DISCARD_DRAFT;
}

int action_http_status_in(const struct action *action, const json_t *result)
{
    bool is_request = action->enforcement == POLICY_ENFORCED_BY_GATEWAY &&
                      tool_kind_of(action->tool) == TOOL_HTTP_REQUEST;
    return is_request ? (int)json_get_integer(result, "status") : 0;
}

bool action_is_covered_at(const struct action *action, enum action_gate gate)
{
    return action->is_covered && !action->gates[gate].was_held;
}

bool action_is_withheld(const struct action *action)
{
    /* By the records alone, so that it holds for a header too. */
    bool is_withheld = false;
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        is_withheld &= !audit_entry_is(entry, RECORD_STARTED);
        is_withheld |=
            json_object_get(json_object_get(entry->record, "payloads"), "withheld") != NULL;
    }
    return is_withheld;
}

enum status action_decide_again(const struct action *action, const struct policy *policy,
                                const struct policy_action *asked, struct policy_decision *decision,
                                struct error *error)
{
    json_t *spent = json_object_get(action->entries.items[0].record, "spent");
    AUTO_FREE struct policy_spending *spending =
        calloc(json_object_size(spent) + 1, sizeof *spending);
    if (spending == NULL) {
        return fail_memory(error);
    }
    struct policy_facts facts = {spending, 0};
    const char *rule = NULL;
    json_t *amount = NULL;
    json_object_foreach (spent, rule, amount) {
        spending[facts.spending_count++] =
            (struct policy_spending){rule, json_number_value(amount)};
    }
    struct policy_action marked = *asked;
    marked.is_untrusted = action->is_untrusted;
    marked.sender = action_sender(action);
    TRY(policy_decide(policy, &marked, &facts, decision, error));
    return verifier_verdicts_tighten(json_object_get(action->entries.items[0].record, "verifiers"),
                                     asked->profile, decision, error);
}

enum action_gate action_first_gate(const struct action *action)
{
    return action->gates[GATE_RUN].digest == NULL ? GATE_CHANGES : GATE_RUN;
}
