/* An entry's `diff`: as much of it as the log has room for. */
#pragma once

#include "sandbox/changes/describe.h"

/* The lower it is, the earlier an entry gets its room. */
int64_t excerpt_rank(const struct describe_item *item);

/* Puts `diff`, and `truncated` if it is cut. For the entry that the describer has just counted. */
MUST_CHECK enum status excerpt_put(struct describer *describer, const struct describe_item *item,
                                   const struct diff *diff, struct error *error);
