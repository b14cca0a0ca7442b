#include "gateway/client/sse.h"

#include "tests/unit/test.h"

#define LIMIT 16
#define BOM "\xEF\xBB\xBF"

/* Writes each event's data in brackets, and "!" if the reader fails. A seed cuts at random. */
static void transcribe(struct slice stream, uint64_t *seed, struct buffer *out)
{
    AUTO_SSE_READER struct sse_reader reader = sse_reader_make(LIMIT);
    while (stream.length > 0) {
        struct slice chunk = seed == NULL ? stream : slice_upto(stream, test_random(seed) % 5);
        stream = slice_from(stream, chunk.length);
        for (struct slice data; sse_next(&reader, &chunk, &data);) {
            buffer_append_byte(out, '[');
            buffer_append(out, data);
            buffer_append_byte(out, ']');
        }
    }
    buffer_append_text(out, sse_fault(&reader) == STATUS_OK ? "" : "!");
}

static void assert_events(const char *stream, const char *expected)
{
    AUTO_BUFFER struct buffer events = buffer_make(KIB);
    transcribe(slice_of(stream), NULL, &events);
    assert_string_equal(buffer_text(&events), expected);
}

TEST(a_line_ends_in_cr_or_lf_or_both)
{
    assert_events("data: a\n\ndata: b\r\rdata: c\r\n\r\n", "[a][b][c]");
    assert_events("data: a\r\ndata: b\n\r", "[a\nb]");
    assert_events("data: a\r\n", "");
}

TEST(one_space_after_the_colon_is_dropped)
{
    assert_events("data:a\n\ndata:  b \n\ndata:\tc: d\n\n", "[a][ b ][\tc: d]");
}

TEST(lines_of_data_are_joined_even_if_empty)
{
    assert_events("data: a\ndata\ndata: b\n\n", "[a\n\nb]");
    assert_events("data: a\n\ndata\n\ndata:\ndata:\n\n", "[a][][\n]");
}

TEST(comments_and_other_fields_are_passed_over)
{
    assert_events(": data: a\n\nevent: b\nid: 1\nretry: 2\n\n\n", "");
    assert_events("Data: a\ndata : b\n data: c\ndatas: d\n\n", "");
    assert_events("data: a\n: between\nid: 1\ndata: b\n\n", "[a\nb]");
}

TEST(one_byte_order_mark_may_open_the_stream)
{
    assert_events(BOM "data: a\n\n" BOM "data: b\n\n", "[a]");
    assert_events(BOM BOM "data: a\n\n", "");
}

TEST(an_unfinished_event_is_not_given)
{
    assert_events("data: a\n\ndata: b\n", "[a]");
}

TEST(nothing_is_given_once_the_limit_is_passed)
{
    assert_events(BOM "data: 0123456789abcdef\n\ndata: a\n\n", "[0123456789abcdef][a]");
    assert_events("data: a\n\ndata: 0123456789abcdefg\n\ndata: b\n\n", "[a]!");
    assert_events("data: 01234567\ndata: 01234567\n\n", "!");
    assert_events(": a comment that never comes to its end", "!");
}

TEST(any_split_into_chunks_gives_the_same_events)
{
    static const char *const pieces[] = {"data", "data:",    "data: ", ":",    " ",
                                         "x",    "01234567", BOM,      "\n",   "\n\n",
                                         "\r",   "\r\n",     "\r\r",   "id: 1"};
    uint64_t seed = 1;
    int with_events = 0;
    for (int round = 0; round < 5000; round++) {
        AUTO_BUFFER struct buffer stream = buffer_make(KIB);
        AUTO_BUFFER struct buffer whole = buffer_make(KIB);
        AUTO_BUFFER struct buffer split = buffer_make(KIB);
        for (uint64_t left = test_random(&seed) % 40; left > 0; left--) {
            buffer_append_text(&stream, pieces[test_random(&seed) % COUNT_OF(pieces)]);
        }
        transcribe(buffer_slice(&stream), NULL, &whole);
        transcribe(buffer_slice(&stream), &seed, &split);
        assert_string_equal(buffer_text(&split), buffer_text(&whole));
        with_events += buffer_text(&whole)[0] == '[';
    }
    assert_true(with_events > 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_line_ends_in_cr_or_lf_or_both),
        cmocka_unit_test(one_space_after_the_colon_is_dropped),
        cmocka_unit_test(lines_of_data_are_joined_even_if_empty),
        cmocka_unit_test(comments_and_other_fields_are_passed_over),
        cmocka_unit_test(one_byte_order_mark_may_open_the_stream),
        cmocka_unit_test(an_unfinished_event_is_not_given),
        cmocka_unit_test(nothing_is_given_once_the_limit_is_passed),
        cmocka_unit_test(any_split_into_chunks_gives_the_same_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
