#include "sandbox/files/edit.h"

#include "base/text.h"

static const char *find(struct slice text, struct slice part)
{
    return memmem(text.data, text.length, part.data, part.length);
}

static bool has(struct slice text, const char *part)
{
    return find(text, slice_of(part)) != NULL;
}

static bool is_ascii(struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        if ((unsigned char)text.data[at] >= 0x80) {
            return false;
        }
    }
    return true;
}

static bool is_bare_break(struct slice text, size_t at)
{
    return text.data[at] == '\n' && (at == 0 || text.data[at - 1] != '\r');
}

static bool has_bare_break(struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        if (is_bare_break(text, at)) {
            return true;
        }
    }
    return false;
}

/*
 * Models write \n whatever the file has. Where its lines end in \r\n, all of them or those that
 * are meant, the edit's do too. An `old` that spells out \r is taken at its word.
 */
static bool needs_returns(struct slice before, struct slice old)
{
    return has(before, "\r\n") && !has(old, "\r") &&
           (!has_bare_break(before) || find(before, old) == NULL);
}

static void append_lines(struct buffer *out, struct slice text, bool with_returns)
{
    for (size_t at = 0; at < text.length; at++) {
        if (with_returns && is_bare_break(text, at)) {
            buffer_append_byte(out, '\r');
        }
        buffer_append_byte(out, text.data[at]);
    }
}

bool edit_is_utf16(struct slice bytes)
{
    return slice_starts_with(bytes, "\xFF\xFE") || slice_starts_with(bytes, "\xFE\xFF");
}

/* UTF-8 in the midst of another encoding would spoil the file for every reader. */
static enum status check_encoding(struct slice before, struct slice old, struct slice new,
                                  struct error *error)
{
    if (edit_is_utf16(before)) {
        return fail(error, STATUS_INVALID, "it is UTF-16: change it with code or a command");
    }
    bool is_foreign_text = !text_is_valid(before) && memchr(before.data, 0, before.length) == NULL;
    return !is_foreign_text || (is_ascii(old) && is_ascii(new))
               ? STATUS_OK
               : fail(error, STATUS_INVALID,
                      "it is not UTF-8, so \"old\" and \"new\" can only be ASCII: change it with "
                      "code that knows its encoding");
}

static enum status check_count(struct slice before, struct slice old, bool is_for_all,
                               struct error *error)
{
    const char *first = find(before, old);
    if (first == NULL) {
        return fail(error, STATUS_CONFLICT,
                    "\"old\" is not in it: read the file again, and copy the text exactly, with "
                    "its spaces and tabs");
    }
    /* From the next byte on, since a second one may overlap the first. */
    struct slice rest = slice_from(before, (size_t)(first - before.data) + 1);
    return is_for_all || find(rest, old) == NULL
               ? STATUS_OK
               : fail(error, STATUS_CONFLICT,
                      "\"old\" is in it more than once: add the lines around the one that you "
                      "mean, or set \"all\"");
}

static void replace(struct slice text, struct slice old, struct slice new, struct buffer *out)
{
    for (const char *found = NULL; (found = find(text, old)) != NULL;) {
        size_t length = (size_t)(found - text.data);
        buffer_append(out, slice_upto(text, length));
        buffer_append(out, new);
        text = slice_from(text, length + old.length);
    }
    buffer_append(out, text);
}

enum status edit_text(struct slice before, const json_t *args, struct buffer *after,
                      struct error *error)
{
    struct slice given_old = json_get_slice(args, "old");
    struct slice given_new = json_get_slice(args, "new");
    if (given_old.length == 0) {
        return fail(error, STATUS_INVALID, "\"old\" is empty");
    }
    TRY(check_encoding(before, given_old, given_new, error));
    bool with_returns = needs_returns(before, given_old);
    AUTO_BUFFER struct buffer old = buffer_make(2 * given_old.length);
    AUTO_BUFFER struct buffer new = buffer_make(2 * given_new.length);
    append_lines(&old, given_old, with_returns);
    append_lines(&new, given_new, with_returns);
    TRY(buffer_check(&old, error));
    TRY(buffer_check(&new, error));
    TRY(check_count(before, buffer_slice(&old), json_get_boolean(args, "all"), error));
    replace(before, buffer_slice(&old), buffer_slice(&new), after);
    return after->fault == STATUS_TOO_LARGE
               ? fail(error, STATUS_TOO_LARGE, "it would grow past %zu bytes", after->limit)
               : buffer_check(after, error);
}
