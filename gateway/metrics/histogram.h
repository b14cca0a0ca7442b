/* How long things took, in fixed buckets. Starts zeroed, and is safe on any thread. */
#pragma once

#include <stdint.h>

#define HISTOGRAM_BOUND_COUNT 14

/* Upper bounds, which are included. */
extern const int64_t HISTOGRAM_BOUNDS_US[HISTOGRAM_BOUND_COUNT];

struct histogram {
    _Atomic uint64_t counts[HISTOGRAM_BOUND_COUNT + 1]; /* the last is for all that is longer */
    _Atomic uint64_t sum_us;
};

/* For the spans that are observed: never steps. */
int64_t histogram_clock_us(void);

void histogram_observe(struct histogram *histogram, int64_t span_us);
