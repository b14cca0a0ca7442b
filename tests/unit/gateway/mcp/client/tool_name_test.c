#include "gateway/mcp/client/tool_name.h"

#include <fnmatch.h>

#include "base/text.h"
#include "tests/unit/test.h"

static struct tool_name offered(const char *own_name)
{
    return tool_name_offered("crm", slice_of(own_name));
}

/* Policies name tools by these, so they can never change. */
TEST(a_valid_name_stays_and_another_gets_a_mark)
{
    assert_string_equal(offered("user_update.v2-x").text, "user_update.v2-x");
    assert_string_equal(offered("user/update").text, "user-x736a6dc06f5d-update");
    assert_int_equal(fnmatch("a-x*-b-c-", offered("a / b // c!").text, 0), 0);
}

TEST(no_tool_can_take_the_name_of_another)
{
    struct tool_name taken = offered("user/update");
    assert_string_not_equal(offered("user update").text, taken.text);
    assert_string_not_equal(offered(taken.text).text, taken.text);
}

TEST(any_name_becomes_valid_and_keeps_its_ends)
{
    static const char bytes[] = "ab_./ \xC5\xBC";
    char server[65] = {0};
    uint64_t seed = 18;
    for (int round = 0; round < 2000; round++) {
        memset(server, 0, sizeof server);
        memset(server, 's', 1 + test_random(&seed) % 64);
        AUTO_BUFFER struct buffer name = buffer_make(KIB);
        buffer_append_text(&name, "get_");
        for (uint64_t left = test_random(&seed) % 200; left > 0; left--) {
            buffer_append_byte(&name, bytes[test_random(&seed) % sizeof bytes]);
        }
        buffer_append_text(&name, "/delete");
        struct tool_name made = tool_name_offered(server, buffer_slice(&name));
        size_t longest = (strlen(server) <= 30 ? 64 : TOOL_LONGEST_NAME) - strlen(server) - 2;
        require(text_is_name(slice_of(made.text), longest, "._-"));
        assert_int_equal(fnmatch("get_*delete", made.text, 0), 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_valid_name_stays_and_another_gets_a_mark),
        cmocka_unit_test(no_tool_can_take_the_name_of_another),
        cmocka_unit_test(any_name_becomes_valid_and_keeps_its_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
