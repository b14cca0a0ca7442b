#include "base/units.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"

#define LARGEST_SIZE ((int64_t)1 << 50)
#define LONGEST_DURATION_MS (3650 * DAY_MS)

struct unit {
    const char *spellings[6];
    int64_t factor;
};

static const struct unit SIZE_UNITS[] = {
    {{"", "b", "byte", "bytes"}, 1},
    {{"k", "kb", "ki", "kib"}, (int64_t)1 << 10},
    {{"m", "mb", "mi", "mib"}, (int64_t)1 << 20},
    {{"g", "gb", "gi", "gib"}, (int64_t)1 << 30},
    {{"t", "tb", "ti", "tib"}, (int64_t)1 << 40},
};

static const struct unit TIME_UNITS[] = {
    {{"ms", "millisecond", "milliseconds"}, 1},
    {{"s", "sec", "secs", "second", "seconds"}, SECOND_MS},
    {{"m", "min", "mins", "minute", "minutes"}, MINUTE_MS},
    {{"h", "hr", "hrs", "hour", "hours"}, HOUR_MS},
    {{"d", "day", "days"}, DAY_MS},
    {{"w", "week", "weeks"}, 7 * DAY_MS},
};

static struct slice take_while(struct slice *rest, int (*accepts)(int))
{
    size_t length = 0;
    while (length < rest->length && accepts((unsigned char)rest->data[length])) {
        length++;
    }
    struct slice taken = slice_upto(*rest, length);
    *rest = slice_from(*rest, length);
    return taken;
}

static bool take_number(struct slice *rest, double *number)
{
    uint64_t whole = 0;
    uint64_t fraction = 0;
    if (!slice_to_unsigned(take_while(rest, isdigit), LARGEST_SIZE, &whole)) {
        return false;
    }
    *number = (double)whole;
    if (slice_starts_with(*rest, ".")) {
        *rest = slice_from(*rest, 1);
        struct slice digits = take_while(rest, isdigit);
        if (!slice_to_unsigned(digits, LARGEST_SIZE, &fraction)) {
            return false;
        }
        *number += (double)fraction / pow(10, (double)digits.length);
    }
    return true;
}

/* Takes a number and its unit from the front of `rest`, and adds them to `total`. */
static bool take_amount(struct slice *rest, const struct unit *units, size_t count, double *total)
{
    double number = 0;
    if (!take_number(rest, &number)) {
        return false;
    }
    *rest = slice_trim(*rest);
    struct slice name = take_while(rest, isalpha);
    *rest = slice_trim(*rest);
    for (size_t at = 0; at < count; at++) {
        for (const char *const *spelling = units[at].spellings; *spelling != NULL; spelling++) {
            if (strlen(*spelling) == name.length &&
                strncasecmp(*spelling, name.data, name.length) == 0) {
                *total += number * (double)units[at].factor;
                return true;
            }
        }
    }
    return false;
}

enum status units_parse_size(struct slice text, int64_t *bytes, struct error *error)
{
    struct slice rest = slice_trim(text);
    double total = 0;
    if (!take_amount(&rest, SIZE_UNITS, COUNT_OF(SIZE_UNITS), &total) || rest.length > 0) {
        return fail(error, STATUS_INVALID, "\"%.*s\" is no size; write it like 64KB, 512MB or 2GB",
                    SLICE_PRINT(text_prefix(text, 100)));
    }
    if (total > (double)LARGEST_SIZE) {
        return fail(error, STATUS_INVALID, "a size is at most 1024TB");
    }
    *bytes = llround(total);
    return STATUS_OK;
}

enum status units_parse_duration(struct slice text, int64_t *span_ms, struct error *error)
{
    struct slice rest = slice_trim(text);
    double total = 0;
    do {
        if (!take_amount(&rest, TIME_UNITS, COUNT_OF(TIME_UNITS), &total)) {
            return fail(error, STATUS_INVALID,
                        "\"%.*s\" is no duration; write it with a unit, like 30s, 10m, 4h or 7d",
                        SLICE_PRINT(text_prefix(text, 100)));
        }
    } while (rest.length > 0);
    if (total > (double)LONGEST_DURATION_MS) {
        return fail(error, STATUS_INVALID, "a duration is at most 3650d");
    }
    *span_ms = llround(total);
    return STATUS_OK;
}
