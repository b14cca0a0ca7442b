#include "sandbox/review/hunks.h"

#include <stdio.h>

#include "base/text.h"

#define CONTEXT_LINES ((size_t)3)
#define FUNCTION_BYTES 80

struct printer {
    const struct diff *diff;
    struct text_sink sink;
    bool is_wanted;
    bool names_functions;
    const char *searched; /* up to here, `function` is the last one */
    struct slice function;
};

static void print(struct printer *printer, struct slice bytes)
{
    printer->is_wanted = printer->is_wanted && printer->sink.write(printer->sink.context, bytes);
}

static void print_lines(struct printer *printer, const char *sign, struct slice text)
{
    while (text.length > 0 && printer->is_wanted) {
        const struct slice line = diff_take_line(&text);
        print(printer, slice_make(sign, 1));
        print(printer, line);
        if (line.data[line.length - 1] != '\n') {
            print(printer, slice_of("\n\\ No newline at end of file\n"));
        }
    }
}

static void print_range(struct printer *printer, char sign, size_t line, size_t count)
{
    char text[64];
    const int length =
        count == 1 ? snprintf(text, sizeof text, " %c%zu", sign, line + 1)
                   : snprintf(text, sizeof text, " %c%zu,%zu", sign, line + (count > 0), count);
    print(printer, slice_make(text, (size_t)length));
}

static struct slice between(const char *start, const char *end)
{
    return slice_make(start, (size_t)(end - start));
}

static const char *end_of(struct slice text)
{
    return text.data + text.length;
}

static void print_function(struct printer *printer, const char *start)
{
    for (const char *end = start; end > printer->searched;) {
        const char *line = diff_line_before(printer->diff->old, end);
        if (text_is_name(slice_make(line, 1), 1, "_$") && (line[0] < '0' || line[0] > '9')) {
            printer->function = slice_trim(text_prefix(between(line, end), FUNCTION_BYTES));
            break;
        }
        end = line;
    }
    printer->searched = start;
    if (printer->function.length > 0) {
        print(printer, slice_of(" "));
        print(printer, printer->function);
    }
}

static void print_hunk(struct printer *printer, const struct diff_edit *first,
                       const struct diff_edit *last)
{
    const struct slice old = printer->diff->old;
    const char *start = first->removed.data;
    size_t before = 0;
    for (; before < CONTEXT_LINES && start > old.data; before++) {
        start = diff_line_before(old, start);
    }
    struct slice rest = between(end_of(last->removed), end_of(old));
    size_t after = 0;
    for (; after < CONTEXT_LINES && rest.length > 0; after++) {
        diff_take_line(&rest);
    }
    print(printer, slice_of("@@"));
    print_range(printer, '-', first->old_line - before,
                before + last->old_line + last->old_count - first->old_line + after);
    print_range(printer, '+', first->new_line - before,
                before + last->new_line + last->new_count - first->new_line + after);
    print(printer, slice_of(" @@"));
    if (printer->names_functions) {
        print_function(printer, start);
    }
    print(printer, slice_of("\n"));
    for (const struct diff_edit *edit = first; edit <= last; edit++) {
        print_lines(printer, " ", between(start, edit->removed.data));
        print_lines(printer, "-", edit->removed);
        print_lines(printer, "+", edit->added);
        start = end_of(edit->removed);
    }
    print_lines(printer, " ", between(start, rest.data));
}

static void print_hunks(const struct diff *diff, struct text_sink sink, bool names_functions)
{
    struct printer printer = {diff, sink, true, names_functions, diff->old.data, {0}};
    const struct diff_edit *edits = diff->edits;
    for (size_t first = 0, at = 0; at < diff->count && printer.is_wanted; at++) {
        if (at + 1 == diff->count ||
            edits[at + 1].old_line - edits[at].old_line - edits[at].old_count > 2 * CONTEXT_LINES) {
            print_hunk(&printer, &edits[first], &edits[at]);
            first = at + 1;
        }
    }
}

void hunks_write(const struct diff *diff, struct text_sink sink)
{
    print_hunks(diff, sink, true);
}

struct capped {
    struct buffer *out;
    size_t limit;
};

static bool append_capped(void *context, struct slice bytes)
{
    const struct capped *capped = context;
    if (capped->out->length <= capped->limit) {
        buffer_append(capped->out, slice_upto(bytes, capped->limit + 1 - capped->out->length));
    }
    return capped->out->length <= capped->limit && capped->out->fault == STATUS_OK;
}

void hunks_append(const struct diff *diff, size_t limit, struct buffer *out)
{
    print_hunks(diff, (struct text_sink){append_capped, &(struct capped){out, limit}}, false);
}
