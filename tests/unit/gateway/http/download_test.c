#include "gateway/http/download.h"

#include "tests/unit/test.h"

TEST(a_range_is_clipped_to_the_file_or_refused)
{
    static const struct {
        const char *header;
        int64_t size, start, end;
        bool is_partial;
    } cases[] = {
        {NULL, 10, 0, 10, false},        {"bytes=2-4", 10, 2, 5, true},
        {"Bytes=2-", 10, 2, 10, true},   {"bytes=2-9223372036854775807", 10, 2, 10, true},
        {"bytes=-3", 10, 7, 10, true},   {"bytes=-30", 10, 0, 10, true},
        {"bytes=10-", 10, 10, 10, true}, {"bytes=-0", 10, 10, 10, true},
        {"bytes=0-99", 0, 0, 0, false},  {"bytes=1-", 0, 0, 0, true},
    };
    static const char *const refused[] = {"",          "bytes",
                                          "bytes=-",   "bytes=4-2",
                                          "bytes=1",   "bytes=0-1,3-4",
                                          "lines=0-1", "bytes=a-",
                                          "bytes=--1", "bytes=99999999999999999999-"};
    struct error error;
    struct download_range range;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_ok(download_range_parse(cases[at].header, cases[at].size, &range, &error));
        assert_int_equal(range.start, cases[at].start);
        assert_int_equal(range.end, cases[at].end);
        assert_int_equal(range.is_partial, cases[at].is_partial);
    }
    for (size_t at = 0; at < COUNT_OF(refused); at++) {
        assert_int_equal(download_range_parse(refused[at], 10, &range, &error), STATUS_MALFORMED);
    }
}

TEST(a_name_cannot_leave_its_header_or_disguise_its_ending)
{
    static const char *const cases[][2] = {
        {"a.txt", "attachment; filename=\"a.txt\""},
        {"\xC3\xA9 1%", "attachment; filename=\"_ 1_\"; filename*=UTF-8''%C3%A9%201%25"},
        {"a\r\nB: \";\\", "attachment; filename=\"a__B_ ___\"; filename*=UTF-8''a__B_%20_%3B_"},
        {"\xE2\x80\xAEgnp.sh", "attachment; filename=\"_gnp.sh\"; filename*=UTF-8''_gnp.sh"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_BUFFER struct buffer header = buffer_make(KIB);
        download_append_disposition(&header, slice_of(cases[at][0]));
        assert_string_equal(buffer_text(&header), cases[at][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_is_clipped_to_the_file_or_refused),
        cmocka_unit_test(a_name_cannot_leave_its_header_or_disguise_its_ending),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
