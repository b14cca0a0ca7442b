#include "gateway/mcp/client/answer_scan.h"

#include "tests/unit/test.h"

/* However the text is cut into pieces. */
static void assert_id(const char *text, int64_t expected)
{
    for (size_t cut = 0; cut <= strlen(text); cut++) {
        struct answer_scan scan = {0};
        answer_scan_feed(&scan, slice_upto(slice_of(text), cut));
        answer_scan_feed(&scan, slice_from(slice_of(text), cut));
        assert_int_equal(answer_scan_id(&scan), expected);
    }
}

TEST(the_id_is_found_before_or_after_the_result)
{
    assert_id("{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":{\"id\":8,\"cut", 7);
    assert_id(" {\"result\": [{\"id\": 8, \"method\": NaN}], \"id\" : 7 }", 7);
    assert_id("{\"error\":\"\\\",\\\"id\\\":8}\\\\\",\"id\":\"7\",\"jsonrpc\":2,\"x\":1}", 7);
    assert_id("{\"result\":[\"a\\\"],\\\\\\\"\\n\\\\\",\"\"],\"id\":7}", 7);
    assert_id("\xEF\xBB\xBF[{\"id\":8,\"result\":1,\"id\":7},{\"id\":9}]", 7);
}

TEST(what_is_no_answer_names_no_request)
{
    assert_id("{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":1,\"method\":\"ping\"}", 0);
    assert_id("{\"jsonrpc\":\"2.0\",\"id\":7,\"params\":{\"result\":1", 0);
    assert_id("{\"level\":\"warn\",\"id\":7,\"error\":\"slow\"}", 0);
    assert_id("got {\"id\":7,\"result\":1}", 0);
    assert_id("{\"jsonrpc\":\"2.0\",\"result\":{\"id\":7},\"id\":null}", 0);
    assert_id("{\"result\":1,\"id\":0000000000000000000000071}", 0);
    /* It may have been 71. */
    assert_id("{\"jsonrpc\":\"2.0\",\"result\":1,\"id\":7", 0);
}

TEST(an_answer_behind_other_output_is_marked)
{
    static const char *const outputs[] = {"", "50%\" done", "{\"id\":8,\"level\":[1]} "};
    for (size_t at = 0; at < COUNT_OF(outputs); at++) {
        struct answer_scan scan = {0};
        answer_scan_feed(&scan, slice_of(outputs[at]));
        answer_scan_feed(&scan, slice_of("{\"jsonrpc\":\"2.0\",\"id\":7,\"result\":1}"));
        assert_int_equal(answer_scan_id(&scan), 7);
        assert_int_equal(scan.follows_output, at > 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_id_is_found_before_or_after_the_result),
        cmocka_unit_test(what_is_no_answer_names_no_request),
        cmocka_unit_test(an_answer_behind_other_output_is_marked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
