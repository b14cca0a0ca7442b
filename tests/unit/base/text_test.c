#include "base/encoding.h"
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
        cmocka_unit_test(a_likely_word_is_a_close_one),
        cmocka_unit_test(base64_has_one_spelling_for_each_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
