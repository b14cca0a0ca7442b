#include "tests/unit/sandbox/changes/git_summary.h"

#include "sandbox/paths/beneath.h"
#include "tests/unit/test.h"

static void append_changes(const json_t *changes, struct buffer *out)
{
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *entry = json_array_get(changes, i);
        const char kind = json_get_text(entry, "kind")[0];
        const char *kept = kind == 'a' ? "+" : "~";
        buffer_printf(out, "%s%s%s", i == 0 ? "" : " ", kind == 'd' ? "-" : kept,
                      json_get_text(entry, "path"));
    }
}

static void append_item(const json_t *item, struct buffer *out)
{
    struct slice message = json_get_slice(item, "message");
    struct slice subject;
    slice_cut(&message, '\n', &subject);
    const char *name = json_get_text(item, "name");
    if (json_get_text(item, "repository") != NULL) {
        buffer_printf(out, "%s:", json_get_text(item, "repository"));
    }
    buffer_append(out, name != NULL ? slice_of(beneath_name(name)) : subject);
    if (json_get_integer(item, "removed_commits") > 0) {
        buffer_printf(out, "-%d", (int)json_get_integer(item, "removed_commits"));
    }
    if (json_object_get(item, "changes") != NULL) {
        buffer_append_byte(out, '[');
        append_changes(json_object_get(item, "changes"), out);
        buffer_append_byte(out, ']');
    }
    buffer_append_byte(out, ' ');
}

char *git_summary(const json_t *git, const json_t *changes)
{
    static const char *const PARTS[] = {"refs", "commits", "staged"};
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    for (size_t part = 0; part < COUNT_OF(PARTS); part++) {
        const json_t *items = json_object_get(git, PARTS[part]);
        for (size_t i = 0; i < json_array_size(items); i++) {
            append_item(json_array_get(items, i), &out);
        }
        buffer_append_text(&out, "| ");
    }
    append_changes(changes, &out);
    return slice_copy(slice_trim(buffer_slice(&out)));
}
