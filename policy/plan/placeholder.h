/*
 * What stands in a step's arguments for the results of other steps. Private to policy/.
 *
 *   {"$ref": "STEP.FIELD...", "as"?: FORM}   that value
 *   {"$concat": [PART...]}                   its parts, joined as text
 *   {"$literal": VALUE}                      the value as written, even if it looks like these
 */
#pragma once

#include "base/json.h"

#define PLACEHOLDER_TEXT_LIMIT (8 * MIB) /* of the text that one replacement takes, or makes */

struct placeholder_source {
    /* Gives a new reference to the value that "STEP.FIELD..." names. */
    enum status (*look_up)(void *context, const char *reference, json_t **value,
                           struct error *error);
    void *context;
    bool keeps_words_bare; /* passes over "as": "shell", which would make a stand-in a literal */
    size_t made_bytes;
    struct json_weight taken; /* what references have named */
    bool met_any;
};

/* A copy of the value with each placeholder replaced. What is put in is not searched for more. */
MUST_CHECK enum status placeholder_replace(json_t *value, struct placeholder_source *source,
                                           json_t **replaced, struct error *error);

/* A new reference to the value at "FIELD.0.FIELD...". Text on the way is read as JSON. */
MUST_CHECK enum status placeholder_follow(json_t *result, struct slice fields, bool rounds,
                                          json_t **value, struct error *error);

/* Whether the value at a dotted key is a placeholder, holds one or lies in one. `args` may be NULL.
 */
bool placeholder_touches(const json_t *args, const char *key);
