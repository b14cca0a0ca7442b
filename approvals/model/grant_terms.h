/*
 * The terms of a standing grant: {"for_ms", "uses", "match"?}. Without `match` a grant covers the
 * very arguments of its action. With it, what an `allow` rule with those conditions would.
 */
#pragma once

#include "approvals/model/action.h"
#include "base/clock.h"

#define GRANT_DEFAULT_MS HOUR_MS
#define GRANT_LONGEST_MS (7 * DAY_MS)
#define GRANT_MOST_USES 100000
#define GRANT_MOST_PATTERNS 32 /* of commands */
#define GRANT_MATCH_LIMIT (4 * KIB)

/* From what a voter sends: {"for"?: "1h", "uses"?: 10, "match"?: {...}}. Refuses a wide pattern. */
MUST_CHECK enum status grant_terms_read(const json_t *offer, json_t **terms, struct error *error);

/* The reverse, so that a second voter can send the same. NULL without memory. */
json_t *grant_terms_to_offer(const json_t *terms);

/* Whether a grant made on `origin` covers a call of the same tool with these arguments. */
MUST_CHECK enum status grant_terms_cover(const json_t *terms, const struct action *origin,
                                         json_t *args, bool *covers, struct error *error);

/* Says that the pattern does not cover its origin, and how it is mistyped if it seems to be. */
MUST_CHECK enum status grant_terms_fail_missing(const json_t *terms, const struct action *origin,
                                                struct error *error);

/* The terms of the grant that this action's approval made. NULL if none, or erased. */
const json_t *grant_terms_of(const struct action *origin);
