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

/* By these, an echoed secret could be fetched in parts that no scrubber knows. */
bool header_asks_for_part(const char *name);

/* Compares a name, or a word in a value, without regard to case. */
bool header_text_is(struct slice text, const char *wanted);

/* Whether a value such as "keep-alive, Upgrade" has this word. */
bool header_value_lists(struct slice value, struct slice word);

/* Whether it speaks of one connection, so that a proxy which writes a message anew drops it. */
bool header_is_of_one_hop(struct slice name);
