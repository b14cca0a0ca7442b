#include "base/encoding.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "tests/unit/test.h"

TEST(a_buffer_fails_rather_than_cuts_and_stays_failed)
{
    struct error error;
    AUTO_BUFFER struct buffer buffer = buffer_make(4);
    buffer_append_text(&buffer, "abc");
    buffer_printf(&buffer, "%d", 12);
    buffer_append_byte(&buffer, 'd');
    assert_string_equal(buffer_text(&buffer), "abc");
    assert_fails(buffer_check(&buffer, &error), STATUS_TOO_LARGE, "4 bytes");
}

TEST(a_long_message_is_marked_as_cut_and_stays_utf8)
{
    struct error error;
    error_set(&error, "%*s\xE2\x82\xAC and more", ERROR_MESSAGE_SIZE - 5, "");
    require(slice_ends_with(slice_of(error.message), "?..."));
    require(text_is_valid(slice_of(error.message)));
}

TEST(only_well_formed_utf8_is_valid)
{
    static const char *const malformed[] = {"\x80",         "\xC0\x80",         "\xE0\x9F\xBF",
                                            "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x82"};
    for (size_t at = 0; at < COUNT_OF(malformed); at++) {
        require(!text_is_valid(slice_of(malformed[at])));
    }
    require(text_is_valid(slice_of("a\xC2\xA9\xE2\x82\xAC\xF4\x8F\xBF\xBF")));
    require(!text_is_valid(slice_make("a\0b", 3)));
}

TEST(hidden_characters_and_stray_bytes_are_marked)
{
    static const char text[] = "a\x1B\n\xE2\x80\x8B\xFF\xC3\xA9";
    AUTO_BUFFER struct buffer shown = buffer_make(KIB);
    text_append_visible(&shown, slice_of(text), TEXT_MANY_LINES);
    assert_string_equal(buffer_text(&shown), "a<U+001B>\n<U+200B><0xFF>\xC3\xA9");
    buffer_reset(&shown);
    text_append_visible(&shown, slice_of("\n\t"), TEXT_ONE_LINE);
    assert_string_equal(buffer_text(&shown), "<U+000A><U+0009>");
}

/* The code points of the marks in `shown`, as "200B 202E". */
static void list_marks(struct buffer *marks, const char *shown)
{
    for (const char *at = strstr(shown, "<U+"); at != NULL; at = strstr(at + 1, "<U+")) {
        buffer_printf(marks, "%s%.*s", marks->length > 0 ? " " : "", (int)strcspn(at + 3, ">"),
                      at + 3);
    }
}

TEST(only_what_can_hide_something_is_marked)
{
    struct error error;
    AUTO_BUFFER struct buffer table = buffer_make(MIB);
    AUTO_JSON json_t *cases = NULL;
    assert_ok(file_read("tests/unit/base/hidden_cases.json", &table, &error));
    assert_ok(json_parse_strict(buffer_slice(&table), &cases, &error));
    require(json_array_size(cases) > 0);
    for (size_t at = 0; at < json_array_size(cases); at++) {
        const json_t *row = json_array_get(cases, at);
        struct slice text = json_get_slice(row, "text");
        AUTO_BUFFER struct buffer shown = buffer_make(KIB);
        AUTO_BUFFER struct buffer marks = buffer_make(KIB);
        text_append_visible(&shown, text, TEXT_MANY_LINES);
        text_append_visible_file(&shown, json_get_slice(row, "file"));
        list_marks(&marks, buffer_text(&shown));
        if (!slice_equal(buffer_slice(&marks), json_get_slice(row, "marks"))) {
            fail_test("%s: %s", json_get_text(row, "name"), buffer_text(&shown));
        }
        assert_null(strchr(buffer_text(&shown), '\r'));
        require(text.length == 0 || text_has_hidden(text, TEXT_MANY_LINES) == (marks.length > 0));
    }
}

TEST(an_emoji_survives_stray_bytes_and_cuts_but_not_an_exact_look)
{
    AUTO_BUFFER struct buffer shown = buffer_make(KIB);
    text_append_visible(&shown, slice_of("\xE9\u2764\uFE0F a\uFE0F\xE9\u3000\u5C71"),
                        TEXT_ONE_LINE);
    assert_string_equal(buffer_text(&shown), "<0xE9>\u2764\uFE0F a<U+FE0F><0xE9>\u3000\u5C71");
    require(!text_has_hidden(slice_of("caf\xE9"), TEXT_ONE_LINE));

    struct slice family = slice_of("\U0001F468\u200D\U0001F469\u200D\U0001F467");
    for (size_t length = 0; length <= family.length; length++) {
        require(!text_has_hidden(text_clip(family, length), TEXT_ONE_LINE));
    }
    buffer_reset(&shown);
    text_append_visible(&shown, slice_of("\t\u2764\uFE0F\r"), TEXT_EXACT);
    assert_string_equal(buffer_text(&shown), "\t\u2764<U+FE0F><U+000D>");
}

TEST(a_likely_word_is_a_close_one)
{
    static const char *const words[] = {"allow", "ask", "deny"};
    assert_string_equal(text_likely_word(slice_of("denny"), words, 3), "deny");
    assert_string_equal(text_likely_word(slice_of("Aks"), words, 3), "ask");
    assert_null(text_likely_word(slice_of("permit"), words, 3));
}

TEST(base64_has_one_spelling_for_each_value)
{
    struct error error;
    static const char *const pairs[][2] = {
        {"", ""}, {"a", "YQ=="}, {"ab", "YWI="}, {"abc", "YWJj"}, {"\xFB\xFF\xBF?", "+/+/Pw=="}};
    for (size_t at = 0; at < COUNT_OF(pairs); at++) {
        AUTO_BUFFER struct buffer out = buffer_make(KIB);
        base64_append(&out, slice_of(pairs[at][0]), BASE64_STANDARD);
        assert_string_equal(buffer_text(&out), pairs[at][1]);
        buffer_reset(&out);
        assert_ok(base64_decode(slice_of(pairs[at][1]), BASE64_STANDARD, &out, &error));
        assert_string_equal(buffer_text(&out), pairs[at][0]);
    }
    static const char *const malformed[] = {"YQ", "YR==", "Y===", "YQ==YQ==", "YW j", "-_-_"};
    for (size_t at = 0; at < COUNT_OF(malformed); at++) {
        AUTO_BUFFER struct buffer out = buffer_make(KIB);
        assert_fails(base64_decode(slice_of(malformed[at]), BASE64_STANDARD, &out, &error),
                     STATUS_MALFORMED, "not base64");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_buffer_fails_rather_than_cuts_and_stays_failed),
        cmocka_unit_test(a_long_message_is_marked_as_cut_and_stays_utf8),
        cmocka_unit_test(only_well_formed_utf8_is_valid),
        cmocka_unit_test(hidden_characters_and_stray_bytes_are_marked),
        cmocka_unit_test(only_what_can_hide_something_is_marked),
        cmocka_unit_test(an_emoji_survives_stray_bytes_and_cuts_but_not_an_exact_look),
        cmocka_unit_test(a_likely_word_is_a_close_one),
        cmocka_unit_test(base64_has_one_spelling_for_each_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
