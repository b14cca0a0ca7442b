/* What may stand in a header of an outgoing request. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define HEADER_TOKEN_MARKS "!#$%&'*+-.^_`|~"

/* STATUS_INVALID unless it is a token, and not one that says where the request goes or ends. */
MUST_CHECK enum status header_check_name(const char *name, struct error *error);

bool header_value_is_valid(struct slice value);

/* Without regard to case. */
bool header_is_among(const char *name, const char *const *names, size_t count);
