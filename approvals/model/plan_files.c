#include "approvals/model/plan_files.h"

#include "base/encoding.h"

bool plan_files_change_starts_from(const json_t *change, const json_t *pins)
{
    const json_t *pinned = json_object_get(pins, json_get_slice(change, "path").data);
    const json_t *old = json_object_get(change, "old_hash");
    return json_is_string(old) ? json_same(old, pinned) : pinned == NULL;
}

static enum status follow_change(json_t *files, const json_t *change, struct error *error)
{
    const char *path = json_get_slice(change, "path").data;
    json_t *new = json_object_get(change, "new_hash");
    /* A link's fingerprint covers what it leads to, which a change set does not tell. */
    if (!plan_files_change_starts_from(change, files) ||
        slice_starts_with(json_get_slice(change, "new_mode"), "12")) {
        return json_put(files, path, json_false(), error);
    }
    json_object_del(files, path);
    return json_is_string(new) ? json_put(files, path, json_incref(new), error) : STATUS_OK;
}

static enum status follow_write(json_t *files, const json_t *args, struct error *error)
{
    struct slice content = json_get_slice(args, "content");
    struct slice encoded = json_get_slice(args, "content_base64");
    AUTO_BUFFER struct buffer decoded = buffer_make(encoded.length + 1);
    if (encoded.length > 0) {
        TRY(base64_decode(encoded, BASE64_STANDARD, &decoded, error));
        content = buffer_slice(&decoded);
    }
    struct hash hash = hash_of(content);
    return json_put(files, json_get_slice(args, "path").data, json_string(hash_format(&hash).text),
                    error);
}

enum status plan_files_hold_content(const json_t *pins, const json_t *args, bool *holds,
                                    struct error *error)
{
    const char *path = json_get_slice(args, "path").data;
    AUTO_JSON json_t *written = json_object();
    TRY(follow_write(written, args, error));
    *holds = json_same(json_object_get(written, path), json_object_get(pins, path));
    return STATUS_OK;
}

static enum status follow_step(json_t *files, const struct action *step, struct error *error)
{
    if (step->status != ACTION_SUCCEEDED) {
        return STATUS_OK;
    }
    if (tool_kind_of(step->tool) == TOOL_WRITE_FILE) {
        return follow_write(files, step->args, error);
    }
    const json_t *changes = step->changes != NULL ? step->changes : step->wrote;
    for (size_t at = 0; at < json_array_size(changes); at++) {
        TRY(follow_change(files, json_array_get(changes, at), error));
    }
    return STATUS_OK;
}

static int by_record(const void *left, const void *right)
{
    int64_t first = *(const int64_t *)left;
    int64_t second = *(const int64_t *)right;
    return (first > second) - (first < second);
}

enum status plan_files_expected(const struct action *plan, const struct plan *graph, size_t place,
                                const struct plan_history *history, json_t **expected,
                                struct error *error)
{
    int64_t records[PLAN_MOST_STEPS];
    size_t count = 0;
    for (size_t at = 0; at < graph->count; at++) {
        if (plan_set_has(&graph->steps[place].ancestors, at) && history->records[at] != 0 &&
            (tool_of(graph->steps[at].tool)->reach & TOOL_WRITES) != 0) {
            records[count++] = history->records[at];
        }
    }
    /* Writers to one workspace take turns, so they wrote in the order in which they ended. */
    qsort(records, count, sizeof *records, by_record);
    json_t *pins = plan->context.pins;
    TRY(json_yield(expected, pins == NULL ? json_object() : json_copy(pins), error));
    for (size_t at = 0; at < count; at++) {
        AUTO_ACTION struct action step = {0};
        TRY(history->load(history->source, records[at], &step, error));
        TRY(follow_step(*expected, &step, error));
    }
    return STATUS_OK;
}
