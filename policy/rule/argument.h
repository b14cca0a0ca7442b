/* The tests of a rule's `args`. */
#pragma once

#include "base/regex.h"
#include "base/yaml.h"

/* The numbers from `low` to `high`. An absent end is infinite. */
struct argument_range {
    double low;
    double high;
    bool excludes_low;
    bool excludes_high;
};

/* Either `values`, or whichever of the other parts are present, all of which must hold. */
struct argument_test {
    char *key;      /* dotted; NULL within `not` */
    json_t *values; /* an array of strings, numbers and booleans */
    struct string_list globs;
    struct regex **regexes;
    size_t regex_count;
    bool has_range;
    struct argument_range range;
    struct argument_test *negated;
};

/*
 * Fills a zeroed test but for its key. `permits` says whether a match loosens the decision.
 * Release the test after a failure too.
 */
MUST_CHECK enum status argument_test_read(const struct yaml_node *node, bool permits,
                                          struct argument_test *test, struct error *error);
void argument_test_release(struct argument_test *test);

/* Refuses a key with an empty part. */
MUST_CHECK enum status argument_key_read(const struct yaml_node *node, char **key,
                                         struct error *error);

/* The value at a dotted key, whose parts name members or count items from 0; or NULL. */
const json_t *argument_find(const json_t *args, const char *key);

enum argument_verdict {
    ARGUMENT_FAILS,
    ARGUMENT_HOLDS,
    ARGUMENT_UNFIT,     /* missing, or of the wrong type */
    ARGUMENT_EXHAUSTED, /* a regex hit its limit */
    ARGUMENT_NO_MEMORY,
};

enum argument_verdict argument_test_apply(const struct argument_test *test, const json_t *value);

bool argument_range_holds(const struct argument_range *range, double number);
