#include "sandbox/tool_result.h"

#define NOTICE_LIMIT (4 * MIB)

void tool_result_release(struct tool_result *outcome)
{
    json_decref(outcome->result);
    json_decref(outcome->changes);
    json_decref(outcome->git);
    json_decref(outcome->dropped);
    json_decref(outcome->hosts);
    string_list_release(&outcome->layers);
    *outcome = (struct tool_result){0};
}

void result_notice_add(json_t *result, const char *format, ...)
{
    AUTO_BUFFER struct buffer notice = buffer_make(NOTICE_LIMIT);
    buffer_append(&notice, json_get_slice(result, "notice"));
    buffer_append_text(&notice, notice.length > 0 ? " " : "");
    va_list values;
    va_start(values, format);
    buffer_vprintf(&notice, format, values);
    va_end(values);
    const struct slice text = slice_trim(buffer_slice(&notice));
    if (notice.fault == STATUS_OK && text.length > 0) {
        json_object_set_new(result, "notice", json_from_bytes(text));
    }
}
