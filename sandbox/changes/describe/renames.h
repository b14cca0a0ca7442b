/* Pairs the files that a list deletes with those that it adds, where one became the other. */
#pragma once

#include "sandbox/changes/describe.h"

/* For all the lists of a set: a few seconds. What is not paired by then is shown in full. */
#define RENAMES_STEPS ((int64_t)600 * 1000 * 1000)

/* Sets `twin` and `similarity` on both ends of each. */
MUST_CHECK enum status renames_find(struct describe_item *items, size_t count, int64_t *steps_left,
                                    struct error *error);
