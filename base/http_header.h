/* What may stand in a header of an outgoing request. */
#pragma once

#include "base/buffer.h"

#define HEADER_TOKEN_MARKS "!#$%&'*+-.^_`|~"
#define HEADER_LINE_JSON "Content-Type: application/json; charset=utf-8\n"

/* STATUS_INVALID unless it is a token, and not one that says where the request goes or ends. */
MUST_CHECK enum status header_check_name(const char *name, struct error *error);

bool header_value_is_valid(struct slice value);

/*
 * Appends "Name: value\n", or nothing for an empty value, and checks the buffer. STATUS_INVALID for
 * a value that is not one line of text; the message does not quote it.
 */
MUST_CHECK enum status header_append(struct buffer *lines, const char *name, struct slice value,
                                     struct error *error);

/* Without regard to case. */
bool header_is_among(const char *name, const char *const *names, size_t count);
