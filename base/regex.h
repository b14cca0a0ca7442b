/* PCRE2 with a limit on a whole search, counted in steps so that every machine stops alike. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"
#include "base/slice.h"

#define REGEX_LONGEST 1024

struct regex;

/* With `is_strict`, $ matches only at the very end, and not also before a last line break. */
MUST_CHECK enum status regex_compile(struct slice pattern, bool is_strict, struct regex **regex,
                                     struct error *error);
void regex_free(struct regex *regex);
DEFINE_CLEANUP(cleanup_regex, struct regex, regex_free)

enum regex_outcome {
    REGEX_ABSENT,
    REGEX_FOUND,
    REGEX_EXHAUSTED,
    REGEX_NO_MEMORY,
};

/* Looks anywhere in the text, and sets `*start`, unless NULL, to where. Safe on any thread. */
enum regex_outcome regex_search(const struct regex *regex, struct slice text, size_t *start);
