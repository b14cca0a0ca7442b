#include "sandbox/draft/live/shown.h"

#include "base/path.h"

static const char *const GIT_LISTS[] = {"refs", "commits"};

struct fitting {
    const char *path; /* or NULL */
    size_t room;
    json_t *diffs; /* [change, diff] for each one that has been taken out */
    size_t lost_entries;
};

static bool take_room(struct fitting *fitting, const json_t *value)
{
    const size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT | JSON_ENCODE_ANY) + 1;
    const bool fits = size <= fitting->room;
    fitting->room -= fits ? size : 0;
    return fits;
}

static bool is_wanted(const struct fitting *fitting, const json_t *entry)
{
    const char *path = json_get_text(entry, "path");
    return fitting->path == NULL || path == NULL || path_beneath(path, fitting->path) != NULL;
}

/* For a list of changes, or of what has one. The entries that stay have no diffs yet. */
static enum status fit_entries(struct fitting *fitting, json_t *parent, const char *key,
                               struct error *error)
{
    AUTO_JSON json_t *entries = json_incref(json_object_get(parent, key));
    if (entries == NULL) {
        return STATUS_OK;
    }
    json_t *kept = json_array();
    TRY(json_put(parent, key, kept, error));
    for (size_t at = 0; at < json_array_size(entries); at++) {
        const json_t *entry = json_array_get(entries, at);
        if (!is_wanted(fitting, entry)) {
            continue;
        }
        json_t *diff = json_object_get(entry, "diff");
        json_t *changes = json_object_get(entry, "changes");
        AUTO_JSON json_t *bare = json_copy((json_t *)entry);
        TRY(diff == NULL ? STATUS_OK : json_put(bare, "diff", json_null(), error));
        TRY(changes == NULL ? STATUS_OK : json_put(bare, "changes", json_array(), error));
        if (fitting->lost_entries > 0 || !take_room(fitting, bare)) {
            fitting->lost_entries++;
            continue;
        }
        TRY(json_push(kept, json_incref(bare), error));
        TRY(json_is_string(diff) ? json_push(fitting->diffs, json_pack("[OO]", bare, diff), error)
                                 : STATUS_OK);
        TRY(changes == NULL ? STATUS_OK : json_put(bare, "changes", json_incref(changes), error));
        TRY(fit_entries(fitting, bare, "changes", error));
    }
    return STATUS_OK;
}

enum status draft_shown_fit(const struct sandbox_job *job, json_t *result, struct error *error)
{
    AUTO_JSON json_t *diffs = json_array();
    struct fitting fitting = {json_get_text(job->args, "path"), (size_t)job->limits.output_bytes,
                              diffs, 0};
    TRY(fit_entries(&fitting, result, "changes", error));
    for (size_t at = 0; at < COUNT_OF(GIT_LISTS); at++) {
        TRY(fit_entries(&fitting, result, GIT_LISTS[at], error));
    }
    size_t lost_diffs = 0;
    for (size_t at = 0; at < json_array_size(diffs); at++) {
        json_t *change = json_array_get(json_array_get(diffs, at), 0);
        json_t *diff = json_array_get(json_array_get(diffs, at), 1);
        const bool fits = take_room(&fitting, diff);
        lost_diffs += !fits;
        TRY(fits ? json_put(change, "diff", json_incref(diff), error) : STATUS_OK);
    }
    if (lost_diffs + fitting.lost_entries == 0) {
        return STATUS_OK;
    }
    result_notice_add(result,
                      "To fit the `output` limit, this leaves out %zu more entries, and the diffs "
                      "of %zu that it lists. Give show_draft a `path` to see a part in full.",
                      fitting.lost_entries, lost_diffs);
    return json_put(result, "truncated", json_true(), error);
}
