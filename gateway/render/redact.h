/*
 * Hides likely credentials in what leaves for a chat tool or a webhook: values under a telling
 * name, tokens of well-known shapes, and whatever was found in the arguments, wherever it recurs.
 */
#pragma once

#include "approvals/model/summary_line.h"
#include "base/json.h"

#define REDACT_MARK "[masked]"
#define REDACT_JSON_LIMIT (256 * KIB)

/* All zeros has learnt nothing. */
struct redactor {
    struct string_list learnt;
    size_t studied_bytes;
    bool has_masked;
    bool has_cut;
};

void redactor_release(struct redactor *redactor);
#define AUTO_REDACTOR CLEANUP(redactor_release)

/* Remembers the credentials in an action's arguments, which reasons and output may repeat. */
MUST_CHECK enum status redactor_learn(struct redactor *redactor, json_t *args, struct error *error);

/* Appends the first `kept` bytes, masked. A credential that straddles the cut is still found. */
MUST_CHECK enum status redact_text(struct redactor *redactor, struct slice text, size_t kept,
                                   struct buffer *out, struct error *error);

/*
 * A masked copy, in which strings of over `longest` bytes are cut and say so. Members past
 * REDACT_JSON_LIMIT are left out, which counts as a cut.
 */
MUST_CHECK enum status redact_json(struct redactor *redactor, json_t *value, size_t longest,
                                   json_t **copy, struct error *error);

/* Appends the action's summary line, masked. Its shortness does not count as a cut. */
MUST_CHECK enum status redact_summary_line(struct redactor *redactor,
                                           const struct snapshot *snapshot,
                                           const struct action *action, struct buffer *out,
                                           struct error *error);
