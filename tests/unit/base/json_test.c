#include "base/json.h"
#include "tests/unit/test.h"

static void assert_canonical(const char *given, const char *expected)
{
    struct error error;
    AUTO_JSON json_t *value = NULL;
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    assert_ok(json_parse_stored(slice_of(given), &value, &error));
    json_append_canonical(&text, value);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(numbers_are_written_as_ecmascript_writes_them)
{
    assert_canonical("[0.1, 1.0, -0.0, -1.5e2, 100000000000000000000.0, 1e21, 1.5e300]",
                     "[0.1,1,0,-150,100000000000000000000,1e+21,1.5e+300]");
    assert_canonical("[0.000001, 0.0000001, 5e-324, 0.30000000000000004]",
                     "[0.000001,1e-7,5e-324,0.30000000000000004]");
}

TEST(keys_sort_by_utf16_and_only_what_must_be_is_escaped)
{
    assert_canonical("{\"\\ufb33\": 1, \"\\ud83d\\ude00\": 2, \"ab\": 3, \"a\": 4, \"B\": 5}",
                     "{\"B\":5,\"a\":4,\"ab\":3,\"\xF0\x9F\x98\x80\":2,\"\xEF\xAC\xB3\":1}");
    assert_canonical("\"\\u001F\\u0000\\n\\/\\\\\\u007f\"", "\"\\u001f\\u0000\\n/\\\\\x7f\"");
}

TEST(every_double_reads_back_as_itself)
{
    uint64_t seed = 8785;
    for (int round = 0; round < 2000; round++) {
        uint64_t bits = test_random(&seed);
        double number = 0;
        memcpy(&number, &bits, sizeof number);
        AUTO_JSON json_t *value = json_real(number); /* NULL for NaN and the infinities */
        AUTO_BUFFER struct buffer text = buffer_make(KIB);
        json_append_canonical(&text, value);
        require(value == NULL || strtod(buffer_text(&text), NULL) == number);
    }
}

TEST(what_could_be_read_two_ways_is_refused)
{
    static const char *const cases[][2] = {
        {"{\"a\": 1, \"a\": 2}", "duplicate"},
        {"\"\\u0000\"", "NUL"},
        {"\"\xC0\xAF\"", "UTF-8"},
        {"9007199254740992", "2^53"},
        {"[-9007199254740992.0]", "2^53"},
        {"0.1234567890123456789", "more digits"},
        {"1.00000000000000001", "more digits"},
        {"1e-999", "more digits"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        AUTO_JSON json_t *value = NULL;
        assert_fails(json_parse_strict(slice_of(cases[at][0]), &value, &error), STATUS_MALFORMED,
                     cases[at][1]);
    }
}

TEST(a_double_may_be_written_with_seventeen_digits)
{
    uint64_t seed = 754;
    for (int round = 0; round < 2000; round++) {
        double given = (double)(test_random(&seed) % 1000000) / (round % 2 == 0 ? -7e9 : 100);
        char text[48];
        snprintf(text, sizeof text, round % 4 < 2 ? "%.17g" : "%.16E", given);
        struct error error;
        AUTO_JSON json_t *value = NULL;
        assert_ok(json_parse_strict(slice_of(text), &value, &error));
        assert_true(json_number_value(value) == given);
    }
    /* Some writers give digits that read back as the double, though others are nearer to it. */
    struct error error;
    AUTO_JSON json_t *value = NULL;
    assert_ok(json_parse_strict(slice_of("0.30000000000000005"), &value, &error));
    assert_true(json_number_value(value) == 0.1 + 0.2);
}

TEST(the_reader_agrees_with_janssons_on_mangled_text)
{
    static const char sample[] =
        "{\"a\": [1, -0, -12.5e+3, 1E-2, 9223372036854775807, true, false, null, {}, []],\n"
        "\"b\\n\": "
        "\"\\u00e9\\uD83D\\ude00\\u0000\\\"\\\\\\/\\b\\f\\r\\t\xC3\xA9\xF0\x9F\x98\x80\", \"c\": "
        "0}";
    static const char bytes[] = "\"\\{}[],:-+.eE0189abcdu \n\t\x01\x80\xC3\xED\xF4";
    uint64_t seed = 8259;
    int accepted = 0;
    for (int round = 0; round < 50000; round++) {
        char text[sizeof sample];
        memcpy(text, sample, sizeof text);
        for (uint64_t left = round % 3; left > 0; left--) {
            text[test_random(&seed) % (sizeof text - 1)] =
                bytes[test_random(&seed) % (sizeof bytes - 1)];
        }
        size_t length = round % 16 == 1 ? test_random(&seed) % sizeof text : sizeof text - 1;
        AUTO_JSON json_t *theirs = json_loadb(
            text, length, JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, NULL);
        AUTO_JSON json_t *ours = NULL;
        struct error error;
        enum status status = json_parse_stored(slice_make(text, length), &ours, &error);
        require(theirs == NULL ? status == STATUS_MALFORMED : json_equal(ours, theirs));
        accepted += theirs != NULL;
    }
    require(accepted > 17000 && accepted < 40000);
}

static void assert_relayed(const char *given, const char *expected)
{
    struct error error;
    AUTO_JSON json_t *value = NULL;
    AUTO_JSON json_t *stored = NULL;
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    assert_ok(json_parse_relayed(slice_of(given), &value, &error));
    AUTO_JSON json_t *copy = json_deep_copy(value);
    json_append(&text, copy);
    assert_string_equal(buffer_text(&text), expected);
    assert_ok(json_parse_content(buffer_slice(&text), &stored, &error));
    buffer_reset(&text);
    json_append(&text, stored);
    assert_string_equal(buffer_text(&text), expected);
}

TEST(relayed_numbers_keep_their_value)
{
    static const char exact[] = "[9007199254740993,-9223372036854775809,1000000000000000000000000,"
                                "0.10000000000000001,9007199254740993.0,1E999,-1e-999,4e-324]";
    assert_relayed(exact, exact);
    assert_relayed("[1.50000000000000000000,0.0e999,30.000000000000004e-2,5e-324,1e20]",
                   "[1.5,0,0.30000000000000004,5e-324,100000000000000000000]");
}

#define FFFD "\xEF\xBF\xBD"

TEST(relayed_text_is_mended)
{
    assert_relayed("\"\\ud83d\\ud83d\\ude00\\ude00\\ud83d\\u0041\\ud83d\"",
                   "\"" FFFD "\xF0\x9F\x98\x80" FFFD FFFD "A" FFFD "\"");
    assert_relayed("{\"\\u0000\xC3\":\"\t\\u0000\"}", "{\"" FFFD FFFD "\":\"\\t\\u0000\"}");
    /* So no string can pass for a number. */
    assert_relayed("\"\37712\"", "\"" FFFD "12\"");
}

TEST(sameness_survives_being_stored)
{
    AUTO_JSON json_t *sent = json_pack("{sf s[si]}", "a", 1.0, "b", "x", 2);
    AUTO_JSON json_t *stored = json_pack("{s[sf] si}", "b", "x", 2.0, "a", 1);
    AUTO_JSON json_t *wider = json_pack("{s[sf] si sn}", "b", "x", 2.0, "a", 1, "c");
    require(json_same(sent, stored));
    require(!json_same(sent, wider) && !json_same(wider, sent) && !json_same(sent, NULL));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_written_as_ecmascript_writes_them),
        cmocka_unit_test(keys_sort_by_utf16_and_only_what_must_be_is_escaped),
        cmocka_unit_test(every_double_reads_back_as_itself),
        cmocka_unit_test(what_could_be_read_two_ways_is_refused),
        cmocka_unit_test(a_double_may_be_written_with_seventeen_digits),
        cmocka_unit_test(the_reader_agrees_with_janssons_on_mangled_text),
        cmocka_unit_test(relayed_numbers_keep_their_value),
        cmocka_unit_test(relayed_text_is_mended),
        cmocka_unit_test(sameness_survives_being_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
