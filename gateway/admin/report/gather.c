#include <inttypes.h>

#include "approvals/model/verifier_verdicts.h"
#include "base/clock.h"
#include "base/text.h"
#include "gateway/admin/report/report.h"
#include "gateway/render/change_set.h"
#include "gateway/render/change_words.h"
#include "gateway/render/redact.h"

#define CELL_BYTES 400
#define MOST_FLAGGED 5

enum status report_open(struct report *report, struct error *error)
{
    for (size_t at = 0; at < REPORT_SECTION_COUNT; at++) {
        TRY(json_yield(&report->rows[at], json_array(), error));
    }
    TRY(json_yield(&report->agents, json_object(), error));
    return json_yield(&report->voters, json_object(), error);
}

void report_release(struct report *report)
{
    for (size_t at = 0; at < REPORT_SECTION_COUNT; at++) {
        json_decref(report->rows[at]);
    }
    json_decref(report->agents);
    json_decref(report->voters);
}

static bool is_within(const struct report *report, int64_t time_ms)
{
    return time_ms >= report->period.from_ms &&
           (report->period.to_ms == 0 || time_ms <= report->period.to_ms);
}

static const char *name_in(const struct replay_event *event, const char *field)
{
    return snapshot_name_of(event->snapshot, json_get_slice(event->entry->record, field).data);
}

static json_t *cell_of(const char *text)
{
    struct slice whole = slice_of(text);
    AUTO_BUFFER struct buffer cell = buffer_make(2 * CELL_BYTES);
    buffer_append(&cell, text_clip(whole, CELL_BYTES));
    buffer_append_text(&cell, whole.length > CELL_BYTES ? " [cut]" : "");
    return json_from_bytes(buffer_slice(&cell));
}

static enum status describe_changes(const struct replay_event *event, struct redactor *redactor,
                                    struct buffer *text, struct error *error)
{
    const struct viewer viewer = {.url = "", .snapshot = event->snapshot};
    AUTO_JSON json_t *set = NULL;
    TRY(render_readable_set(&viewer, event->action, false, &set, error));
    AUTO_BUFFER struct buffer lines = buffer_make(MIB);
    buffer_append_byte(&lines, '\n');
    change_words_append_totals(&lines, json_object_get(set, "change_totals"));
    buffer_append_byte(&lines, '\n');
    TRY(change_words_append_flagged(&lines, set, "runs_later", "Runs later: ", MOST_FLAGGED,
                                    error));
    struct slice words = slice_upto(buffer_slice(&lines), lines.length - 1);
    TRY(redact_text(redactor, words, CELL_BYTES, text, error));
    buffer_append_text(text, words.length > CELL_BYTES ? " [cut]" : "");
    return STATUS_OK;
}

/* The action's id, agent, tool and gist, with likely credentials masked: a report is handed round.
 */
static enum status describe_action(const struct replay_event *event, struct buffer *text,
                                   struct error *error)
{
    const struct action *action = event->action;
    if (action == NULL) {
        buffer_append(text, slice_upto(json_get_slice(event->entry->record, "action"), ID_LENGTH));
        return buffer_check(text, error);
    }
    buffer_printf(text, "%s\n%.128s: %.128s\n", action->id.text,
                  snapshot_name_of(event->snapshot, action->agent), action->tool);
    if (action->parent != NULL) {
        buffer_printf(text, "by the code of %.128s\n", action->parent);
    }
    AUTO_REDACTOR struct redactor redactor = {0};
    if (action->args == NULL) {
        buffer_append_text(text, "(erased or withheld)");
    } else {
        TRY(redactor_learn(&redactor, action->args, error));
        TRY(redact_summary_line(&redactor, event->snapshot, action, text, error));
    }
    if (action->gate == GATE_CHANGES && action->changes != NULL) {
        TRY(describe_changes(event, &redactor, text, error));
    }
    return buffer_check(text, error);
}

/* Every section has these columns: when, who, what, the action if there is one, and details. */
static enum status add_row(struct report *report, enum report_section section,
                           const struct replay_event *event, const char *what, const char *details,
                           struct error *error)
{
    const json_t *record = event->entry->record;
    if (report->row_counts[section]++ >= REPORT_MOST_ROWS) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer action = buffer_make(2 * SUMMARY_LINE_LIMIT);
    TRY(describe_action(event, &action, error));
    return json_push(report->rows[section],
                     json_pack("[Osoooo]", json_object_get(record, "index"),
                               clock_format(audit_time_of(record, "time")).text,
                               cell_of(name_in(event, "actor")), cell_of(what),
                               json_from_bytes(buffer_slice(&action)), cell_of(details)),
                     error);
}

static enum status count(json_t *table, const char *name, const char *column, struct error *error)
{
    if (json_object_get(table, name) == NULL &&
        json_object_set_new_nocheck(table, name, json_object()) != 0) {
        return fail_memory(error);
    }
    json_t *row = json_object_get(table, name);
    return json_put(row, column, json_integer(json_get_integer(row, column) + 1), error);
}

static void append_names(struct buffer *out, const char *title, const json_t *names)
{
    for (size_t at = 0; at < json_array_size(names); at++) {
        buffer_printf(out, "%s%.200s%s", at == 0 ? title : "",
                      json_slice(json_array_get(names, at)).data,
                      at + 1 < json_array_size(names) ? ", " : ". ");
    }
}

static enum status gather_vote(struct report *report, const struct replay_event *event,
                               struct error *error)
{
    const struct action *action = event->action;
    const struct vote *vote = &action->votes[action->vote_count - 1];
    struct error text;
    struct error git = {0};
    if (action->git != NULL) {
        error_set(&git, " (new commits: %zu, moved refs: %zu)",
                  json_array_size(json_object_get(action->git, "commits")),
                  json_array_size(json_object_get(action->git, "refs")));
    }
    error_set(&text, "%s%s%s via %s", vote->approves ? "Approved" : "Rejected",
              vote->gate == GATE_CHANGES ? " the changes" : "", git.message,
              POLICY_VIA_NAMES[vote->via]);
    TRY(count(report->voters, name_in(event, "actor"), vote->approves ? "approved" : "rejected",
              error));
    TRY(add_row(report, vote->approves ? REPORT_APPROVALS : REPORT_DENIALS, event, text.message,
                vote->comment, error));
    const json_t *granted = json_object_get(event->entry->record, "granted");
    if (granted == NULL) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer terms = buffer_make(MIB);
    buffer_printf(&terms, "%.100s, until %.100s", json_get_slice(granted, "id").data,
                  json_get_slice(granted, "expires_at").data);
    if (json_get_integer(granted, "uses") != 0) {
        buffer_printf(&terms, ", for %" PRId64 " uses", json_get_integer(granted, "uses"));
    }
    if (json_object_get(vote->grant, "match") != NULL) {
        buffer_append_text(&terms, ", matching ");
        json_append(&terms, json_object_get(vote->grant, "match"));
    }
    return add_row(report, REPORT_GRANTS, event, "Gave a grant", buffer_text(&terms), error);
}

static enum status gather_objections(struct report *report, const struct replay_event *event,
                                     struct error *error)
{
    size_t index = 0;
    json_t *verdict = NULL;
    json_array_foreach (json_object_get(event->entry->record, "verifiers"), index, verdict) {
        const char *name = json_get_slice(verdict, "name").data;
        struct error what;
        error_set(&what, "Verifier %s said %s", name, json_get_slice(verdict, "verdict").data);
        if (!slice_is(json_get_slice(verdict, "verdict"), VERDICT_NAMES[VERDICT_PASS])) {
            TRY(add_row(report, REPORT_EXCEPTIONS, event, what.message,
                        json_get_text(event->action->findings, name), error));
        }
    }
    return STATUS_OK;
}

static enum status gather_submission(struct report *report, const struct replay_event *event,
                                     struct error *error)
{
    const struct action *action = event->action;
    TRY(count(report->agents, name_in(event, "agent"), "submitted", error));
    if (action->supersedes != NULL) {
        TRY(add_row(report, REPORT_EXCEPTIONS, event, "Edited an action", action->supersedes,
                    error));
    }
    if (action->is_covered) {
        return add_row(report, REPORT_APPROVALS, event, "Covered by the votes on its plan",
                       action->plan, error);
    }
    return action->grant == NULL
               ? STATUS_OK
               : add_row(report, REPORT_GRANTS, event, "Used a grant", action->grant, error);
}

static enum status gather_action(struct report *report, const struct replay_event *event,
                                 struct error *error)
{
    const struct action *action = event->action;
    const char *agent = snapshot_name_of(event->snapshot, action->agent);
    TRY(audit_entry_is(event->entry, RECORD_SUBMITTED) ? gather_submission(report, event, error)
                                                       : STATUS_OK);
    TRY(audit_entry_is(event->entry, RECORD_VOTED) ? gather_vote(report, event, error) : STATUS_OK);
    TRY(gather_objections(report, event, error));
    if (action->status == event->before) {
        return STATUS_OK;
    }
    if (action->status == ACTION_DENIED) {
        AUTO_BUFFER struct buffer why = buffer_make(MIB);
        append_names(&why, "Rules: ", json_object_get(event->entry->record, "rules"));
        buffer_append_text(&why, json_get_boolean(event->entry->record, "frozen")
                                     ? "Its agent was frozen."
                                     : slice_of(action->cause).data);
        TRY(count(report->agents, agent, "denied", error));
        return add_row(report, REPORT_DENIALS, event,
                       action->layers != NULL ? "Denied after it ran" : "Denied",
                       why.length > 0 ? why.data : "Its profile or a verifier excludes it.", error);
    }
    if (action->status == ACTION_UNKNOWN) {
        return add_row(report, REPORT_EXCEPTIONS, event, "The outcome is unknown", action->cause,
                       error);
    }
    bool is_first_held = action->status == ACTION_PENDING && action->vote_count == 0;
    return is_first_held ? count(report->agents, agent, "held", error) : STATUS_OK;
}

/* Records of no action. `field` names a person, an agent or a thing; `payload` is content. */
static const struct notable {
    const char *type;
    enum report_section section;
    const char *what;
    const char *field;
    const char *payload;
} NOTABLE[] = {
    {RECORD_POLICY_LOADED, REPORT_POLICY, "Put a policy in force", "hash", NULL},
    {RECORD_POLICY_REFUSED, REPORT_POLICY, "A policy was refused", NULL, "cause"},
    {RECORD_POLICY_RECOVERED, REPORT_POLICY, "The policy file could be read again", "hash", NULL},
    {RECORD_TOOL_DEFINED, REPORT_POLICY, "An upstream tool was defined", "tool", NULL},
    {RECORD_GRANT_REVOKED, REPORT_GRANTS, "Revoked a grant", "grant", NULL},
    {RECORD_AGENT_SET, REPORT_PEOPLE, "Set an agent", "subject", NULL},
    {RECORD_USER_SET, REPORT_PEOPLE, "Set a person", "subject", NULL},
    {RECORD_VOTE_REFUSED, REPORT_EXCEPTIONS, "A vote was refused", NULL, "cause"},
    {RECORD_VERIFIER_OBJECTED, REPORT_EXCEPTIONS, "A verifier objected to a call", "agent", NULL},
    {RECORD_SESSION_REFUSED, REPORT_EXCEPTIONS, "A sign-in was refused", "subject", "cause"},
    {RECORD_FREEZE_SET, REPORT_EXCEPTIONS, "Set a freeze", "subject", "comment"},
    {RECORD_DRAFT_STOPPED, REPORT_EXCEPTIONS, "Stopped an agent's draft", "agent", "comment"},
    {RECORD_DRAFT_ENDED, REPORT_EXCEPTIONS, "Discarded an agent's draft", "agent", NULL},
    {RECORD_LOG_RESTORED, REPORT_EXCEPTIONS, "Restored a backup", NULL, NULL},
    {RECORD_CLOCK_SET_BACK, REPORT_EXCEPTIONS, "The clock was set back from", "from", NULL},
    {RECORD_KEY_ROTATED, REPORT_EXCEPTIONS, "Rotated the signing key", "key", NULL},
    {RECORD_CONTENT_ERASED, REPORT_EXCEPTIONS, "Erased content", "subject", NULL},
    {RECORD_LEGAL_HOLD_SET, REPORT_EXCEPTIONS, "Set a legal hold", "subject", "comment"},
};

static void append_facts(struct buffer *out, const json_t *record)
{
    static const char *const texts[][2] = {{"approved_as", "Approved as"},
                                           {"before", "All before"}};
    static const char *const flags[][3] = {{"disabled", "Disabled. ", ""},
                                           {"new_token", "New token. ", ""},
                                           {"frozen", "Frozen. ", "Thawed. "},
                                           {"held", "Placed. ", "Released. "}};
    for (size_t at = 0; at < COUNT_OF(texts); at++) {
        if (json_get_text(record, texts[at][0]) != NULL) {
            buffer_printf(out, "%s %.100s. ", texts[at][1], json_get_text(record, texts[at][0]));
        }
    }
    for (size_t at = 0; at < COUNT_OF(flags); at++) {
        const json_t *flag = json_object_get(record, flags[at][0]);
        buffer_append_text(out, flag == NULL ? "" : flags[at][json_is_true(flag) ? 1 : 2]);
    }
    append_names(out, "Roles: ", json_object_get(record, "roles"));
    append_names(out, "Groups: ", json_object_get(record, "groups"));
}

static enum status gather_other(struct report *report, const struct replay_event *event,
                                struct error *error)
{
    for (const struct notable *kind = NOTABLE; kind < NOTABLE + COUNT_OF(NOTABLE); kind++) {
        if (!audit_entry_is(event->entry, kind->type)) {
            continue;
        }
        AUTO_BUFFER struct buffer details = buffer_make(MIB);
        if (kind->field != NULL && json_get_text(event->entry->record, kind->field) != NULL) {
            buffer_printf(&details, "%.300s. ", name_in(event, kind->field));
        }
        append_facts(&details, event->entry->record);
        if (kind->payload != NULL) {
            buffer_append(&details, json_get_slice(event->entry->contents, kind->payload));
        }
        return add_row(report, kind->section, event, kind->what, buffer_text(&details), error);
    }
    return STATUS_OK;
}

enum status report_observe(void *context, const struct replay_event *event, struct error *error)
{
    struct report *report = context;
    const struct action *action = event->action;
    if (action != NULL &&
        is_within(report, audit_time_of(action->entries.items[0].record, "time"))) {
        report->statuses[event->before]--;
        report->statuses[action->status]++;
        report->http_errors += event->before != ACTION_SUCCEEDED &&
                               action->status == ACTION_SUCCEEDED &&
                               action->http_status >= ACTION_FIRST_HTTP_ERROR;
    }
    /* A broken rule is shown whenever it happened. */
    if (event->finding != NULL) {
        return add_row(report, REPORT_BROKEN_RULES, event, "RULE BROKEN", event->finding, error);
    }
    if (!is_within(report, audit_time_of(event->entry->record, "time"))) {
        return STATUS_OK;
    }
    return action != NULL ? gather_action(report, event, error)
                          : gather_other(report, event, error);
}
