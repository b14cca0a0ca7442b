/* What kind of file some bytes are. */
#pragma once

#include "base/slice.h"

#define MEDIA_TYPE_UNKNOWN "application/octet-stream"

/* No more of a file's start is looked at. */
#define MEDIA_TYPE_START_BYTES 16

/* A binary format, by its first bytes alone. NULL if they are no format's. */
const char *media_type_of_bytes(struct slice start);

/* By the name's extension. Where a format has a signature, the name alone is not believed. */
const char *media_type_of_file(const char *name, struct slice start);
