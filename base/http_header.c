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
