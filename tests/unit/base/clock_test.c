#include <stdio.h>
#include <time.h>

#include "base/clock.h"
#include "tests/unit/test.h"

static void assert_parses(const char *text, enum clock_day_edge edge, const char *expected)
{
    struct error error;
    int64_t wall_ms = 0;
    assert_ok(clock_parse(slice_of(text), edge, &wall_ms, &error));
    assert_string_equal(clock_format(wall_ms).text, expected);
}

TEST(dates_and_times_are_read_in_utc)
{
    assert_parses("2024-02-29", CLOCK_DAY_START, "2024-02-29T00:00:00.000Z");
    assert_parses("2024-02-29", CLOCK_DAY_END, "2024-02-29T23:59:59.999Z");
    assert_parses("2026-01-01T00:30:00.1239+01:00", CLOCK_DAY_END, "2025-12-31T23:30:00.123Z");
    assert_parses("2026-01-01 09:00:00-05:30", CLOCK_DAY_START, "2026-01-01T14:30:00.000Z");
}

TEST(the_calendar_agrees_with_the_c_library)
{
    const int64_t step_ms = 9 * DAY_MS + 7 * HOUR_MS + 11 * MINUTE_MS + 13 * SECOND_MS + 17;
    for (int64_t wall_ms = 0; wall_ms < DAY_MS * 366 * 500; wall_ms += step_ms) {
        struct tm parts = {0};
        char expected[64];
        gmtime_r(&(time_t){wall_ms / SECOND_MS}, &parts);
        size_t length = strftime(expected, sizeof expected, "%FT%T", &parts);
        snprintf(expected + length, sizeof expected - length, ".%03dZ", (int)(wall_ms % SECOND_MS));
        assert_string_equal(clock_format(wall_ms).text, expected);
        assert_parses(expected, CLOCK_DAY_START, expected);
    }
}

TEST(what_is_no_date_is_refused)
{
    static const char *const wrong[] = {"",           "2023-02-29",          "2026-00-10",
                                        "01/02/2026", "2026-01-01T10:00:00", "2026-01-01x",
                                        "2100-02-29", "2026-12-32",          "2026-04-31",
                                        "2026-01-00", "1969-12-31"};
    for (size_t at = 0; at < COUNT_OF(wrong); at++) {
        struct error error;
        int64_t wall_ms = 0;
        assert_fails(clock_parse(slice_of(wrong[at]), CLOCK_DAY_START, &wall_ms, &error),
                     STATUS_INVALID, "not a date");
    }
}

TEST(a_span_shows_its_two_largest_units)
{
    assert_string_equal(clock_format_span(250).text, "250ms");
    assert_string_equal(clock_format_span(200 * SECOND_MS + 7).text, "3m 20s");
    assert_string_equal(clock_format_span(2 * DAY_MS + MINUTE_MS).text, "2d");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(dates_and_times_are_read_in_utc),
        cmocka_unit_test(the_calendar_agrees_with_the_c_library),
        cmocka_unit_test(what_is_no_date_is_refused),
        cmocka_unit_test(a_span_shows_its_two_largest_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
