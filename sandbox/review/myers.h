/* The shortest edit between two lists of numbers, by Myers's algorithm in linear space. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct myers_list {
    const uint32_t *items;
    int32_t count;
    bool *is_changed; /* false for each item at first */
};

/* Marks the items that are removed and added. Sets `is_coarse` if fewer might have done. */
MUST_CHECK enum status myers_compare(struct myers_list old, struct myers_list new,
                                     int64_t *steps_left, bool *is_coarse, struct error *error);
