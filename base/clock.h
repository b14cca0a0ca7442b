/* Time, in milliseconds throughout. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

#define SECOND_MS ((int64_t)1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

/* Since the Unix epoch. */
int64_t clock_wall_ms(void);

/* For measuring and waiting: never steps. */
int64_t clock_steady_ms(void);

struct clock_text {
    char text[40];
};

/* RFC 3339 in UTC with three decimals, so that the texts sort as the times do. */
struct clock_text clock_format(int64_t wall_ms);

/* For people, in its two largest units: "45s", "3m 20s", "2d 4h". */
struct clock_text clock_format_span(int64_t span_ms);

enum clock_day_edge {
    CLOCK_DAY_START,
    CLOCK_DAY_END,
};

/* Reads RFC 3339, or a bare date, which stands for the first or last millisecond of it in UTC. */
MUST_CHECK enum status clock_parse(struct slice text, enum clock_day_edge edge, int64_t *wall_ms,
                                   struct error *error);
