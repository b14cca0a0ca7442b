/* How much two texts have in common, whatever the order of their lines. */
#pragma once

#include "base/buffer.h"

/* For each different line, or part of a long one, how many bytes the text has of it. */
struct line_tally {
    struct text_part *parts;
    size_t count;
    size_t bytes;
};

void line_tally_release(struct line_tally *tally);

MUST_CHECK enum status line_tally_make(struct slice text, struct line_tally *tally,
                                       struct error *error);

/* In percent of the larger text. */
int line_tally_similarity(const struct line_tally *left, const struct line_tally *right);
