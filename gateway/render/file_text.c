#include "gateway/render/file_text.h"

#include <inttypes.h>

/* A whole file is exactly that file. Only a range is followed by a line about it. */
void file_text_append_read(struct buffer *out, const json_t *view)
{
    const json_t *result = json_object_get(view, "result");
    const json_t *args = json_object_get(view, "args");
    struct slice content = json_get_slice(result, "content");
    buffer_append(out, content);
    if (json_get_text(result, "content_base64") != NULL) {
        buffer_printf(out, "Not text; in base64:\n%s\n", json_get_text(result, "content_base64"));
    }
    int64_t from = json_get_integer(args, "from_line");
    if (from == 0 && json_get_integer(args, "lines") == 0) {
        return;
    }
    buffer_printf(out, "%s[From line %" PRId64 " of %" PRId64 ". The file's sha256 is %s.]\n",
                  content.length == 0 || slice_ends_with(content, "\n") ? "" : "\n",
                  from == 0 ? 1 : from, json_get_integer(result, "total_lines"),
                  json_get_slice(result, "sha256").data);
}

void file_text_append_matches(struct buffer *out, const json_t *view)
{
    const json_t *result = json_object_get(view, "result");
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (json_object_get(result, "matches"), index, item) {
        buffer_printf(out, "%s:%" PRId64 ": %s\n", json_get_slice(item, "path").data,
                      json_get_integer(item, "line"), json_get_slice(item, "text").data);
    }
    if (json_get_integer(result, "files") == 0) {
        buffer_append_text(out, "Nothing was searched: no file that you may read without approval "
                                "fits the path and the glob.\n");
    } else if (index == 0) {
        buffer_append_text(out, "No match in the files that you may read without approval.\n");
    }
    json_array_foreach (json_object_get(result, "unsearched"), index, item) {
        buffer_printf(out, "Not searched to its end: %s, as %s.\n",
                      json_get_slice(item, "path").data, json_get_slice(item, "reason").data);
    }
    if (json_get_boolean(result, "truncated")) {
        buffer_printf(out,
                      "The search stopped at its %s limit. Narrow the pattern, path or glob.\n",
                      json_get_slice(result, "limit").data);
    }
}
