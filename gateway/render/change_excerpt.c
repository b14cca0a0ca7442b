#include "gateway/render/change_excerpt.h"

#include <sys/stat.h>

#include "gateway/render/change_list.h"
#include "sandbox/review/patch.h"

/* A folder is nothing to git. */
static struct patch_side side_of(const json_t *change, const char *path, const char *key)
{
    mode_t mode = (mode_t)strtoul(json_get_slice(change, key).data, NULL, 8);
    return (struct patch_side){.path = path, .mode = S_ISDIR(mode) ? 0 : mode};
}

/* A logged diff starts with two lines of names, which are marked for people. */
static struct slice hunks_of(const json_t *change, const char *key)
{
    struct slice rest = json_get_slice(change, key);
    struct slice line;
    slice_cut(&rest, '\n', &line);
    slice_cut(&rest, '\n', &line);
    return change_is_plain_move(change) ? slice_of("") : rest;
}

void change_excerpt_append(struct buffer *out, const json_t *change)
{
    const char *path = json_get_slice(change, "path").data;
    const char *from = json_get_text(change, "renamed_from");
    const bool is_plain_move = change_is_plain_move(change);
    const struct patch patch = {
        .old = side_of(change, from == NULL ? path : from, "old_mode"),
        .new = side_of(change, path, "new_mode"),
        .similarity = is_plain_move ? 100 : (int)json_get_integer(change, "similarity"),
    };
    if (patch.old.mode == 0 && patch.new.mode == 0) {
        return;
    }
    const size_t start = out->length;
    const bool says_something = patch_append_heading(out, &patch);
    const struct slice removal = hunks_of(change, CHANGE_TWIN_DIFF);
    const struct slice hunks = hunks_of(change, "diff");
    if (removal.length + hunks.length > 0) {
        patch_append_labels(out, &patch);
        buffer_append(out, removal);
        buffer_append(out, hunks);
    } else if (json_get_boolean(change, "binary") && !is_plain_move) {
        buffer_append_text(out, "Binary files ");
        patch_append_name(out, "a/", patch.old.path);
        buffer_append_text(out, " and ");
        patch_append_name(out, "b/", patch.new.path);
        buffer_append_text(out, " differ\n");
    } else if (!says_something) {
        buffer_truncate(out, start);
    }
}
