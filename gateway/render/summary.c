#include "gateway/render/summary.h"

#include "approvals/model/summary_line.h"
#include "approvals/query/inbox.h"
#include "approvals/query/voters.h"
#include "base/text.h"
#include "gateway/render/requests.h"

#define REASON_BYTES 200
#define LINE_LIMIT (4 * KIB) /* a line grows when its invisible characters are spelled out */

static enum status put_line(json_t *summary, const char *key, const struct buffer *line,
                            struct error *error)
{
    TRY(buffer_check(line, error));
    return json_put(summary, key, json_from_bytes(buffer_slice(line)), error);
}

static enum status put_gist(const struct viewer *viewer, const struct action_header *header,
                            json_t *summary, struct error *error)
{
    AUTO_BUFFER struct buffer line = buffer_make(SUMMARY_LINE_LIMIT);
    if (header->action.args != NULL) {
        TRY(summary_line_append(&line, viewer->snapshot, &header->action, NULL, error));
    } else if (header->request_bytes > 0) {
        buffer_printf(&line, "(%zu KB of arguments)", header->request_bytes / KIB);
    } else {
        buffer_append_text(&line, "(erased)");
    }
    return put_line(summary, "summary", &line, error);
}

static enum status put_reason(const json_t *view, json_t *summary, struct error *error)
{
    struct slice reason = json_get_slice(view, "reason");
    if (reason.length == 0) {
        return json_put(summary, "reason", json_null(), error);
    }
    AUTO_BUFFER struct buffer line = buffer_make(LINE_LIMIT);
    text_append_visible(&line, text_clip(reason, REASON_BYTES), TEXT_ONE_LINE);
    buffer_append_text(&line, reason.length > REASON_BYTES ? " ..." : "");
    return put_line(summary, "reason", &line, error);
}

static json_t *rules_of(const struct action *action)
{
    json_t *rules = NULL;
    for (size_t at = 0; at < action->entries.count; at++) {
        json_t *named = json_object_get(action->entries.items[at].record, "rules");
        rules = named == NULL ? rules : named;
    }
    return rules;
}

static enum status add_reasons(json_t *reasons, const json_t *totals, struct error *error)
{
    const char *reason = NULL;
    json_t *count = NULL;
    json_object_foreach (json_object_get(totals, "runs_later"), reason, count) {
        if (json_integer_value(count) > json_get_integer(reasons, reason)) {
            TRY(json_put(reasons, reason, json_incref(count), error));
        }
    }
    return STATUS_OK;
}

/* A file that runs later may be in a commit alone, and is mostly in a commit too. */
static enum status put_runs_later(const json_t *view, json_t *summary, struct error *error)
{
    AUTO_JSON json_t *reasons = json_object();
    TRY(add_reasons(reasons, json_object_get(view, "change_totals"), error));
    for (size_t part = 0; part < COUNT_OF(ACTION_GIT_PARTS); part++) {
        const json_t *items = json_object_get(view, ACTION_GIT_PARTS[part]);
        for (size_t at = 0; at < json_array_size(items); at++) {
            TRY(add_reasons(reasons, json_object_get(json_array_get(items, at), "change_totals"),
                            error));
        }
    }
    return json_object_size(reasons) == 0 ? STATUS_OK
                                          : json_put(summary, "runs_later", TAKE(reasons), error);
}

/* `changed_files` is null for changes that are erased, withheld, or too large to read for a list.
 */
static enum status put_totals(const struct action *action, const json_t *view, bool is_secret,
                              json_t *summary, struct error *error)
{
    static const char *const names[][2] = {{"files", "changed_files"},
                                           {"folders", "changed_folders"},
                                           {"added_lines", "added_lines"},
                                           {"removed_lines", "removed_lines"}};
    const json_t *totals = is_secret ? NULL : json_object_get(view, "change_totals");
    bool is_unknown = is_secret || action->gate == GATE_CHANGES;
    TRY(json_put(summary, "changed_files", is_unknown ? json_null() : json_integer(0), error));
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        json_t *count = json_object_get(totals, names[at][0]);
        TRY(count == NULL ? STATUS_OK : json_put(summary, names[at][1], json_incref(count), error));
    }
    return put_runs_later(view, summary, error);
}

static enum status put_git_counts(const json_t *view, json_t *summary, struct error *error)
{
    size_t staged_files = 0;
    size_t index = 0;
    json_t *staged = NULL;
    json_array_foreach (json_object_get(view, "staged"), index, staged) {
        staged_files += (size_t)json_get_integer(json_object_get(staged, "change_totals"), "files");
    }
    const struct {
        const char *key;
        size_t count;
    } counts[] = {
        {"moved_refs", json_array_size(json_object_get(view, "refs"))},
        {"new_commits", json_array_size(json_object_get(view, "commits"))},
        {"staged_files", staged_files},
    };
    for (size_t at = 0; at < COUNT_OF(counts); at++) {
        if (counts[at].count > 0) {
            TRY(json_put(summary, counts[at].key, json_integer((json_int_t)counts[at].count),
                         error));
        }
    }
    return STATUS_OK;
}

static enum status put_you(const struct viewer *viewer, const struct transaction *transaction,
                           const struct action *action, const json_t *you, json_t *summary,
                           struct error *error)
{
    const struct inbox_reader reader = viewer_as_reader(viewer);
    struct inbox_part part;
    TRY(inbox_find_part(transaction, action, &reader, &part, error));
    json_t *brief =
        json_pack("{sb sb so*}", "may_vote", json_get_boolean(you, "may_vote"), "can_decide",
                  part.can_decide, "stale", part.is_stale ? json_true() : NULL);
    TRY(json_put(summary, "you", brief, error));
    return part.can_decide || part.ways == 0
               ? STATUS_OK
               : json_put(brief, "elsewhere",
                          json_from_flags(part.ways, POLICY_VIA_NAMES, COUNT_OF(POLICY_VIA_NAMES)),
                          error);
}

static enum status put_voters(const struct viewer *viewer, struct store *store,
                              const struct action *action, json_t *summary, struct error *error)
{
    AUTO_VOTERS struct voters voters = {0};
    TRY(voters_find(store, viewer->snapshot, action, &voters, error));
    json_t *shown = json_array();
    TRY(json_put(summary, "voters", shown, error));
    for (size_t at = 0; at < voters.count; at++) {
        const struct voter *voter = &voters.items[at];
        TRY(json_push(shown,
                      json_pack("{ss ss ss ss*}", "user",
                                snapshot_name_of(viewer->snapshot, voter->user.text), "verdict",
                                voter->approves ? "approve" : "reject", "how",
                                VOTER_WAY_NAMES[voter->how], "through",
                                voter->how == VOTER_BY_VOTE ? NULL : voter->through.text),
                      error));
    }
    return STATUS_OK;
}

enum status render_summary(const struct viewer *viewer, const struct transaction *transaction,
                           const struct action_header *header, json_t **summary,
                           struct error *error)
{
    static const char *const kept[] = {"id",       "created_at",  "agent",       "tool",
                                       "status",   "gate",        "enforcement", "needs",
                                       "progress", "votes",       "expires_at",  "plan",
                                       "applied",  "http_status", "draft",       "parent"};
    /* Cut from the whole view, so that the two cannot disagree on what a viewer may see. */
    const struct action *action = &header->action;
    AUTO_JSON json_t *view = NULL;
    TRY(render_action(viewer, action, &view, error));
    AUTO_JSON json_t *built = json_object();
    for (size_t at = 0; at < COUNT_OF(kept); at++) {
        json_t *value = json_object_get(view, kept[at]);
        if (value != NULL) {
            TRY(json_put(built, kept[at], json_incref(value), error));
        }
    }
    TRY(put_gist(viewer, header, built, error));
    TRY(put_reason(view, built, error));
    TRY(render_put_made_by(viewer, transaction, action, built, error));
    const char *effect = POLICY_EFFECT_NAMES[action->gates[action->gate].effect];
    /* The rules that a run's changes met, and their number, would tell of those. */
    bool is_secret = json_get_boolean(view, "withheld") && viewer_is_agent(viewer);
    TRY(json_put(built, "effect", json_string(effect), error));
    TRY(json_put(built, "rules", is_secret ? json_array() : json_incref(rules_of(action)), error));
    TRY(put_totals(action, view, is_secret, built, error));
    TRY(put_git_counts(view, built, error));
    if (action->status == ACTION_PENDING && action->has_failed_run && !is_secret &&
        action->gate == GATE_CHANGES) {
        TRY(json_put(built, "run_failed", json_true(), error));
    }
    TRY(json_put(built, "record", json_integer(action_last_record(action)), error));

    const json_t *you = json_object_get(view, "you");
    if (you != NULL) {
        TRY(put_you(viewer, transaction, action, you, built, error));
    }
    TRY(put_voters(viewer, transaction->store, action, built, error));
    *summary = TAKE(built);
    return STATUS_OK;
}

enum status render_summary_at(const struct viewer *viewer, const struct transaction *transaction,
                              int64_t record, json_t **summary, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(action_header_load(transaction->store, record, ACTION_HEADER_BRIEF, &header, error));
    return render_summary(viewer, transaction, &header, summary, error);
}
