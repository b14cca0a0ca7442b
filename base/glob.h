/* Wildcards. A match takes at most the pattern's length times the text's, and allocates nothing. */
#pragma once

#include "base/slice.h"

/* A longer pattern matches nothing: refuse it where it is read. */
#define GLOB_LONGEST 1024

enum glob_kind {
    /* `*` is any characters. */
    GLOB_WORD,

    /* Also, `?` is one character. */
    GLOB_TEXT,

    /*
     * `*` and `?` stop at a slash, and `**` does not. As a whole segment `**` may also stand for no
     * segment, so that a pattern for all beneath a folder covers the folder too.
     */
    GLOB_PATH,
};

bool glob_matches(struct slice pattern, struct slice text, enum glob_kind kind);

/* What stands before the first wildcard: the whole pattern, if it has none. */
struct slice glob_literal_prefix(struct slice pattern, enum glob_kind kind);
