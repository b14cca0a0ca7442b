#include "sandbox/files/read.h"

#include <sys/mman.h>

#include "base/file.h"
#include "tests/unit/test.h"

TEST(a_range_is_whole_lines_within_the_limit)
{
    static const struct {
        const char *file;
        int from, lines;
        const char *content;
        int total;
        bool is_cut;
    } CASES[] = {
        {"", 0, 0, "", 0, false},
        {"a\r\nb", 0, 0, "a\r\nb", 2, false},
        {"a\r\nb\r\nc", 2, 1, "b\r\n", 3, false},
        {"a\nb\nc", 3, 9, "c", 3, false},
        {"a\nb\n", 0, 1, "a\n", 2, false},
        {"a\nb\n", 3, 0, "", 2, false},
        {"123\n567\n", 1, 0, "123\n567\n", 2, false},
        {"123\n5678\n", 1, 0, "123\n", 2, true},
        {"€€€€\nb\n", 1, 1, "€€", 2, true},
        {"longer than the limit \xFF\nb\n", 2, 1, "b\n", 2, false},
    };
    for (size_t at = 0; at < COUNT_OF(CASES); at++) {
        struct error error;
        AUTO_CLOSE int fd = memfd_create("file", MFD_CLOEXEC);
        assert_ok(file_write_fd(fd, slice_of(CASES[at].file), &error));
        require(lseek(fd, 0, SEEK_SET) == 0);
        AUTO_JSON json_t *args =
            json_pack("{si si}", "from_line", CASES[at].from, "lines", CASES[at].lines);
        AUTO_JSON json_t *result = NULL;
        assert_ok(read_lines(fd, &(struct sandbox_job){.args = args}, 8, &result, &error));
        assert_string_equal(json_get_text(result, "content"), CASES[at].content);
        assert_int_equal(json_get_integer(result, "total_lines"), CASES[at].total);
        assert_int_equal(json_get_boolean(result, "truncated"), CASES[at].is_cut);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_range_is_whole_lines_within_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
