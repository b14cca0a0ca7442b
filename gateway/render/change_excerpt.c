#include "gateway/render/change_excerpt.h"

#include <sys/stat.h>

#include "gateway/render/change_list.h"

/* As git writes it: 0 for a folder, or for nothing at all. */
static unsigned git_mode_of(const json_t *change, const char *key)
{
    unsigned mode = (unsigned)strtoul(json_get_slice(change, key).data, NULL, 8);
    if (S_ISREG(mode)) {
        return S_IFREG | ((mode & S_IXUSR) != 0 ? 0755U : 0644U);
    }
    return S_ISDIR(mode) ? 0 : mode & S_IFMT;
}

static bool needs_escape(char byte)
{
    return byte < ' ' || byte > '~' || byte == '"' || byte == '\\';
}

static void append_name(struct buffer *out, const char *before, const char *side, struct slice path)
{
    bool is_quoted = false;
    for (size_t at = 0; at < path.length; at++) {
        is_quoted |= needs_escape(path.data[at]);
    }
    buffer_printf(out, "%s%s%s", before, is_quoted ? "\"" : "", side);
    for (size_t at = 0; at < path.length; at++) {
        buffer_printf(out, needs_escape(path.data[at]) ? "\\%03o" : "%c",
                      (unsigned char)path.data[at]);
    }
    buffer_append_text(out, is_quoted ? "\"" : "");
}

static void append_side(struct buffer *out, const char *before, const char *side, struct slice path,
                        unsigned mode)
{
    append_name(out, before, mode == 0 ? "" : side, mode == 0 ? slice_of("/dev/null") : path);
    buffer_append_text(out,
                       mode != 0 && memchr(path.data, ' ', path.length) != NULL ? "\t\n" : "\n");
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
    const struct slice path = json_get_slice(change, "path");
    const struct slice from = json_get_slice(change, "renamed_from");
    const struct slice old_path = from.length > 0 ? from : path;
    const unsigned old = git_mode_of(change, "old_mode");
    const unsigned new = git_mode_of(change, "new_mode");
    const struct slice removal = hunks_of(change, CHANGE_TWIN_DIFF);
    const struct slice hunks = hunks_of(change, "diff");
    const bool is_binary = json_get_boolean(change, "binary") && !change_is_plain_move(change);
    if (old == new &&from.length == 0 && hunks.length == 0 && !is_binary) {
        return;
    }
    append_name(out, "diff --git ", "a/", old_path);
    append_name(out, " ", "b/", path);
    buffer_append_byte(out, '\n');
    if (old == 0 || new == 0) {
        buffer_printf(out, "%s file mode %o\n", old == 0 ? "new" : "deleted", old | new);
    } else if (old != new) {
        buffer_printf(out, "old mode %o\nnew mode %o\n", old, new);
    }
    if (from.length > 0) {
        append_name(out, "rename from ", "", from);
        append_name(out, "\nrename to ", "", path);
        buffer_append_byte(out, '\n');
    }
    if (removal.length + hunks.length > 0) {
        append_side(out, "--- ", "a/", old_path, old);
        append_side(out, "+++ ", "b/", path, new);
        buffer_append(out, removal);
        buffer_append(out, hunks);
    } else if (is_binary) {
        append_name(out, "Binary files ", "a/", old_path);
        append_name(out, " and ", "b/", path);
        buffer_append_text(out, " differ\n");
    }
}
