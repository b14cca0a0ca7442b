#include "base/log.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"

#define MESSAGE_LIMIT (16 * KIB)
#define LINE_LIMIT (32 * MESSAGE_LIMIT)

static bool is_json;
static _Thread_local char current_request[LOG_REQUEST_ID_LIMIT + 1];

void log_use_json(void)
{
    is_json = true;
}

bool log_uses_json(void)
{
    return is_json;
}

void log_set_request(const char *id)
{
    slice_copy_into(slice_of(id), current_request, sizeof current_request);
}

static void begin_line(struct buffer *line, enum log_level level, struct slice message)
{
    static const char *const level_names[] = {"info", "warning", "error"};
    buffer_printf(line, is_json ? "{\"time\":\"%s\",\"level\":\"%s\",\"message\":" : "%s %s: ",
                  clock_format(clock_wall_ms()).text, level_names[level]);
    (is_json ? json_append_string : buffer_append)(line, message);
}

static void add_key(struct buffer *line, const char *key)
{
    buffer_append_text(line, is_json ? ",\"" : " ");
    buffer_append_text(line, key);
    buffer_append_text(line, is_json ? "\":" : "=");
}

static void add_text(struct buffer *line, const char *key, const char *value)
{
    if (value[0] != '\0') {
        add_key(line, key);
        (is_json ? json_append_string : buffer_append)(line, slice_of(value));
    }
}

/* In one write, so that the lines of several threads and processes do not mix. */
static bool end_line(struct buffer *line)
{
    struct error ignored;
    buffer_append_text(line, is_json ? "}\n" : "\n");
    return line->fault == STATUS_OK &&
           file_write_fd(STDERR_FILENO, buffer_slice(line), &ignored) == STATUS_OK;
}

void log_line(enum log_level level, const char *format, ...)
{
    AUTO_BUFFER struct buffer message = buffer_make(MESSAGE_LIMIT);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&message, format, values);
    va_end(values);

    /* In JSON too: whoever reads the log will decode it onto a terminal. */
    AUTO_BUFFER struct buffer visible = buffer_make(8 * message.limit);
    text_append_visible(&visible, buffer_slice(&message), TEXT_ONE_LINE);
    bool is_whole = message.fault == STATUS_OK && visible.fault == STATUS_OK;
    AUTO_BUFFER struct buffer line = buffer_make(LINE_LIMIT);
    begin_line(&line, level, is_whole ? buffer_slice(&visible) : slice_of(format));
    add_text(&line, "request_id", current_request);
    if (!end_line(&line)) {
        dprintf(STDERR_FILENO, "%s\n", format); /* which needs no memory of ours */
    }
}

bool log_request(const struct log_request *request)
{
    struct pollfd room = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (poll(&room, 1, 0) != 1) {
        return false;
    }
    AUTO_BUFFER struct buffer line = buffer_make(LINE_LIMIT);
    begin_line(&line, LOG_LEVEL_INFO, slice_of("request"));
    add_text(&line, "request_id", request->id);
    add_text(&line, "method", request->method);
    add_text(&line, "route", request->route);
    add_key(&line, "status");
    buffer_printf(&line, "%u", request->status);
    add_key(&line, "duration_ms");
    buffer_printf(&line, "%" PRId64 ".%03" PRId64, request->duration_us / 1000,
                  request->duration_us % 1000);
    add_text(&line, "client", request->client);
    add_text(&line, "caller", request->caller);
    add_text(&line, "action", request->action);
    return end_line(&line);
}
