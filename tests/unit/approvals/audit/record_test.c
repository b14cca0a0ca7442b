#include "tests/unit/test.h"

#include "approvals/audit/record.h"

static enum status parse(const char *type, const char *actor, struct error *error)
{
    AUTO_BUFFER struct buffer leaf = buffer_make(KIB);
    AUTO_ENTRY struct audit_entry entry = {0};
    buffer_printf(&leaf,
                  "{\"actor\":\"%s\",\"index\":1,\"time\":\"2026-01-31T09:30:00.000Z\","
                  "\"type\":\"%s\",\"v\":1}",
                  actor, type);
    return audit_entry_parse(buffer_slice(&leaf), &entry, error);
}

TEST(a_type_or_an_actor_has_one_reading)
{
    struct error error;
    assert_ok(parse("action.voted", "gateway", &error));
    assert_fails(parse("action.voted\\u0000", "gateway", &error), STATUS_MALFORMED, "NUL");
    assert_fails(parse("action.voted", "gateway\\u0000x", &error), STATUS_MALFORMED, "NUL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_type_or_an_actor_has_one_reading)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
