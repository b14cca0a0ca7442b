#include "gateway/cli/show_diff.h"

#include <inttypes.h>

#include "gateway/cli/print.h"

#define LONG_LINE_BYTES 500
#define CONTEXT_BYTES ((size_t)60)

/* The nearest place at or before `at` where text can be cut without parting an emoji or a word. */
static size_t boundary_before(struct slice text, size_t at)
{
    for (size_t back = 0; back <= at && back < CONTEXT_BYTES; back++) {
        if (at - back >= text.length || (unsigned char)text.data[at - back] < 0x80) {
            return at - back;
        }
    }
    return text_clip(text, at).length;
}

static void print_unchanged(size_t bytes)
{
    if (bytes > 0) {
        print_styled(stdout, PRINT_FAINT, "[%zu unchanged bytes]", bytes);
    }
}

/* Prints a long line but for the start and the end that it shares with the other. */
static void print_changed_part(struct slice text, struct slice other, enum print_style style,
                               enum text_layout layout)
{
    size_t shorter = text.length < other.length ? text.length : other.length;
    size_t head = 0;
    size_t tail = 0;
    while (head < shorter && text.data[head] == other.data[head]) {
        head++;
    }
    while (head + tail < shorter &&
           text.data[text.length - 1 - tail] == other.data[other.length - 1 - tail]) {
        tail++;
    }
    size_t start = head > 2 * CONTEXT_BYTES ? boundary_before(text, head - CONTEXT_BYTES) : 0;
    size_t end = tail > 2 * CONTEXT_BYTES
                     ? boundary_before(text, text.length - tail + CONTEXT_BYTES)
                     : text.length;
    end = end < text.length - tail ? text.length : end;
    print_unchanged(start);
    print_visible(stdout, style, slice_from(slice_upto(text, end), start), layout);
    print_unchanged(text.length - end);
}

void show_diff_line(void *context, const struct diff_line *line)
{
    (void)context;
    /* With a precision of 0, the number 0 is blank. */
    print_styled(stdout, PRINT_FAINT, "%5.0" PRIu64 " %5.0" PRIu64 " | ", line->old_number,
                 line->new_number);
    struct slice text = line->text;
    bool is_long = text.length > LONG_LINE_BYTES;
    if (line->sign == 0) {
        print_visible(stdout, PRINT_FAINT, text, line->layout);
    } else if (line->sign == ' ') {
        size_t shown = is_long ? boundary_before(text, 2 * CONTEXT_BYTES) : text.length;
        putchar(' ');
        print_visible(stdout, PRINT_PLAIN, slice_upto(text, shown), line->layout);
        print_unchanged(text.length - shown);
    } else {
        enum print_style style = line->sign == '+' ? PRINT_GOOD : PRINT_BAD;
        print_styled(stdout, style, "%c", line->sign);
        print_changed_part(text, is_long ? line->counterpart : slice_of(""), style, line->layout);
    }
    print_styled(stdout, PRINT_FAINT, "%s\n", line->has_odd_return ? "<U+000D>" : "");
}
