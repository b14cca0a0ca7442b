#include "gateway/render/draft_calls.h"

#include "approvals/ledger/action_header.h"
#include "approvals/model/summary_line.h"
#include "approvals/run/drafts.h"
#include "base/text.h"

#define COMMAND_BYTES (2 * KIB)
#define REASON_BYTES 500
#define MOST_HOSTS 2000
#define MOST_CALLS_WITH_HOSTS 10000

static enum status put_start_of(json_t *view, const char *key, struct slice text, size_t longest,
                                struct error *error)
{
    struct slice start = text_prefix(text, longest);
    return json_put(view, key,
                    text.length == 0 ? json_null()
                                     : json_sprintf("%.*s%s", SLICE_PRINT(start),
                                                    start.length < text.length ? " ..." : ""),
                    error);
}

static enum status put_words(const struct viewer *viewer, const struct action *action, json_t *view,
                             struct error *error)
{
    AUTO_BUFFER struct buffer summary = buffer_make(SUMMARY_LINE_LIMIT);
    const char *own = action_submits_draft(action)                  ? "summary"
                      : json_get_text(action->args, "code") != NULL ? "code"
                                                                    : "command";
    TRY(summary_line_append(&summary, viewer->snapshot, action, NULL, error));
    TRY(buffer_check(&summary, error));
    TRY(json_put(view, "summary",
                 action->args == NULL ? json_null() : json_from_bytes(buffer_slice(&summary)),
                 error));
    TRY(put_start_of(view, "text", json_get_slice(action->args, own), COMMAND_BYTES, error));
    return put_start_of(view, "reason", slice_of(action->reason), REASON_BYTES, error);
}

/* A result may be large, and only that of a failure has anything to tell. */
static enum status put_exit_code(struct store *store, const struct action *action, json_t *view,
                                 size_t *read_bytes, struct error *error)
{
    if (action->status == ACTION_SUCCEEDED) {
        return json_put(view, "exit_code", json_integer(0), error);
    }
    if (action->status != ACTION_FAILED) {
        return STATUS_OK;
    }
    AUTO_ENTRY struct audit_entry end = {0};
    TRY(record_load_only(store, action_last_record(action), "result", &end, error));
    *read_bytes += json_memory_bytes(end.contents);
    const json_t *result = json_object_get(end.contents, "result");
    static const char *const KEYS[] = {"exit_code", "limit"};
    for (size_t at = 0; at < COUNT_OF(KEYS); at++) {
        json_t *value = json_object_get(result, KEYS[at]);
        TRY(value == NULL || json_is_null(value)
                ? STATUS_OK
                : json_put(view, KEYS[at], json_incref(value), error));
    }
    return STATUS_OK;
}

static enum status put_submission(const struct viewer *viewer, const struct action *action,
                                  json_t *view, struct error *error)
{
    json_t *votes = json_array();
    TRY(json_put(view, "votes", votes, error));
    for (size_t at = 0; at < action->vote_count; at++) {
        const struct vote *vote = &action->votes[at];
        TRY(json_push(
            votes,
            json_pack("{ss ss ss ss}", "user", snapshot_name_of(viewer->snapshot, vote->user),
                      "verdict", vote->approves ? "approve" : "reject", "gate",
                      ACTION_GATE_NAMES[vote->gate], "at", clock_format(vote->time_ms).text),
            error));
    }
    return json_put(view, "gate", json_string(ACTION_GATE_NAMES[action->gate]), error);
}

enum status render_draft_call(const struct viewer *viewer, struct store *store,
                              const struct store_draft_call *call, json_t **view,
                              size_t *read_bytes, struct error *error)
{
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(action_header_load(store, call->record, ACTION_HEADER_ARGUMENTS, &header, error));
    *read_bytes += header.request_bytes;
    const struct action *action = &header.action;
    AUTO_JSON json_t *built = json_pack("{ss ss ss ss}", "id", action->id.text, "tool",
                                        action->tool, "status", ACTION_STATUS_NAMES[action->status],
                                        "at", clock_format(id_time_ms(&action->id)).text);
    TRY(put_words(viewer, action, built, error));
    if ((tool_of(action->tool)->reach & TOOL_RUNS_CODE) != 0) {
        TRY(put_exit_code(store, action, built, read_bytes, error));
    } else if (tool_kind_of(action->tool) == TOOL_SUBMIT_DRAFT) {
        TRY(put_submission(viewer, action, built, error));
    }
    *view = TAKE(built);
    return STATUS_OK;
}

/* The keys of `known` are the hosts so far. */
static enum status add_hosts(const json_t *hosts, json_t *known, bool *is_incomplete,
                             struct error *error)
{
    for (size_t at = 0; at < json_array_size(hosts); at++) {
        const char *host = json_slice(json_array_get(hosts, at)).data;
        if (json_object_size(known) < MOST_HOSTS) {
            TRY(json_put(known, host, json_true(), error));
        }
        *is_incomplete |= json_object_get(known, host) == NULL;
    }
    return STATUS_OK;
}

static enum status put_sorted_keys(json_t *view, const char *name, json_t *known,
                                   struct error *error)
{
    AUTO_STRINGS struct string_list keys = {0};
    const char *key = NULL;
    json_t *unused = NULL;
    json_object_foreach (known, key, unused) {
        TRY(string_list_add(&keys, slice_of(key), error));
    }
    string_list_sort(&keys);
    return json_put(view, name, json_from_strings(&keys), error);
}

enum status render_draft_hosts(struct store *store, const struct store_draft_span *span,
                               json_t **view, struct error *error)
{
    static const char *const LISTS[] = {"contacted", "refused"};
    AUTO_INDEXES struct store_indexes records = {0};
    TRY(store_draft_calls_with_hosts(store, span, MOST_CALLS_WITH_HOSTS + 1, &records, error));
    bool is_incomplete = records.count > MOST_CALLS_WITH_HOSTS;
    AUTO_JSON json_t *known = json_pack("{s{} s{}}", LISTS[0], LISTS[1]);
    for (size_t at = 0; at < records.count; at++) {
        AUTO_ENTRY struct audit_entry entry = {0};
        TRY(record_load_only(store, records.items[at], "hosts", &entry, error));
        const json_t *hosts = json_object_get(entry.contents, "hosts");
        is_incomplete |= hosts == NULL || json_get_boolean(hosts, "refused_more");
        for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
            TRY(add_hosts(json_object_get(hosts, LISTS[list]), json_object_get(known, LISTS[list]),
                          &is_incomplete, error));
        }
    }
    AUTO_JSON json_t *built = json_object();
    for (size_t list = 0; list < COUNT_OF(LISTS); list++) {
        TRY(put_sorted_keys(built, LISTS[list], json_object_get(known, LISTS[list]), error));
    }
    TRY(json_put(built, "incomplete", json_boolean(is_incomplete), error));
    *view = TAKE(built);
    return STATUS_OK;
}

enum status render_draft_stop(const struct viewer *viewer, struct store *store, int64_t record,
                              json_t **view, struct error *error)
{
    AUTO_ENTRY struct audit_entry stop = {0};
    TRY(record_load(store, record, &stop, error));
    return json_yield(
        view,
        json_pack("{ss ss ss*}", "by",
                  snapshot_name_of(viewer->snapshot, json_get_text(stop.record, "actor")), "at",
                  json_get_text(stop.record, "time"), "comment",
                  json_get_text(stop.contents, "comment")),
        error);
}

enum status render_put_stop_notice(const struct viewer *viewer, struct store *store,
                                   const struct action *action, json_t *view, struct error *error)
{
    int64_t record = drafts_stop_told_by(action);
    if (record == 0) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *stop = NULL;
    TRY(render_draft_stop(viewer, store, record, &stop, error));
    json_t *holder = view;
    const char *key = "error";
    if (json_is_object(json_object_get(view, "result"))) {
        holder = json_copy(json_object_get(view, "result"));
        key = "notice";
        TRY(json_put(view, "result", holder, error));
    } else if (!action_status_is_final(action->status)) {
        return STATUS_OK;
    }
    struct slice other = json_get_slice(holder, key);
    struct slice comment = json_get_slice(stop, "comment");
    return json_put(holder, key,
                    json_sprintf("%s%sBefore this call, %s stopped this draft's calls and "
                                 "processes, and kept its files%s%s",
                                 other.data, other.length > 0 ? " " : "",
                                 json_get_slice(stop, "by").data,
                                 comment.length > 0 ? ". They said: " : ".", comment.data),
                    error);
}
