#include "gateway/render/git_text.h"

#include <inttypes.h>

#include "approvals/model/action.h"
#include "base/text.h"

#define SHORT_ID 12
#define MOST_IN_BRIEF 20
#define LONGEST_SUBJECT 120

static void append_visible(struct buffer *out, struct slice text)
{
    text_append_visible(out, text, TEXT_ONE_LINE);
}

static void append_ref_name(struct buffer *out, struct slice name)
{
    static const char *const kinds[][2] = {{"refs/heads/", "branch "}, {"refs/tags/", "tag "}};
    for (size_t at = 0; at < COUNT_OF(kinds); at++) {
        if (slice_starts_with(name, kinds[at][0])) {
            buffer_append_text(out, kinds[at][1]);
            name = slice_from(name, strlen(kinds[at][0]));
            break;
        }
    }
    append_visible(out, name);
}

/* An id, or the ref that HEAD stands for. */
static void append_target(struct buffer *out, struct slice target)
{
    append_ref_name(out,
                    slice_starts_with(target, "refs/") ? target : slice_upto(target, SHORT_ID));
}

static void append_move(struct buffer *out, const json_t *ref)
{
    struct slice old = json_get_slice(ref, "old");
    struct slice new = json_get_slice(ref, "new");
    buffer_append_text(out, old.length == 0 ? "Creates " : new.length == 0 ? "Deletes " : "Moves ");
    append_ref_name(out, json_get_slice(ref, "name"));
    if (old.length > 0) {
        buffer_append_text(out, new.length == 0 ? ", now at " : " from ");
        append_target(out, old);
    }
    if (new.length > 0) {
        buffer_append_text(out, old.length == 0 ? " at " : " to ");
        append_target(out, new);
    }
    int64_t removed = json_get_integer(ref, "removed_commits");
    if (removed > 0) {
        buffer_printf(out, ", which removes %" PRId64 " commit%s from it", removed,
                      removed == 1 ? "" : "s");
    }
}

void git_text_append_title(struct buffer *out, const char *part, const json_t *item)
{
    if (strcmp(part, "refs") == 0) {
        append_move(out, item);
    } else if (strcmp(part, "commits") == 0) {
        buffer_append_text(out, "Commit ");
        append_target(out, json_get_slice(item, "id"));
        buffer_append_text(out, " on ");
        append_ref_name(out, json_get_slice(item, "ref"));
    } else {
        buffer_append_text(out, "What git has staged for the next commit");
    }
    if (json_get_text(item, "repository") != NULL) {
        buffer_append_text(out, ", in the repository ");
        append_visible(out, json_get_slice(item, "repository"));
    }
}

void git_text_append_details(struct buffer *out, const json_t *item)
{
    static const char *const shown_elsewhere[] = {
        "name",    "old",     "new",          "ref", "id", "repository", "removed_commits",
        "changes", "message", "change_totals"};
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)item, key, value) {
        if (text_index_of(slice_of(key), shown_elsewhere, COUNT_OF(shown_elsewhere)) >= 0) {
            continue;
        }
        buffer_printf(out, "%s: ", key);
        if (json_is_string(value)) {
            append_visible(out, json_slice(value));
        } else {
            json_append(out, value);
        }
        buffer_append_byte(out, '\n');
    }
    buffer_append(out, json_get_slice(item, "message"));
}

bool git_text_repeats(const json_t *change, const json_t *files)
{
    const char *path = json_get_slice(change, "path").data;
    size_t low = 0;
    for (size_t high = json_array_size(files); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(json_get_slice(json_array_get(files, middle), "path").data, path) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const json_t *file = json_array_get(files, low);
    return json_get_slice(change, "diff").length > 0 && !json_get_boolean(change, "truncated") &&
           slice_is(json_get_slice(file, "path"), path) &&
           json_same(json_object_get(file, "diff"), json_object_get(change, "diff"));
}

void git_text_append_brief(struct buffer *out, const json_t *holder, const char *label)
{
    for (size_t place = 0; place < COUNT_OF(ACTION_GIT_PARTS); place++) {
        const char *part = ACTION_GIT_PARTS[place];
        const json_t *items = json_object_get(holder, part);
        size_t count = json_array_size(items);
        for (size_t at = 0; at < count && at < MOST_IN_BRIEF; at++) {
            buffer_printf(out, "%s: ", label);
            git_text_append_title(out, part, json_array_get(items, at));
            struct slice message = json_get_slice(json_array_get(items, at), "message");
            struct slice subject;
            slice_cut(&message, '\n', &subject);
            buffer_append_text(out, subject.length > 0 ? ": " : "");
            append_visible(out, text_clip(subject, LONGEST_SUBJECT));
            buffer_append_byte(out, '\n');
        }
        if (count > MOST_IN_BRIEF) {
            buffer_printf(out, "and %zu more %s\n", count - MOST_IN_BRIEF, part);
        }
    }
}

static void append_file_count(struct buffer *out, const json_t *counted)
{
    int64_t count = json_get_integer(counted, "count");
    buffer_printf(out, "%s%" PRId64 " file%s",
                  json_get_boolean(counted, "at_least") ? "at least " : "", count,
                  count == 1 ? "" : "s");
}

void git_text_append_left_out(struct buffer *out, const json_t *left_out, size_t most)
{
    const json_t *paths = json_object_get(left_out, "paths");
    size_t count = json_array_size(paths);
    if (count == 0) {
        return;
    }
    buffer_append_text(out, "Left out, ");
    append_file_count(out, left_out);
    for (size_t at = 0; at < count && at < most; at++) {
        const json_t *item = json_array_get(paths, at);
        buffer_append_text(out, at == 0 ? ": " : ", ");
        append_visible(out, json_get_slice(item, "path"));
        buffer_printf(out, " (%s", json_get_slice(item, "reason").data);
        if (slice_ends_with(json_get_slice(item, "path"), "/")) {
            buffer_append_text(out, ", ");
            append_file_count(out, item);
        }
        buffer_append_byte(out, ')');
    }
    buffer_append_text(out, count > most ? " and more\n" : "\n");
}
