#include "tests/unit/test.h"

#include "sandbox/jail/capture.h"

static struct scrubber scrubber;

static struct capture captured(size_t limit, struct slice bytes)
{
    int ends[2];
    require(pipe(ends) == 0);
    require(write(ends[1], bytes.data, bytes.length) == (ssize_t)bytes.length);
    close(ends[1]);
    struct capture capture = capture_make(limit, &scrubber);
    while (ends[0] >= 0) {
        capture_read(&capture, &ends[0]);
    }
    return capture;
}

static void fill_with_text(struct buffer *text, uint64_t *seed)
{
    static const char *const characters[] = {"a", "é", "€", "😀"};
    for (uint64_t count = test_random(seed) % 20; count > 0; count--) {
        buffer_append_text(text, characters[test_random(seed) % COUNT_OF(characters)]);
    }
}

/* Returns how much was kept, which is a start of what was written, and nearly half the limit. */
static size_t check_stream(const json_t *result, const char *key, struct slice written,
                           size_t limit)
{
    struct slice kept = json_get_slice(result, key);
    assert_true(slice_equal(kept, slice_upto(written, kept.length)));
    assert_true(kept.length == written.length || kept.length + 3 >= limit / 2);
    char name[32];
    snprintf(name, sizeof name, "%s_tail", key);
    struct slice tail = json_get_slice(result, name);
    assert_int_equal(json_object_get(result, name) != NULL, kept.length < written.length);
    assert_true(slice_equal(tail, slice_from(written, written.length - tail.length)));
    assert_true(kept.length + tail.length <= written.length && tail.length <= limit / 2);
    assert_true(kept.length + tail.length == written.length || tail.length + 3 >= limit / 2);
    return kept.length;
}

TEST(two_streams_share_a_limit_and_are_cut_between_characters)
{
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        struct error error;
        size_t limit = test_random(&seed) % 80;
        AUTO_BUFFER struct buffer to_out = buffer_make(KIB);
        AUTO_BUFFER struct buffer to_err = buffer_make(KIB);
        fill_with_text(&to_out, &seed);
        fill_with_text(&to_err, &seed);
        CLEANUP(capture_release) struct capture out = captured(limit, buffer_slice(&to_out));
        CLEANUP(capture_release) struct capture err = captured(limit, buffer_slice(&to_err));
        AUTO_JSON json_t *result = json_object();
        assert_ok(capture_report(&out, &err, result, &error));

        size_t kept = check_stream(result, "stdout", buffer_slice(&to_out), limit) +
                      check_stream(result, "stderr", buffer_slice(&to_err), limit);
        assert_true(kept <= limit);
        assert_int_equal(json_get_boolean(result, "truncated"),
                         to_out.length + to_err.length > limit);
    }
}

TEST(the_last_words_are_kept_past_the_limit)
{
    AUTO_BUFFER struct buffer text = buffer_make(4 * KIB);
    buffer_printf(&text, "first%2000slast", "");
    CLEANUP(capture_release) struct capture capture = captured(10, buffer_slice(&text));
    assert_true(capture_tail_has(&capture, "last"));
    assert_false(capture_tail_has(&capture, "first"));
}

TEST(no_cut_leaves_a_part_of_a_secret)
{
    struct error error;
    assert_ok(scrubber_add_held(&scrubber, "0123456789", &error));
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    for (int count = 0; count < 2000; count++) {
        buffer_append_text(&text, "0123456789 ");
    }
    for (size_t limit = 8170; limit < 8200; limit++) {
        CLEANUP(capture_release) struct capture out = captured(limit, buffer_slice(&text));
        CLEANUP(capture_release) struct capture err = captured(limit, slice_of(""));
        AUTO_JSON json_t *result = json_object();
        assert_ok(capture_report(&out, &err, result, &error));
        const char *const keys[] = {"stdout", "stdout_tail"};
        for (size_t i = 0; i < COUNT_OF(keys); i++) {
            assert_contains(json_get_slice(result, keys[i]).data, SCRUB_MARK);
            assert_null(strpbrk(json_get_slice(result, keys[i]).data, "0123456789"));
        }
        buffer_append_byte(&text, ' ');
    }
    scrubber_release(&scrubber);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_streams_share_a_limit_and_are_cut_between_characters),
        cmocka_unit_test(the_last_words_are_kept_past_the_limit),
        cmocka_unit_test(no_cut_leaves_a_part_of_a_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
