/* What the content.erased records of a log say may be missing. */
#pragma once

#include "approvals/audit/record.h"

#define ERASURES_MOST_NAMES 7

/* All zeros but for `size`, the number of records in the log, is one that covers nothing. */
struct erasures {
    int64_t size;
    unsigned char *marks; /* by record: bit 0 for every payload, and the others by `names` */
    struct string_list names;
};

void erasures_release(struct erasures *erasures);

MUST_CHECK enum status erasures_absorb(struct erasures *erasures, const json_t *record,
                                       struct error *error);

bool erasures_cover(const struct erasures *erasures, int64_t record, const char *name);

/* The `records` of such a record, as ranges, from indexes in any order. NULL without memory. */
json_t *erasures_to_ranges(int64_t *indexes, size_t count);

/* False past the last range. */
bool erasures_range_at(const json_t *record, size_t place, int64_t *first, int64_t *last);
