#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_MS + now.tv_nsec / 1000000;
}

int64_t clock_wall_ms(void)
{
    return read_clock(CLOCK_REALTIME);
}

int64_t clock_steady_ms(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* Writes over the zeros that stand before `end`. */
static void put_digits(char *end, int64_t number)
{
    for (; number > 0; number /= 10) {
        *--end = (char)('0' + number % 10);
    }
}

struct clock_text clock_format(int64_t wall_ms)
{
    /* The C library's calendar is slow and takes a lock, so it is asked only for a new day. */
    static _Thread_local int64_t known_day = -1;
    static _Thread_local struct clock_text known_date;
    wall_ms = wall_ms < 0 ? 0 : wall_ms;
    if (wall_ms / DAY_MS != known_day) {
        struct tm parts = {0};
        gmtime_r(&(time_t){wall_ms / SECOND_MS}, &parts);
        strftime(known_date.text, sizeof known_date.text, "%Y-%m-%dT00:00:00.000Z", &parts);
        known_day = wall_ms / DAY_MS;
    }
    struct clock_text formatted = known_date;
    char *end = formatted.text + strlen(formatted.text);
    put_digits(end - strlen(":00:00.000Z"), wall_ms % DAY_MS / HOUR_MS);
    put_digits(end - strlen(":00.000Z"), wall_ms % HOUR_MS / MINUTE_MS);
    put_digits(end - strlen(".000Z"), wall_ms % MINUTE_MS / SECOND_MS);
    put_digits(end - strlen("Z"), wall_ms % SECOND_MS);
    return formatted;
}

struct clock_text clock_format_span(int64_t span_ms)
{
    static const struct {
        int64_t ms;
        const char *suffix;
    } units[] = {{DAY_MS, "d"}, {HOUR_MS, "h"}, {MINUTE_MS, "m"}, {SECOND_MS, "s"}, {1, "ms"}};

    size_t unit = 0;
    while (unit + 1 < COUNT_OF(units) && span_ms < units[unit].ms) {
        unit++;
    }
    struct clock_text formatted = {0};
    int length = snprintf(formatted.text, sizeof formatted.text, "%" PRId64 "%s",
                          span_ms / units[unit].ms, units[unit].suffix);
    int64_t rest = units[unit].ms > SECOND_MS ? span_ms % units[unit].ms / units[unit + 1].ms : 0;
    if (rest > 0) {
        snprintf(formatted.text + length, sizeof formatted.text - (size_t)length, " %" PRId64 "%s",
                 rest, units[unit + 1].suffix);
    }
    return formatted;
}

static bool take_one_of(struct slice *rest, const char *marks)
{
    for (; rest->length > 0 && *marks != '\0'; marks++) {
        if (rest->data[0] == *marks) {
            *rest = slice_from(*rest, 1);
            return true;
        }
    }
    return false;
}

static bool take_number(struct slice *rest, size_t digits, uint64_t maximum, int *number)
{
    uint64_t value = 0;
    if (rest->length < digits || !slice_to_unsigned(slice_upto(*rest, digits), maximum, &value)) {
        return false;
    }
    *rest = slice_from(*rest, digits);
    *number = (int)value;
    return true;
}

/* From the start of 1970 to that of the month, which is from 1 to 13. */
static int64_t days_before(int year, int month)
{
    static const int in_common_year[] = {0,   31,  59,  90,  120, 151, 181,
                                         212, 243, 273, 304, 334, 365};
    const int leap_days_before_1970 = 477;
    int last_february = month > 2 ? year : year - 1;
    int leap_days = last_february / 4 - last_february / 100 + last_february / 400;
    return (int64_t)(year - 1970) * 365 + leap_days - leap_days_before_1970 +
           in_common_year[month - 1];
}

static bool take_date(struct slice *rest, int64_t *wall_ms)
{
    int year = 0;
    int month = 0;
    int day = 0;
    if (!take_number(rest, 4, 9999, &year) || !take_one_of(rest, "-") ||
        !take_number(rest, 2, 12, &month) || !take_one_of(rest, "-") ||
        !take_number(rest, 2, 31, &day)) {
        return false;
    }
    if (year < 1970 || month < 1 || day < 1) {
        return false;
    }
    int64_t days = days_before(year, month) + day - 1;
    *wall_ms = days * DAY_MS;
    return days < days_before(year, month + 1);
}

static bool take_hours_and_minutes(struct slice *rest, int64_t *span_ms)
{
    int hours = 0;
    int minutes = 0;
    bool taken = take_number(rest, 2, 23, &hours) && take_one_of(rest, ":") &&
                 take_number(rest, 2, 59, &minutes);
    *span_ms = hours * HOUR_MS + minutes * MINUTE_MS;
    return taken;
}

static bool take_time_of_day(struct slice *rest, int64_t *span_ms)
{
    int seconds = 0;
    if (!take_one_of(rest, "Tt ") || !take_hours_and_minutes(rest, span_ms) ||
        !take_one_of(rest, ":") || !take_number(rest, 2, 60, &seconds)) {
        return false;
    }
    *span_ms += seconds * SECOND_MS;
    if (take_one_of(rest, ".")) {
        int digit = 0;
        for (int64_t worth = 100; take_number(rest, 1, 9, &digit); worth /= 10) {
            *span_ms += digit * worth;
        }
    }
    if (take_one_of(rest, "Zz")) {
        return true;
    }
    /* A "+" that a client left unescaped in a query arrives as a space. */
    bool is_west = slice_starts_with(*rest, "-");
    int64_t offset_ms = 0;
    if (!take_one_of(rest, "+- ") || !take_hours_and_minutes(rest, &offset_ms)) {
        return false;
    }
    *span_ms += is_west ? offset_ms : -offset_ms;
    return true;
}

enum status clock_parse(struct slice text, enum clock_day_edge edge, int64_t *wall_ms,
                        struct error *error)
{
    struct slice rest = text;
    int64_t day_ms = 0;
    int64_t span_ms = edge == CLOCK_DAY_END ? DAY_MS - 1 : 0;
    if (!take_date(&rest, &day_ms) || (rest.length > 0 && !take_time_of_day(&rest, &span_ms)) ||
        rest.length > 0) {
        return fail(error, STATUS_INVALID,
                    "\"%.*s\" is not a date; write 2026-01-31 or 2026-01-31T09:30:00Z",
                    SLICE_PRINT(slice_upto(text, 64)));
    }
    *wall_ms = day_ms + span_ms;
    return STATUS_OK;
}
