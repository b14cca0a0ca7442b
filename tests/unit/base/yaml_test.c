#include "tests/unit/test.h"

#include "base/clock.h"
#include "base/units.h"
#include "base/yaml.h"

static enum status to_json(struct slice text, struct buffer *out, struct error *error)
{
    AUTO_YAML struct yaml_file file = {0};
    AUTO_JSON json_t *value = NULL;
    TRY(yaml_parse(text, "f", &file, error));
    TRY(yaml_to_json(file.root, &value, error));
    json_append_canonical(out, value);
    return STATUS_OK;
}

TEST(reads_as_meant)
{
    static const char *const cases[][2] = {
        {"", "null"},
        {"\xEF\xBB\xBF"
         "a: 1\r\nb: 2\r\n",
         "{\"a\":1,\"b\":2}"},
        {"[no, '1', 1.5, True, ~, 007, 0x1F, inf, !!str 3]",
         "[\"no\",\"1\",1.5,true,null,\"007\",\"0x1F\",\"inf\",\"3\"]"},
        {"[&a {x: 1, y: 1}, &b {y: 2, z: 2}, {<<: [*a, *b], x: 3}]",
         "[{\"x\":1,\"y\":1},{\"y\":2,\"z\":2},{\"x\":3,\"y\":1,\"z\":2}]"},
        {"'<<': 1", "{\"<<\":1}"},
    };
    struct error error = {0};
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_BUFFER struct buffer out = buffer_make(KIB);
        assert_ok(to_json(slice_of(cases[at][0]), &out, &error));
        assert_string_equal(buffer_text(&out), cases[at][1]);
    }
}

TEST(refuses_with_a_place)
{
    static const char *const cases[][2] = {
        {"a: 1\n'a': 2", "f:2:1: the key \"a\" is repeated; it is also on line 1"},
        {"&a [*a]", "f:1:5: the alias *a holds itself"},
        {"a: *.example.org", "put quotes"},
        {"a: \"\\0\"", "f:1:4: text may not hold NUL"},
        {"a: 1\nb: \xFF", "f:2:4: invalid leading UTF-8"},
        {"a:\n\tb: 1", "not tabs"},
        {"a:\xC2\xA0x\nb: 1", "no-break space"},
        {"```yaml\na: 1", "remove the lines"},
        {"a: !include b", "unknown tag"},
        {"%TAG ! x\n---\na", "%TAG"},
        {"[a]: 1", "a key must be text"},
        {"<<: 1", "takes a mapping"},
        {"9007199254740992", "2^53-1"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_BUFFER struct buffer out = buffer_make(KIB);
        struct error error = {0};
        assert_int_not_equal(to_json(slice_of(cases[at][0]), &out, &error), STATUS_OK);
        assert_contains(error.message, cases[at][1]);
    }
}

TEST(counts_depth_through_aliases)
{
    struct error error = {0};
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    buffer_append_text(&text, "- &a2 []\n");
    for (int level = 3; level <= YAML_DEPTH_LIMIT; level++) {
        buffer_printf(&text, "- &a%d [*a%d]\n", level, level - 1);
    }
    assert_ok(to_json(buffer_slice(&text), &out, &error));
    buffer_printf(&text, "- [*a%d]\n", YAML_DEPTH_LIMIT);
    assert_fails(to_json(buffer_slice(&text), &out, &error), STATUS_TOO_LARGE, "deeper than 64");
}

TEST(reads_units)
{
    struct error error = {0};
    int64_t value = 0;
    static const char *const sizes[] = {"512MB", "512 mb", "512MiB", "0.5G", "536870912"};
    for (size_t at = 0; at < COUNT_OF(sizes); at++) {
        assert_ok(units_parse_size(slice_of(sizes[at]), &value, &error));
        assert_int_equal(value, 512 * MIB);
    }
    static const char *const spans[] = {"90m", "1h30m", "1.5 hours", "1h 1800 s", "5400000ms"};
    for (size_t at = 0; at < COUNT_OF(spans); at++) {
        assert_ok(units_parse_duration(slice_of(spans[at]), &value, &error));
        assert_int_equal(value, 90 * MINUTE_MS);
    }
    static const char *const neither[] = {"",        "-1s",         "s",     "1.s",
                                          "1 month", "9999999999w", "9999TB"};
    for (size_t at = 0; at < COUNT_OF(neither); at++) {
        assert_fails(units_parse_size(slice_of(neither[at]), &value, &error), STATUS_INVALID,
                     "size");
        assert_fails(units_parse_duration(slice_of(neither[at]), &value, &error), STATUS_INVALID,
                     "duration");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_as_meant),
        cmocka_unit_test(refuses_with_a_place),
        cmocka_unit_test(counts_depth_through_aliases),
        cmocka_unit_test(reads_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
