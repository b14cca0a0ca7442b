#include "gateway/render/change_words.h"

#include <inttypes.h>

#include "base/text.h"
#include "gateway/render/change_class.h"
#include "gateway/render/change_list.h"

static const char *words_for_reason(const char *reason)
{
    static const char *const words[RUNS_LATER_NOT] = {
        [RUNS_LATER_CI] = "CI",
        [RUNS_LATER_HOOK] = "hook",
        [RUNS_LATER_CONFIG] = "tool settings",
        [RUNS_LATER_INSTALL] = "install script",
        [RUNS_LATER_EXECUTABLE] = "executable",
        [RUNS_LATER_LINK] = "link",
        [RUNS_LATER_DEPENDENCIES] = "dependencies",
    };
    int place = text_index_of(slice_of(reason), RUNS_LATER_NAMES, RUNS_LATER_NOT);
    return place < 0 ? reason : words[place];
}

/* In quotes if it could pass for more than a name. */
static void append_path(struct buffer *out, struct slice path)
{
    bool is_quoted = strpbrk(path.data, " \"") != NULL;
    buffer_append_text(out, is_quoted ? "\"" : "");
    struct slice part;
    while (slice_cut(&path, '"', &part)) {
        text_append_visible(out, part, TEXT_ONE_LINE);
        buffer_append_text(out, "<U+0022>");
    }
    text_append_visible(out, part, TEXT_ONE_LINE);
    buffer_append_text(out, is_quoted ? "\"" : "");
}

static void append_mode(struct buffer *out, const json_t *change)
{
    struct slice old_mode = json_get_slice(change, "old_mode");
    struct slice new_mode = json_get_slice(change, "new_mode");
    if (new_mode.length > 0 && old_mode.length > 0 && !slice_equal(old_mode, new_mode)) {
        buffer_printf(out, " (mode %s to %s)", old_mode.data, new_mode.data);
        return;
    }
    bool is_folder = slice_starts_with(new_mode.length > 0 ? new_mode : old_mode, "04");
    buffer_append_text(out, is_folder ? "/" : "");
    if (new_mode.length > 0 && old_mode.length == 0 &&
        !slice_is(new_mode, is_folder ? "040755" : "100644")) {
        buffer_printf(out, " (mode %s)", new_mode.data);
    }
}

void change_words_append_title(struct buffer *out, const json_t *change)
{
    struct slice from = json_get_slice(change, "renamed_from");
    buffer_printf(out, "%s ", from.length > 0 ? "moved" : json_get_slice(change, "kind").data);
    if (from.length > 0) {
        append_path(out, from);
        buffer_append_text(out, " to ");
    }
    append_path(out, json_get_slice(change, "path"));
    append_mode(out, change);
    buffer_append_text(out, json_get_boolean(change, "binary") ? " [binary]" : "");
    const char *category = json_get_text(change, "category");
    if (category != NULL && strcmp(category, CHANGE_CATEGORY_NAMES[CATEGORY_SOURCE]) != 0) {
        buffer_printf(out, " [%s]", category);
    }
    const char *reason = json_get_text(change, "runs_later");
    if (reason != NULL) {
        buffer_printf(out, " [runs later: %s]", words_for_reason(reason));
    }
    buffer_append_text(out,
                       json_get_boolean(change, "hidden_characters") ? " [hidden characters]" : "");
}

void change_words_append_totals(struct buffer *out, const json_t *totals)
{
    int64_t folders = json_get_integer(totals, "folders");
    int64_t files = json_get_integer(totals, "files") - folders;
    int64_t added = json_get_integer(totals, "added_lines");
    int64_t removed = json_get_integer(totals, "removed_lines");
    if (files > 0 || folders == 0) {
        buffer_printf(out, "%" PRId64 " file%s%s", files, files == 1 ? "" : "s",
                      folders > 0 ? " and " : "");
    }
    if (folders > 0) {
        buffer_printf(out, "%" PRId64 " folder%s", folders, folders == 1 ? "" : "s");
    }
    if (added + removed > 0) {
        buffer_printf(out, ", +%" PRId64 " -%" PRId64, added, removed);
    }
}

struct flagging {
    const char *flag;
    json_t *lines[RUNS_LATER_NOT + 1]; /* by reason, and then by path: its part */
};

static void flagging_release(struct flagging *flagging)
{
    for (size_t at = 0; at < COUNT_OF(flagging->lines); at++) {
        json_decref(flagging->lines[at]);
    }
}

static enum status gather_flagged(void *context, const struct change_part *part,
                                  struct error *error)
{
    const struct flagging *flagging = context;
    size_t index = 0;
    json_t *change = NULL;
    json_array_foreach (part->entries, index, change) {
        const json_t *why = json_object_get(change, flagging->flag);
        int reason = text_index_of(json_slice(why), RUNS_LATER_NAMES, RUNS_LATER_NOT);
        json_t *paths = flagging->lines[reason < 0 ? RUNS_LATER_NOT : reason];
        const char *path = json_get_slice(change, "path").data;
        if (why != NULL && !json_is_false(why) && json_object_get(paths, path) == NULL) {
            TRY(json_put(paths, path, json_string(part->name), error));
        }
    }
    return STATUS_OK;
}

enum status change_words_append_flagged(struct buffer *out, const json_t *set, const char *flag,
                                        const char *label, size_t most, struct error *error)
{
    CLEANUP(flagging_release) struct flagging flagging = {.flag = flag};
    for (size_t at = 0; at < COUNT_OF(flagging.lines); at++) {
        TRY(json_yield(&flagging.lines[at], json_object(), error));
    }
    TRY(change_list_visit(set, gather_flagged, &flagging, error));
    size_t count = 0;
    for (size_t reason = 0; reason < COUNT_OF(flagging.lines); reason++) {
        const char *path = NULL;
        json_t *part = NULL;
        json_object_foreach (flagging.lines[reason], path, part) {
            if (count++ >= most) {
                continue;
            }
            buffer_append_text(out, label);
            append_path(out, slice_of(path));
            if (reason != RUNS_LATER_NOT) {
                buffer_printf(out, " (%s)", words_for_reason(RUNS_LATER_NAMES[reason]));
            }
            struct slice name = json_slice(part);
            bool is_step = slice_starts_with(name, "previews/");
            buffer_printf(out, "%s%s\n",
                          is_step           ? ", in step "
                          : name.length > 0 ? ", in git"
                                            : "",
                          is_step ? name.data + strlen("previews/") : "");
        }
    }
    if (count > most) {
        buffer_printf(out, "%sand %zu more\n", label, count - most);
    }
    return buffer_check(out, error);
}
