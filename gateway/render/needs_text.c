#include "gateway/render/needs_text.h"

#include <inttypes.h>

static void append_choices(struct buffer *out, const char *before, const json_t *names)
{
    for (size_t at = 0; at < json_array_size(names); at++) {
        buffer_append_text(out, at == 0 ? before : " or ");
        buffer_append(out, json_slice(json_array_get(names, at)));
    }
}

void needs_text_append(struct buffer *out, const json_t *view)
{
    size_t index = 0;
    json_t *need = NULL;
    json_array_foreach (json_object_get(view, "needs"), index, need) {
        int64_t quorum = json_get_integer(need, "quorum");
        buffer_printf(out, "%s%" PRId64 " approval%s", index == 0 ? "" : "; ", quorum,
                      quorum == 1 ? "" : "s");
        append_choices(out, " from ", json_object_get(need, "groups"));
        append_choices(out, " via ", json_object_get(need, "via"));
    }
}
