#include "gateway/config/timeouts.h"

#include "tests/unit/test.h"

static enum status read_timeouts(const char *text, struct timeouts *timeouts, struct error *error)
{
    *timeouts = timeouts_default();
    AUTO_YAML struct yaml_file file = {0};
    TRY(yaml_parse(slice_of(text), "assent.yaml", &file, error));
    return timeouts_read(file.root, timeouts, error);
}

TEST(the_defaults_are_those_of_the_manual)
{
    const struct timeouts timeouts = timeouts_default();
    assert_int_equal(timeouts_lease_ms(&timeouts, false), 5000);
    assert_int_equal(timeouts_lease_ms(&timeouts, true), 8000);
    assert_int_equal(timeouts.request_ms, 10000);
    assert_int_equal(timeouts.heartbeat_ms, 5000);
    assert_int_equal(timeouts.mcp_list_ms, 30000);
}

TEST(a_key_changes_its_own_timeout_and_no_other)
{
    struct error error;
    struct timeouts timeouts;
    assert_ok(read_timeouts("{lease: 1s, mcp_list: 2m}", &timeouts, &error));
    assert_int_equal(timeouts_lease_ms(&timeouts, false), 1000);
    assert_int_equal(timeouts_lease_ms(&timeouts, true), 1000);
    assert_int_equal(timeouts.mcp_list_ms, 120000);
    assert_int_equal(timeouts.request_ms, 10000);
    assert_int_equal(timeouts.heartbeat_ms, 5000);
}

TEST(a_value_out_of_bounds_is_refused_with_its_place)
{
    static const char *const CASES[] = {
        "lease: 199ms",     "lease: 11m",    "request: 199ms",  "request: 61s",
        "heartbeat: 199ms", "heartbeat: 6s", "mcp_list: 199ms", "mcp_list: 11m",
    };
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        struct error error;
        struct timeouts timeouts;
        assert_int_not_equal(read_timeouts(CASES[at], &timeouts, &error), STATUS_OK);
        assert_contains(error.message, "assent.yaml:1:");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_defaults_are_those_of_the_manual),
        cmocka_unit_test(a_key_changes_its_own_timeout_and_no_other),
        cmocka_unit_test(a_value_out_of_bounds_is_refused_with_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
