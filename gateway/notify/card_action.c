/* An action's card: what it shows, and whether that is enough to approve by. */
#include <inttypes.h>
#include <stdio.h>

#include "approvals/model/quorum.h"
#include "base/text.h"
#include "gateway/notify/card_changes.h"
#include "gateway/notify/card_request.h"
#include "gateway/render/outcome.h"
#include "policy/tool.h"

#define ACCOUNT_LIMIT 32
#define MOST_ALERTED 15
#define SHORT_ARGUMENTS_BYTES 80

static const char *const TITLES[ACTION_STATUS_COUNT] = {
    [ACTION_PENDING] = "Approval needed",
    [ACTION_APPROVED] = "Approved",
    [ACTION_RUNNING] = "Running",
    [ACTION_SUCCEEDED] = "Succeeded",
    [ACTION_FAILED] = "Failed",
    [ACTION_DENIED] = "Denied by the policy",
    [ACTION_REJECTED] = "Rejected",
    [ACTION_EXPIRED] = "Expired",
    [ACTION_CANCELLED] = "Cancelled",
    [ACTION_STALE] = "Stale: it changed while it waited",
    [ACTION_UNKNOWN] = "Cut off: the outcome is unknown",
    [ACTION_AUTHORIZED] = "Authorized",
};

struct drawing {
    struct card *card;
    const struct snapshot *snapshot;
    const struct action *action;
    enum action_gate gate; /* that the card is about, which the action may have left */
    bool is_escalation;
    bool omits; /* something that the digest binds has no text to show */
    const struct action *parent;
};

static struct drawing drawing_of(struct card *card, const struct snapshot *snapshot,
                                 const struct action *action, int64_t record)
{
    struct drawing drawing = {card,  snapshot, action, action_first_gate(action),
                              false, false,    NULL};
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        if (audit_entry_index(entry) <= record) {
            drawing.gate = audit_entry_is(entry, RECORD_STAGED) ? GATE_CHANGES : drawing.gate;
            drawing.is_escalation = audit_entry_is(entry, RECORD_ESCALATED);
        }
    }
    return drawing;
}

static struct buffer gathering(void)
{
    return buffer_make(AUDIT_PAYLOAD_LIMIT);
}

/* A member a line, each value in JSON: no value can pass for a further member. */
static enum status put_members(struct drawing *drawing, enum card_slot slot, const char *label,
                               json_t *object, struct error *error)
{
    AUTO_JSON json_t *masked = NULL;
    TRY(redact_json(&drawing->card->redactor, object, CARD_GATHERED_BYTES, &masked, error));
    AUTO_BUFFER struct buffer lines = gathering();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (masked, key, value) {
        if (text_is_name(slice_of(key), TOOL_LONGEST_NAME, "._-")) {
            buffer_append_text(&lines, key);
        } else {
            json_append_string(&lines, slice_of(key));
        }
        buffer_append_text(&lines, ": ");
        json_append(&lines, value);
        buffer_append_byte(&lines, '\n');
    }
    return card_put_lines(drawing->card, slot, label, &lines, error);
}

static bool adds_one_file(const struct drawing *drawing)
{
    const json_t *changes = drawing->action->changes;
    const json_t *last = json_array_get(changes, json_array_size(changes) - 1);
    return slice_is(json_get_slice(last, "kind"), "added") && json_get_text(last, "diff") != NULL;
}

static enum status put_steps(struct drawing *drawing, struct error *error)
{
    AUTO_JSON json_t *steps = json_object();
    size_t index = 0;
    json_t *step = NULL;
    json_array_foreach (json_object_get(drawing->action->args, "steps"), index, step) {
        json_t *rest = json_copy(step);
        TRY(json_put(steps, json_get_slice(step, "id").data, rest, error));
        json_object_del(rest, "id");
    }
    return put_members(drawing, CARD_ARGUMENTS, "Steps", steps, error);
}

static enum status put_findings(struct drawing *drawing, struct error *error)
{
    const struct action *action = drawing->action;
    AUTO_BUFFER struct buffer lines = gathering();
    if (action->is_untrusted) {
        buffer_append_text(&lines,
                           "It holds untrusted data, from the network or an upstream server.\n");
    }
    size_t index = 0;
    json_t *verdict = NULL;
    json_array_foreach (action->verdicts, index, verdict) {
        const char *name = json_get_slice(verdict, "name").data;
        buffer_printf(&lines, "%s: %s. ", name, json_get_slice(verdict, "verdict").data);
        text_append_visible(&lines, json_get_slice(action->findings, name), TEXT_ONE_LINE);
        buffer_append_byte(&lines, '\n');
    }
    return card_put_lines(drawing->card, CARD_FINDINGS, "Findings", &lines, error);
}

static enum status put_file(struct drawing *drawing, const char *label, struct slice content,
                            struct error *error)
{
    AUTO_BUFFER struct buffer visible = gathering();
    drawing->omits |= content.length > CARD_GATHERED_BYTES;
    text_append_visible_file(&visible, text_prefix(content, CARD_GATHERED_BYTES));
    TRY(buffer_check(&visible, error));
    return card_put(drawing->card, CARD_CONTENT, label, buffer_slice(&visible), error);
}

static enum status put_arguments(struct drawing *drawing, struct error *error)
{
    const struct action *action = drawing->action;
    if (action->args == NULL) {
        drawing->omits = true;
        return card_put(drawing->card, CARD_ARGUMENTS, "Arguments", slice_of("[erased]"), error);
    }
    if (plan_is_tool(action->tool)) {
        return put_steps(drawing, error);
    }
    AUTO_JSON json_t *rest = NULL;
    TRY(json_yield(&rest, json_copy(action->args), error));
    TRY(action->parent == NULL ? STATUS_OK
                               : card_put_request(drawing->card, rest, &drawing->omits, error));
    const struct tool *tool = tool_enforced(action->tool, action->enforcement);
    for (const struct tool_argument *plain = tool->arguments; plain->field.name != NULL; plain++) {
        struct slice text = json_get_slice(action->args, plain->field.name);
        if (plain->heading == NULL || text.length == 0) {
            continue;
        }
        json_object_del(rest, plain->field.name);
        /* The diff of a new file is its content already. */
        if (!tool->is_change_set) {
            TRY(card_put(drawing->card, CARD_PROGRAM, plain->heading, text, error));
        } else if (!adds_one_file(drawing)) {
            TRY(put_file(drawing, plain->heading, text, error));
        }
    }
    const json_t *policy = json_object_get(json_object_get(action->args, "policy"), "text");
    if (action_changes_policy(action)) {
        drawing->omits |= policy == NULL;
        json_object_del(rest, "policy");
        TRY(put_file(drawing, "New policy", json_slice(policy), error));
    }
    return put_members(drawing, CARD_ARGUMENTS, "Arguments", rest, error);
}

/* The steps of a plan share one profile, so the widest reach of any stands for all. */
static enum status put_reach_of_steps(json_t *contexts, json_t *shown, struct error *error)
{
    static const char *const keys[] = {"writes",  "network",      "other_hosts", "mounts",
                                       "secrets", "placeholders", "env_secrets"};
    const char *step = NULL;
    json_t *context = NULL;
    json_object_foreach (contexts, step, context) {
        for (size_t at = 0; at < COUNT_OF(keys); at++) {
            json_t *value = json_object_get(context, keys[at]);
            json_t *known = json_object_get(shown, keys[at]);
            if (json_is_array(known) && json_is_array(value) && !json_same(known, value)) {
                TRY(json_array_extend(known, value) == 0 ? STATUS_OK : fail_memory(error));
            } else if (value != NULL && (known == NULL || slice_is(json_slice(known), "none"))) {
                TRY(json_put(shown, keys[at], json_deep_copy(value), error));
            }
        }
    }
    return STATUS_OK;
}

/* Under its variable, such as PGPASSWORD, a secret's name would be masked as if it were the value.
 */
static enum status list_env_secrets(json_t *shown, struct error *error)
{
    AUTO_JSON json_t *names = json_array();
    const char *variable = NULL;
    json_t *name = NULL;
    json_object_foreach (json_object_get(shown, "env_secrets"), variable, name) {
        TRY(json_push(names, json_incref(name), error));
    }
    return json_array_size(names) == 0 ? STATUS_OK
                                       : json_put(shown, "env_secrets", TAKE(names), error);
}

/* The values of `env` are the operator's own, and the hashes under `files` tell a reader nothing.
 */
static enum status put_context(struct drawing *drawing, struct error *error)
{
    AUTO_JSON json_t *shown = json_object();
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (drawing->action->context.json, key, value) {
        if ((json_is_object(value) && json_object_size(value) == 0) ||
            strcmp(key, "watched") == 0) {
            continue;
        }
        if (strcmp(key, "env") == 0 || strcmp(key, "files") == 0) {
            json_t *names = json_array();
            TRY(json_put(shown, key, names, error));
            for (void *at = json_object_iter(value); at != NULL;
                 at = json_object_iter_next(value, at)) {
                TRY(json_push(names, json_string(json_object_iter_key(at)), error));
            }
        } else if (strcmp(key, "draft") == 0) {
            TRY(json_put(shown, key, json_incref(json_object_get(value, "name")), error));
        } else if (strcmp(key, "steps") == 0) {
            TRY(put_reach_of_steps(value, shown, error));
        } else if (strcmp(key, "python") != 0 ||
                   tool_kind_of(drawing->action->tool) == TOOL_EXECUTE_PYTHON) {
            TRY(json_put(shown, key, json_incref(value), error));
        }
    }
    TRY(list_env_secrets(shown, error));
    return put_members(drawing, CARD_CONTEXT, "Where it runs", shown, error);
}

static void append_groups(struct buffer *line, const struct string_list *groups, const char *first)
{
    for (size_t at = 0; at < groups->count; at++) {
        buffer_printf(line, "%s%s", at == 0 ? first : " or ", groups->items[at]);
    }
}

static enum status put_votes(struct drawing *drawing, struct error *error)
{
    const struct action *action = drawing->action;
    const struct gate *gate = &action->gates[drawing->gate];
    AUTO_BUFFER struct buffer lines = gathering();
    if (action->editor != NULL) {
        buffer_printf(&lines, "%s edited the agent's arguments\n",
                      snapshot_name_of(drawing->snapshot, action->editor));
    }
    for (size_t at = 0; drawing->card->is_open && at < gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &gate->requirements.items[at];
        buffer_printf(&lines, "%" PRId64 " of %" PRId64 " from %s",
                      quorum_tally(drawing->snapshot, action, requirement).approvals,
                      requirement->quorum, requirement->groups.count == 0 ? "any approver" : "");
        append_groups(&lines, &requirement->groups, "");
        if (requirement->groups.count > 0 && quorum_has_escalated(gate, requirement)) {
            append_groups(&lines, &requirement->escalate_groups, " or ");
        }
        buffer_append_byte(&lines, '\n');
    }
    bool offers_grant = false;
    for (size_t at = 0; at < action->vote_count; at++) {
        const struct vote *vote = &action->votes[at];
        if (vote->gate == drawing->gate) {
            buffer_printf(&lines, "%s %s (%s)\n", snapshot_name_of(drawing->snapshot, vote->user),
                          vote->approves ? "approved" : "rejected", POLICY_VIA_NAMES[vote->via]);
            offers_grant |= vote->grant != NULL;
        }
    }
    if (drawing->card->is_open && offers_grant) {
        buffer_append_text(&lines, "A grant was offered. Approving here gives none.\n");
    }
    if (drawing->card->is_open &&
        quorum_is_met(drawing->snapshot, action, &(struct quorum_question){.gate = action->gate})) {
        buffer_append_text(&lines, "It has all the votes it needs. One of its voters must approve "
                                   "once more to release it.\n");
    }
    return card_put_lines(drawing->card, CARD_VOTES, "Votes", &lines, error);
}

static bool has_changes_of_failed_run(const struct action *action)
{
    return action->has_failed_run && (json_array_size(action->changes) > 0 || action->git != NULL);
}

static enum status put_outcome(struct drawing *drawing, struct error *error)
{
    const struct action *action = drawing->action;
    AUTO_BUFFER struct buffer lines = gathering();
    int64_t exit_code = outcome_exit_code(action);
    if (!action_status_is_final(action->status)) {
        if (has_changes_of_failed_run(action)) {
            buffer_printf(&lines,
                          "It failed with exit code %" PRId64 ", so its changes may be unfinished.",
                          exit_code);
        }
        return card_put_lines(drawing->card, CARD_OUTCOME, "Outcome", &lines, error);
    }
    bool is_rejected = action->status == ACTION_REJECTED;
    const char *cause = is_rejected ? action->votes[action->vote_count - 1].comment : action->cause;
    outcome_append_changes(&lines, action, false);
    const char *label = is_rejected && lines.length == 0 ? "Why it was rejected" : "Outcome";
    if (slice_of(cause).length > 0 && action->status != ACTION_SUCCEEDED) {
        buffer_printf(&lines, "%s%s", lines.length > 0 ? "\nReason: " : "", cause);
    } else if (lines.length == 0 && exit_code != 0) {
        buffer_printf(&lines, "Exit code %" PRId64, exit_code);
    }
    return card_put_lines(drawing->card, CARD_OUTCOME, label, &lines, error);
}

/* A command is shown as it is, and a few arguments need no summing up. */
static bool needs_summary_line(const struct action *action)
{
    struct json_weight weight = {0};
    json_weigh(action->args, &weight);
    enum tool_kind kind = tool_kind_of(action->tool);
    return action->args != NULL && !action_changes_policy(action) &&
           (kind == TOOL_HTTP_REQUEST ||
            (kind == TOOL_OTHER && weight.text_bytes + weight.values > SHORT_ARGUMENTS_BYTES));
}

static enum status put_gist_and_changes(struct drawing *drawing, struct error *error)
{
    struct card *card = drawing->card;
    const struct action *action = drawing->action;
    AUTO_BUFFER struct buffer gist = gathering();
    if (needs_summary_line(action)) {
        TRY(redact_summary_line(&card->redactor, drawing->snapshot, action, &gist, error));
        buffer_append_byte(&gist, '\n');
    }
    drawing->omits |= drawing->gate == GATE_CHANGES && action->changes == NULL;
    return drawing->gate == GATE_CHANGES || action->previews != NULL
               ? card_put_changes(card, drawing->snapshot, action, &gist, &drawing->omits, error)
               : card_put_lines(card, CARD_GIST, CARD_GIST_LABEL, &gist, error);
}

static enum status put_parts(struct drawing *drawing, struct error *error)
{
    struct card *card = drawing->card;
    const struct action *action = drawing->action;
    const struct gate *gate = &action->gates[drawing->gate];
    TRY(redactor_learn(&card->redactor, action->args, error));
    TRY(action->parent == NULL ? STATUS_OK
                               : redactor_learn(&card->redactor, drawing->parent->args, error));
    TRY(put_outcome(drawing, error));
    TRY(put_findings(drawing, error));
    TRY(put_votes(drawing, error));
    TRY(card_put(card, CARD_WHY,
                 gate->requirements.count > 0 ? "Why it was held" : "What the policy said",
                 json_get_slice(gate->decision, "reason"), error));
    TRY(card_put(card, CARD_REASON, "The agent's reason", slice_of(action->reason), error));
    if (card->is_open) {
        TRY(action->parent == NULL ? put_context(drawing, error)
                                   : card_put_approving(card, action, drawing->parent, error));
    }
    TRY(put_gist_and_changes(drawing, error));
    TRY(put_arguments(drawing, error));
    return action->parent == NULL ? STATUS_OK : card_put_run(card, drawing->parent, error);
}

static enum status alert_group(struct drawing *drawing, const char *group, struct error *error)
{
    struct card *card = drawing->card;
    struct slice handle = json_get_slice(card->setting.mentions, group);
    if (handle.length > 0) {
        return card->groups.count == MOST_ALERTED
                   ? STATUS_OK
                   : string_list_include(&card->groups, handle, error);
    }
    for (size_t at = 0; drawing->is_escalation && at < drawing->snapshot->principal_count; at++) {
        const struct principal *person = drawing->snapshot->principals[at];
        struct slice account =
            json_get_slice(json_object_get(person->identity, "chat"), card->setting.channel);
        if (text_is_name(account, ACCOUNT_LIMIT, "") && card->accounts.count < MOST_ALERTED &&
            principal_has_role(person, ROLE_APPROVER) &&
            string_list_has(&principal_standing(person)->groups, slice_of(group))) {
            TRY(string_list_include(&card->accounts, account, error));
        }
    }
    return STATUS_OK;
}

enum status card_alert(struct card *card, const struct snapshot *snapshot,
                       const struct action *action, int64_t record, struct error *error)
{
    struct drawing drawing = drawing_of(card, snapshot, action, record);
    const struct gate *gate = &action->gates[drawing.gate];
    for (size_t at = 0; action->status == ACTION_PENDING && at < gate->requirements.count; at++) {
        const struct policy_requirement *requirement = &gate->requirements.items[at];
        if (drawing.is_escalation && !quorum_has_escalated(gate, requirement)) {
            continue;
        }
        const struct string_list *groups =
            drawing.is_escalation ? &requirement->escalate_groups : &requirement->groups;
        for (size_t place = 0; place < groups->count; place++) {
            TRY(alert_group(&drawing, groups->items[place], error));
        }
    }
    return STATUS_OK;
}

static const char *title_of_outcome(struct card *card, const struct action *action)
{
    if (action->status == ACTION_SUCCEEDED && action->http_status != 0) {
        snprintf(card->title_text, sizeof card->title_text, "HTTP %d%s", action->http_status,
                 plan_is_tool(action->tool) ? " in a step" : "");
        return card->title_text;
    }
    if (action->status == ACTION_FAILED && action->is_applied) {
        return "Failed; its changes were applied";
    }
    if (outcome_is_submission(action)) {
        return TITLES[action->status];
    }
    if (action->status == ACTION_DENIED && action->layers != NULL) {
        return "Denied after it ran";
    }
    if (action->status == ACTION_STALE && action->layers != NULL) {
        return "Stale after it ran";
    }
    return TITLES[action->status];
}

static const char *title_of(const struct drawing *drawing)
{
    if (drawing->action->status != ACTION_PENDING) {
        return title_of_outcome(drawing->card, drawing->action);
    }
    if (!drawing->card->is_open) {
        return "Ran; its changes await review";
    }
    if (drawing->is_escalation) {
        return "Escalated: approval still needed";
    }
    if (drawing->action->parent != NULL) {
        return "Approval needed for what code sends";
    }
    if (outcome_is_submission(drawing->action)) {
        return "Approval needed for a draft";
    }
    if (has_changes_of_failed_run(drawing->action)) {
        return "Approval needed for the changes of a failed run";
    }
    return drawing->gate == GATE_CHANGES ? "Approval needed for changes" : TITLES[ACTION_PENDING];
}

/* Why the card of an open action has no Approve button; NULL if it has one. */
static const char *note_of(const struct drawing *drawing)
{
    const struct card *card = drawing->card;
    if (card->redactor.has_masked) {
        return "Something that looks like a credential is masked here. Approve in the dashboard.";
    }
    const struct action *action = drawing->action;
    if (action->interpreter_id != 0 && action->interpreter_id != action_first_record(action)) {
        return "Earlier calls have shaped this interpreter. See them, and approve, in the "
               "dashboard.";
    }
    if (action->withheld != NULL) {
        return "Its output is withheld from the agent. See it, and approve, in the dashboard.";
    }
    if (!card->is_whole) {
        return "Not all of this action is shown here. Approve in the dashboard.";
    }
    const struct requirements *requirements = &drawing->action->gates[drawing->gate].requirements;
    for (size_t at = 0; at < requirements->count; at++) {
        if (requirement_accepts(&requirements->items[at], POLICY_VIA_CHAT)) {
            return NULL;
        }
    }
    return "The policy does not let this action be approved from chat.";
}

enum status card_of_action(struct card *card, const struct card_setting *setting,
                           const struct snapshot *snapshot, const struct action *action,
                           const struct action *parent, int64_t record, struct error *error)
{
    TRY(card_begin(card, setting, action->id.text, error));
    struct drawing drawing = drawing_of(card, snapshot, action, record);
    drawing.parent = parent;
    card->is_open = action->status == ACTION_PENDING && action->gate == drawing.gate;
    card->title = title_of(&drawing);
    /* An agent can ask for a tool of any name. */
    bool is_named = text_is_name(slice_of(action->tool), TOOL_LONGEST_NAME, "._-:");
    drawing.omits = !is_named;
    snprintf(card->subject, sizeof card->subject, "%s: %s",
             snapshot_name_of(snapshot, action->agent), is_named ? action->tool : "an odd tool");
    TRY(put_parts(&drawing, error));
    if (!card->is_open) {
        return STATUS_OK;
    }
    card->is_whole = !drawing.omits && !card->redactor.has_masked && !card->redactor.has_cut;
    card->note = note_of(&drawing);
    card->offers_approval = card->note == NULL;
    card->expires_ms = action->expires_ms;
    TRY(ticket_make(&action->id, action->gates[action->gate].digest, &card->ticket, error));
    return card_alert(card, snapshot, action, record, error);
}
