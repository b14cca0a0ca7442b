/*
 * Hides likely credentials in what leaves for a chat tool or a webhook: values under a telling
 * name, tokens of well-known shapes, and whatever was found in the arguments, wherever it recurs.
 */
#pragma once

#include "base/json.h"

#define MASK_MARK "[masked]"
#define MASK_JSON_LIMIT (256 * KIB)

/* All zeros has learnt nothing. */
struct mask {
    struct string_list learnt;
    size_t studied_bytes;
    bool has_masked;
    bool has_cut;
};

void mask_release(struct mask *mask);
#define AUTO_MASK CLEANUP(mask_release)

/* Remembers the credentials in an action's arguments, which reasons and output may repeat. */
MUST_CHECK enum status mask_learn(struct mask *mask, json_t *args, struct error *error);

/* Appends the first `kept` bytes, masked. A credential that straddles the cut is still found. */
MUST_CHECK enum status mask_text(struct mask *mask, struct slice text, size_t kept,
                                 struct buffer *out, struct error *error);

/*
 * A masked copy, in which strings of over `longest` bytes are cut and say so. Members past
 * MASK_JSON_LIMIT are left out, which counts as a cut.
 */
MUST_CHECK enum status mask_json(struct mask *mask, json_t *value, size_t longest, json_t **copy,
                                 struct error *error);
