#include "tests/unit/test.h"

#include "base/glob.h"
#include "base/path.h"

TEST(paths_have_one_form)
{
    static const char *const cases[][3] = {
        {".", "", "."},
        {"a", "./b//c/", "a/b/c"},
        {"a", "../../b/..", ".."},
        {"..", "../a", "../../a"},
        {"a", "/../b", "/b"},
        {"/a", "../..", "/"},
        {"", "a/.../..b", "a/.../..b"},
    };
    struct error error = {0};
    struct path path;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_ok(path_join(cases[at][0], slice_of(cases[at][1]), &path, &error));
        assert_string_equal(path.text, cases[at][2]);
    }
    char longest[PATH_LONGEST + 1] = {0};
    memset(longest, 'a', PATH_LONGEST);
    assert_ok(path_normalize(slice_of(longest), &path, &error));
    assert_fails(path_join("a", slice_of(longest), &path, &error), STATUS_INVALID, "at most");
    assert_fails(path_normalize(slice_make("a\0b", 3), &path, &error), STATUS_INVALID, "NUL");
}

TEST(a_prefix_is_no_folder)
{
    assert_string_equal(path_beneath("out/a", "out"), "a");
    assert_string_equal(path_beneath("out", "out"), ".");
    assert_string_equal(path_beneath("..a", "."), "..a");
    assert_null(path_beneath("out-old/a", "out"));
    assert_null(path_beneath("../a", "."));
    assert_null(path_beneath("/a", "."));
}

TEST(globs)
{
    static const struct {
        const char *pattern;
        const char *text;
        enum glob_kind kind;
        bool matches;
    } cases[] = {
        {"*.c", "a/b.c", GLOB_PATH, false},     {"*.c", "a/b.c", GLOB_TEXT, true},
        {"**.c", "a/b.c", GLOB_PATH, true},     {"**/b", "b", GLOB_PATH, true},
        {"**/b", "ab", GLOB_PATH, false},       {"a/**/b", "a/b", GLOB_PATH, true},
        {"a/**/b", "a/x/y/b", GLOB_PATH, true}, {"a/**/b", "a/xb", GLOB_PATH, false},
        {"a/**", "a", GLOB_PATH, true},         {"a/**", "ab", GLOB_PATH, false},
        {"a/*", "a/b/c", GLOB_PATH, false},     {"a?c", "aéc", GLOB_PATH, true},
        {"a?c", "a/c", GLOB_PATH, false},       {"a?c", "aéc", GLOB_TEXT, true},
        {"a?c", "abc", GLOB_WORD, false},       {"[id]", "[id]", GLOB_PATH, true},
        {"a*b*", "ab", GLOB_WORD, true},        {"", "a", GLOB_WORD, false},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        if (glob_matches(slice_of(cases[at].pattern), slice_of(cases[at].text), cases[at].kind) !=
            cases[at].matches) {
            fail_test("%s against %s", cases[at].pattern, cases[at].text);
        }
    }
}

/* With backtracking, this would never end. */
TEST(many_stars)
{
    char text[PATH_LONGEST + 1] = {0};
    char pattern[302] = {[300] = 'b'};
    memset(text, 'a', PATH_LONGEST);
    for (size_t at = 0; at < 300; at++) {
        pattern[at] = at % 3 == 0 ? 'a' : '*';
    }
    assert_false(glob_matches(slice_of(pattern), slice_of(text), GLOB_PATH));
    assert_false(glob_matches(slice_of(pattern), slice_of(text), GLOB_TEXT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(paths_have_one_form),
        cmocka_unit_test(a_prefix_is_no_folder),
        cmocka_unit_test(globs),
        cmocka_unit_test(many_stars),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
