/* A change set's entries and totals in words, for terminals, chat cards and the report. */
#pragma once

#include "base/json.h"

/* "modified a.sh (mode 100644 to 100755) [runs later: executable]". Hidden characters are marked.
 */
void change_words_append_title(struct buffer *out, const json_t *change);

/* "30 files, +1200 -45", from `change_totals`. */
void change_words_append_totals(struct buffer *out, const json_t *totals);

/*
 * A line that starts with `label` for each of the first `most` files of a marked set, in any of its
 * parts, that has `flag`: `runs_later` or `hidden_characters`. A last line counts the rest.
 */
MUST_CHECK enum status change_words_append_flagged(struct buffer *out, const json_t *set,
                                                   const char *flag, const char *label, size_t most,
                                                   struct error *error);
