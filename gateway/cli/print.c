#include "gateway/cli/print.h"

#include <ctype.h>

#define MOST_COLUMNS 8
#define LARGEST_TEXT (1024 * MIB)

static bool stdout_has_colour;
static bool is_colour_settled;

static bool takes_colour(FILE *stream)
{
    return isatty(fileno(stream)) && slice_of(getenv("NO_COLOR")).length == 0 &&
           !slice_is(slice_of(getenv("TERM")), "dumb");
}

void print_settle_colour(void)
{
    stdout_has_colour = takes_colour(stdout);
    is_colour_settled = true;
}

static bool wants_colour(FILE *stream)
{
    return stream == stdout && is_colour_settled ? stdout_has_colour : takes_colour(stream);
}

/* Showing part of a text as if it were the whole could mislead an approver. */
static void print_whole(FILE *stream, const struct buffer *text)
{
    fputs(text->fault == STATUS_OK ? buffer_text(text) : "[not shown: out of memory]", stream);
}

void print_visible(FILE *stream, enum print_style style, struct slice text, enum text_layout layout)
{
    static const char *const colours[] = {
        [PRINT_STRONG] = "1",   [PRINT_FAINT] = "2", [PRINT_GOOD] = "32",
        [PRINT_WARNING] = "33", [PRINT_BAD] = "31",
    };
    /* A pager forgets a colour at the end of a line. */
    for (; slice_starts_with(text, "\n") && layout == TEXT_MANY_LINES; text = slice_from(text, 1)) {
        fputc('\n', stream);
    }
    bool is_coloured = style != PRINT_PLAIN && text.length > 0 && wants_colour(stream);
    bool ends_line = is_coloured && layout == TEXT_MANY_LINES && slice_ends_with(text, "\n");
    if (is_coloured) {
        fprintf(stream, "\033[%sm", colours[style]);
    }
    AUTO_BUFFER struct buffer visible = buffer_make(LARGEST_TEXT);
    text_append_visible(&visible, text, layout);
    buffer_truncate(&visible, visible.length - ends_line);
    print_whole(stream, &visible);
    if (is_coloured) {
        fputs(ends_line ? "\033[0m\n" : "\033[0m", stream);
    }
}

void print_styled(FILE *stream, enum print_style style, const char *format, ...)
{
    AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    if (text.fault == STATUS_OK) {
        print_visible(stream, style, buffer_slice(&text), TEXT_MANY_LINES);
    } else {
        print_whole(stream, &text);
    }
}

/* JSON escapes the controls below U+0020 only. DEL and U+0080 to U+009F steer terminals too. */
static void print_without_controls(struct slice json)
{
    while (json.length > 0) {
        uint32_t code_point = 0;
        size_t width = text_decode(json, &code_point);
        if (code_point >= 0x7F && code_point <= 0x9F) {
            printf("\\u%04x", code_point);
        } else {
            fwrite_unlocked(json.data, 1, width, stdout);
        }
        json = slice_from(json, width == 0 ? 1 : width);
    }
}

enum status print_json(const json_t *value, struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(LARGEST_TEXT);
    json_append(&text, value);
    buffer_append_byte(&text, '\n');
    TRY(buffer_check(&text, error));
    print_without_controls(buffer_slice(&text));
    return STATUS_OK;
}

static void append_cell(struct buffer *cell, const json_t *value)
{
    if (json_is_array(value) && json_array_size(value) > 0) {
        for (size_t at = 0; at < json_array_size(value); at++) {
            buffer_append_text(cell, at == 0 ? "" : ",");
            append_cell(cell, json_array_get(value, at));
        }
    } else if (json_is_string(value)) {
        text_append_visible(cell, json_slice(value), TEXT_ONE_LINE);
    } else if (value == NULL || json_is_null(value) || json_is_array(value)) {
        buffer_append_byte(cell, '-');
    } else {
        json_append(cell, value);
    }
}

/* Row 0 is the heading. */
static enum status fill_cell(struct buffer *cell, const json_t *rows, size_t row,
                             const char *column, struct error *error)
{
    buffer_reset(cell);
    if (row > 0) {
        append_cell(cell, json_object_get(json_array_get(rows, row - 1), column));
    }
    for (; row == 0 && *column != '\0'; column++) {
        buffer_append_byte(cell, (char)(*column == '_' ? ' ' : toupper((unsigned char)*column)));
    }
    return buffer_check(cell, error);
}

enum status print_table(const char *const *columns, const json_t *rows, struct error *error)
{
    AUTO_BUFFER struct buffer cell = buffer_make(LARGEST_TEXT);
    size_t widths[MOST_COLUMNS] = {0};
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        for (size_t at = 0; at < MOST_COLUMNS && columns[at] != NULL && columns[at + 1] != NULL;
             at++) {
            TRY(fill_cell(&cell, rows, row, columns[at], error));
            widths[at] = cell.length + 2 > widths[at] ? cell.length + 2 : widths[at];
        }
    }
    for (size_t row = 0; row <= json_array_size(rows); row++) {
        for (size_t at = 0; at < MOST_COLUMNS && columns[at] != NULL; at++) {
            TRY(fill_cell(&cell, rows, row, columns[at], error));
            print_styled(stdout, row == 0 ? PRINT_FAINT : PRINT_PLAIN, "%-*s", (int)widths[at],
                         buffer_text(&cell));
        }
        putchar('\n');
    }
    return STATUS_OK;
}
