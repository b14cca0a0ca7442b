#include "policy/python_paths.h"

#include <ctype.h>

#include "base/text.h"

/* Takes the Python string literal that `rest` starts with, and gives what its quotes hold. */
static struct slice take_literal(struct slice *rest)
{
    const char triple[] = {rest->data[0], rest->data[0], rest->data[0], '\0'};
    const char *quotes = slice_starts_with(*rest, triple) ? triple : triple + 2;
    struct slice inside = slice_from(*rest, strlen(quotes));
    size_t length = 0;
    while (length < inside.length && !slice_starts_with(slice_from(inside, length), quotes) &&
           (inside.data[length] != '\n' || quotes == triple)) {
        length += inside.data[length] == '\\' ? 2 : 1;
    }
    *rest = slice_from(inside, length + strlen(quotes));
    return slice_upto(inside, length);
}

/* Whether what follows open()'s first argument is a mode that reads nothing. */
static bool has_writing_mode(struct slice rest)
{
    static const char *const optional[] = {"mode", "="};
    const size_t lookahead = 64;
    rest = slice_trim(slice_upto(rest, lookahead));
    if (!slice_starts_with(rest, ",")) {
        return false;
    }
    rest = slice_trim(slice_from(rest, 1));
    for (size_t at = 0; at < COUNT_OF(optional) && slice_starts_with(rest, optional[at]); at++) {
        rest = slice_trim(slice_from(rest, strlen(optional[at])));
    }
    if (!slice_starts_with(rest, "\"") && !slice_starts_with(rest, "'")) {
        return false;
    }
    struct slice mode = take_literal(&rest);
    return text_is_name(mode, 3, "") && strchr("wax", mode.data[0]) != NULL;
}

/* Path("a").write_text(...), frame.to_csv("a"), figure.savefig("a") and their like. */
static bool is_saved_to(struct slice before, struct slice after)
{
    static const char *const calls[] = {".to_csv(",     ".to_excel(", ".to_json(",
                                        ".to_parquet(", ".save(",     ".savefig("};
    bool is_saved = slice_ends_with(before, "Path(") && slice_starts_with(after, ").write_");
    for (size_t at = 0; at < COUNT_OF(calls); at++) {
        is_saved |= slice_ends_with(before, calls[at]);
    }
    return is_saved;
}

static bool is_in_name(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

static struct slice without_ending(struct slice text, const char *ending)
{
    text.length -= slice_ends_with(text, ending) ? strlen(ending) : 0;
    return text;
}

/* The NAME that `before` ends with, in `NAME = ` or `NAME = Path(`; or nothing. */
static struct slice assigned_name(struct slice before)
{
    before = without_ending(without_ending(without_ending(before, "Path("), "pathlib."), " ");
    if (!slice_ends_with(before, "=")) {
        return slice_of("");
    }
    before = without_ending(without_ending(before, "="), " ");
    size_t start = before.length;
    while (start > 0 && is_in_name(before.data[start - 1])) {
        start--;
    }
    return slice_from(before, start);
}

/* Adds the path once for each place in `code` that writes to the variable which holds it. */
static enum status add_writes_by_name(struct python_search *search, struct slice name,
                                      struct slice path, struct slice code)
{
    if (name.length == 0 || search->variables_left == 0) {
        return STATUS_OK;
    }
    search->variables_left--;
    for (size_t start = 0, end = 0; start < code.length; start = end + 1) {
        end = start;
        while (end < code.length && is_in_name(code.data[end])) {
            end++;
        }
        struct slice before = slice_upto(code, start);
        struct slice after = slice_from(code, end);
        if (slice_equal(slice_make(code.data + start, end - start), name) &&
            ((slice_ends_with(before, "open(") && has_writing_mode(after)) ||
             is_saved_to(before, after) || slice_starts_with(after, ".write_"))) {
            TRY(search->found(search->context, path, PYTHON_SAVED));
        }
    }
    return STATUS_OK;
}

static enum status add_literal(struct python_search *search, struct slice before, struct slice text,
                               struct slice after)
{
    while (before.length > 0 && (isspace((unsigned char)before.data[before.length - 1]) ||
                                 before.data[before.length - 1] == 'r')) {
        before.length--;
    }
    bool is_opened = slice_ends_with(before, "open(");
    bool looks_like_path = is_opened || slice_ends_with(before, "Path(") ||
                           memchr(text.data, '.', text.length) != NULL ||
                           memchr(text.data, '/', text.length) != NULL;
    if (!looks_like_path) {
        return STATUS_OK;
    }
    TRY(add_writes_by_name(search, assigned_name(before), text, after));
    enum python_use use = is_opened && has_writing_mode(after) ? PYTHON_OPENED_TO_WRITE
                          : is_saved_to(before, after)         ? PYTHON_SAVED
                                                               : PYTHON_NAMED;
    return search->found(search->context, text, use);
}

enum status python_find_paths(struct python_search *search, struct slice code)
{
    struct slice rest = code;
    while (rest.length > 0) {
        struct slice before = slice_upto(code, code.length - rest.length);
        if (rest.data[0] == '#') {
            struct slice comment;
            slice_cut(&rest, '\n', &comment);
        } else if (rest.data[0] == '"' || rest.data[0] == '\'') {
            struct slice text = take_literal(&rest);
            TRY(add_literal(search, before, text, rest));
        } else {
            rest = slice_from(rest, 1);
        }
    }
    return STATUS_OK;
}
