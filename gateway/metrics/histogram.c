#include "gateway/metrics/histogram.h"

#include <time.h>

const int64_t HISTOGRAM_BOUNDS_US[HISTOGRAM_BOUND_COUNT] = {
    1000,   2500,   5000,    10000,   25000,    50000,    100000,
    250000, 500000, 1000000, 2500000, 10000000, 60000000, 600000000,
};

int64_t histogram_clock_us(void)
{
    struct timespec now = {0};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void histogram_observe(struct histogram *histogram, int64_t span_us)
{
    size_t bucket = 0;
    while (bucket < HISTOGRAM_BOUND_COUNT && span_us > HISTOGRAM_BOUNDS_US[bucket]) {
        bucket++;
    }
    histogram->counts[bucket]++;
    histogram->sum_us += (uint64_t)span_us;
}
