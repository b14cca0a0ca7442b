#include "base/http_header.h"

#include <strings.h>

#include "base/text.h"

#define NAME_LIMIT 256
#define DELETE_CHARACTER 0x7F

static const char *const RESERVED[] = {
    "connection", "content-length",    "expect",  "host", "proxy-authorization",
    "te",         "transfer-encoding", "upgrade",
};

bool header_is_among(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcasecmp(name, names[i]) == 0) {
            return true;
        }
    }
    return false;
}

bool header_asks_for_part(const char *name)
{
    static const char *const NAMES[] = {"range", "if-range", "request-range", "x-ms-range"};
    return header_is_among(name, NAMES, COUNT_OF(NAMES));
}

enum status header_check_name(const char *name, struct error *error)
{
    if (!text_is_name(slice_of(name), NAME_LIMIT, HEADER_TOKEN_MARKS)) {
        return fail(error, STATUS_INVALID, "\"%s\" is not the name of a header", name);
    }
    if (header_is_among(name, RESERVED, COUNT_OF(RESERVED))) {
        return fail(error, STATUS_INVALID, "the header %s is set by the gateway", name);
    }
    return STATUS_OK;
}

bool header_value_is_valid(struct slice value)
{
    for (size_t i = 0; i < value.length; i++) {
        unsigned char byte = (unsigned char)value.data[i];
        if ((byte < ' ' && byte != '\t') || byte == DELETE_CHARACTER) {
            return false;
        }
    }
    return true;
}

enum status header_append(struct buffer *lines, const char *name, struct slice value,
                          struct error *error)
{
    if (!header_value_is_valid(value)) {
        return fail(error, STATUS_INVALID, "the header %s must be one line of text", name);
    }
    if (value.length > 0) {
        buffer_printf(lines, "%s: %.*s\n", name, SLICE_PRINT(value));
    }
    return buffer_check(lines, error);
}

static bool is_same_word(struct slice left, struct slice right)
{
    return left.length == right.length && strncasecmp(left.data, right.data, left.length) == 0;
}

bool header_text_is(struct slice text, const char *wanted)
{
    return is_same_word(text, slice_of(wanted));
}

bool header_value_lists(struct slice value, struct slice word)
{
    while (value.length > 0) {
        struct slice item;
        slice_cut(&value, ',', &item);
        if (is_same_word(slice_trim(item), word)) {
            return true;
        }
    }
    return false;
}

bool header_is_of_one_hop(struct slice name)
{
    static const char *const NAMES[] = {
        "connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade",
    };
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        if (header_text_is(name, NAMES[i])) {
            return true;
        }
    }
    return header_text_is(slice_upto(name, strlen("proxy-")), "proxy-");
}
