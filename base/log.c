#include "base/log.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

void log_line(enum log_level level, const char *format, ...)
{
    static const char *const level_names[] = {"info", "warning", "error"};
    AUTO_BUFFER struct buffer message = buffer_make(16 * KIB);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&message, format, values);
    va_end(values);

    AUTO_BUFFER struct buffer visible = buffer_make(8 * message.limit);
    text_append_visible(&visible, buffer_slice(&message), TEXT_ONE_LINE);
    bool is_whole = message.fault == STATUS_OK && visible.fault == STATUS_OK;
    fprintf(stderr, "%s %s: %s\n", clock_format(clock_wall_ms()).text, level_names[level],
            is_whole ? buffer_text(&visible) : format);
}
