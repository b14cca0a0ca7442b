/* The percent-encoding of forms and queries. */
#pragma once

#include "base/buffer.h"

/* Appends a name or a value, with everything but letters, digits and -._~ escaped. */
void form_append_escaped(struct buffer *out, struct slice text);
