#include "sandbox/files/edit.h"

#include "tests/unit/test.h"

TEST(an_edit_changes_what_it_names_or_says_why_not)
{
    static const struct {
        const char *before, *old, *new;
        bool all;
        const char *after, *cause;
    } CASES[] = {
        {"a b c", "b", "", false, "a  c", NULL},
        {"a a a", "a", "aa", true, "aa aa aa", NULL},
        {"a a", "a", "b", false, NULL, "more than once"},
        {"aaa", "aa", "b", false, NULL, "more than once"},
        {"a", "b", "c", true, NULL, "is not in it"},
        {"", "b", "c", false, NULL, "is not in it"},
        {"\xEF\xBB\xBFx\ny", "x\ny", "é", false, "\xEF\xBB\xBFé", NULL},
        {"a\r\nb\r\n", "a\nb", "b\na", false, "b\r\na\r\n", NULL},
        {"a\r\nb\r\n", "\nb", "", false, "a\r\n", NULL},
        {"a\r\nb\r\n", "a", "a\nx", false, "a\r\nx\r\nb\r\n", NULL},
        {"a\r\nb\r\n", "\r\n", "\n", true, "a\nb\n", NULL},
        {"a\r\nb\nc\n", "b\nc", "c\nb", false, "a\r\nc\nb\n", NULL},
        {"a\r\nb\nc\n", "a\nb", "b\na", false, "b\r\na\nc\n", NULL},
        {"\xE9t\xE9 = 1", "1", "2", false, "\xE9t\xE9 = 2", NULL},
        {"\xE9t\xE9 = 1", "1", "é", false, NULL, "not UTF-8"},
        {"\xFF\xFEx", "x", "y", false, NULL, "UTF-16"},
        {"xxxxxxxx", "x", "123456789", true, NULL, "grow past 64"},
    };
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        struct error error;
        AUTO_JSON json_t *args = json_pack("{ss ss sb}", "old", CASES[at].old, "new", CASES[at].new,
                                           "all", CASES[at].all);
        AUTO_BUFFER struct buffer after = buffer_make(64);
        enum status status = edit_text(slice_of(CASES[at].before), args, &after, &error);
        if (CASES[at].cause == NULL) {
            assert_int_equal(status, STATUS_OK);
            assert_string_equal(buffer_text(&after), CASES[at].after);
        } else {
            assert_int_not_equal(status, STATUS_OK);
            assert_non_null(strstr(error.message, CASES[at].cause));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_edit_changes_what_it_names_or_says_why_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
