#include "base/scrub.h"

#include <sys/mman.h>

#include "base/encoding.h"
#include "tests/unit/test.h"

#define TOKEN "Tk9/a+b=&Qz_71-xY"

static char *scrubbed(const char *secret, struct slice text, size_t kept)
{
    struct error error;
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    char *taken = NULL;
    assert_ok(scrubber_add(&scrubber, secret, &error));
    assert_ok(scrub(&scrubber, text, kept, &out, &error));
    assert_ok(buffer_take(&out, &taken, &error));
    return taken;
}

TEST(a_secret_is_found_however_a_server_spells_it)
{
    static const char *const CASES[][3] = {
        {"Bearer " TOKEN, "<Bearer " TOKEN ">", "<[redacted]>"},
        {"Bearer " TOKEN, "a: " TOKEN "\r\nb: c", "a: [redacted]\r\nb: c"},
        {TOKEN, "<TK9/A+B=&QZ_71-XY>", "<[redacted]>"},
        {TOKEN, "<Tk9%2Fa%2Bb%3D%26Qz_71-xY>", "<[redacted]>"},
        {TOKEN, "<Tk9%252Fa%252Bb%253D%2526Qz_71-xY>", "<[redacted]>"},
        {TOKEN, "<Tk9\\/a\\u002Bb=\\u0026Qz_71-xY>", "<[redacted]>"},
        {TOKEN, "<Tk9\\\\\\/a+b=&Qz_71-xY>", "<[redacted]>"},
        {TOKEN, "<Tk9&#x2F;a&#43;b=&amp;Qz_71-xY>", "<[redacted]>"},
        {TOKEN, "<Tk9/a+b=\r\n&Qz_71-xY>", "<[redacted]>"},
        {"pa$s w*rd!", "<pa\\$s\\ w\\*rd\\!>", "<[redacted]>"},
        {"tab\tbed", "<tab\\tbed>", "<[redacted]>"},
        {"Kö\"ln€😀", "<K\\u00f6\\\"ln\\u20AC\\ud83d\\ude00>", "<[redacted]>"},
        {"it's mine", "'it'\\''s mine' 'it'\"'\"'s mine'", "'[redacted]' '[redacted]'"},
        {"hunter22", "<68756E7465723232>", "<[redacted]>"},
        {"41bcdef0", "%41bcdef0", "%[redacted]"},
        {"a%41/bcdef", "<a%41\\/bcdef>", "<[redacted]>"},
        {"session=hunter22", "<hunter22>", "<[redacted]>"},
        {"Basic YW5hOmh1bnRlcjIy", "ana, hunter22", "ana, [redacted]"},
        {"Bearer " TOKEN, "Bearer Tk9/a+b=&Qz_71-x?", "Bearer Tk9/a+b=&Qz_71-x?"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_FREE char *found = scrubbed(CASES[i][0], slice_of(CASES[i][1]), SIZE_MAX);
        assert_string_equal(found, CASES[i][2]);
    }
    AUTO_FREE char *wide = scrubbed("abcdef", slice_make("a\0b\0c\0d\0e\0f\0", 12), SIZE_MAX);
    assert_string_equal(wide, SCRUB_MARK);
}

TEST(base64_is_found_at_every_offset_in_both_alphabets)
{
    static const char TEXT[] = "xxxxx?>?~secret>>>???yy";
    for (size_t i = 0; i < 6; i++) {
        AUTO_BUFFER struct buffer digits = buffer_make(KIB);
        base64_append(&digits, slice_of(TEXT + i % 3), i < 3 ? BASE64_STANDARD : BASE64_URL);
        AUTO_FREE char *found = scrubbed("?>?~secret>>>???", buffer_slice(&digits), SIZE_MAX);
        assert_contains(found, SCRUB_MARK);
        assert_true(strlen(found) <= strlen(SCRUB_MARK) + 14);
    }
}

TEST(each_byte_of_a_secret_is_read_alike_wherever_it_stands)
{
    for (int byte = 1; byte <= UINT8_MAX; byte++) {
        const char secret[] = {'s', 'e', 'c', (char)byte, 'r', 'e', 't', '\0'};
        AUTO_BUFFER struct buffer text = buffer_make(KIB);
        buffer_printf(&text, "%%41%*s%s%40s", byte % 32, "", secret, "");
        AUTO_FREE char *found = scrubbed(secret, buffer_slice(&text), SIZE_MAX);
        assert_contains(found, SCRUB_MARK);
    }
}

TEST(one_escape_in_a_long_text_is_enough_wherever_it_stands)
{
    char secret[150] = {0};
    uint64_t seed = 1;
    for (size_t at = 0; at + 1 < sizeof secret; at++) {
        secret[at] = (char)('a' + test_random(&seed) % 26);
    }
    for (int round = 0; round < 600; round++) {
        const int escaped = (int)(test_random(&seed) % strlen(secret));
        const int before = (int)(test_random(&seed) % 9000);
        AUTO_BUFFER struct buffer text = buffer_make(MIB);
        buffer_printf(&text, "%*s%.*s%s%02x%s%*s", before, "", escaped, secret,
                      round % 2 == 0 ? "%" : "%25", secret[escaped], secret + escaped + 1,
                      round % 70, "");
        AUTO_FREE char *found = scrubbed(secret, buffer_slice(&text), SIZE_MAX);
        assert_int_equal(strlen(found), before + strlen(SCRUB_MARK) + round % 70);
    }
}

TEST(a_cut_never_leaves_the_start_of_a_secret)
{
    for (size_t kept = 2; kept <= strlen(TOKEN) + 1; kept++) {
        AUTO_FREE char *found = scrubbed(TOKEN, slice_of("<" TOKEN ">"), kept);
        assert_string_equal(found, "<" SCRUB_MARK);
    }
}

TEST(text_without_a_secret_passes_unchanged)
{
    static const char ALPHABET[] = "%\\&#x;u0041aF/\n -_";
    uint64_t seed = 1;
    for (int round = 0; round < 2000; round++) {
        char text[40] = {0};
        for (size_t i = 0, length = test_random(&seed) % sizeof text; i < length; i++) {
            text[i] = ALPHABET[test_random(&seed) % strlen(ALPHABET)];
        }
        AUTO_FREE char *found = scrubbed(TOKEN, slice_of(text), SIZE_MAX);
        assert_string_equal(found, text);
    }
}

static void feed(struct scrub_stream *stream, struct slice piece, struct buffer *out)
{
    struct error error;
    assert_ok(scrub_stream_write(stream, piece, out, &error));
}

static char *streamed(const struct scrubber *scrubber, struct slice rest, size_t largest_piece,
                      uint64_t *seed)
{
    struct error error;
    AUTO_SCRUB_STREAM struct scrub_stream stream = SCRUB_STREAM_OF(scrubber);
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    char *taken = NULL;
    while (rest.length > 0) {
        const size_t length = test_random(seed) % largest_piece;
        feed(&stream, slice_upto(rest, length), &out);
        rest = slice_from(rest, length);
        assert_true(stream.tail.length <= scrubber_margin(scrubber));
    }
    assert_ok(scrub_stream_end(&stream, &out, &error));
    assert_ok(buffer_take(&out, &taken, &error));
    return taken;
}

TEST(a_stream_gives_what_the_whole_text_does_wherever_it_is_split)
{
    static const char *const PIECES[] = {
        TOKEN,
        "Tk9%2Fa%2Bb%3D%26Qz_71-xY",
        "Tk9/a+b=&Qz",
        "\n",
        "\r\n\r\n",
        "\"}",
        " ",
        "%",
        "\\",
        "some text that goes on for a good while, so that the margin is passed now and then"};
    struct error error;
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    assert_ok(scrubber_add(&scrubber, TOKEN, &error));
    uint64_t seed = 1;
    for (int round = 0; round < 300; round++) {
        AUTO_BUFFER struct buffer text = buffer_make(MIB);
        for (int count = 0; count < 80; count++) {
            const char *piece = PIECES[test_random(&seed) % COUNT_OF(PIECES)];
            buffer_append_text(&text, round % 2 == 0 && strpbrk(piece, "\n}") ? "." : piece);
        }
        AUTO_FREE char *pieced =
            streamed(&scrubber, buffer_slice(&text), round % 3 == 0 ? 600 : 40, &seed);
        AUTO_FREE char *whole = scrubbed(TOKEN, buffer_slice(&text), SIZE_MAX);
        assert_string_equal(pieced, whole);
    }
}

/* Writes some of its bytes as escapes, which some of the time are escaped again. */
static void append_disguised(struct buffer *text, struct slice secret, uint64_t *seed)
{
    static const char *const OPENINGS[] = {"%", "\\x", "\\u00", "%25", "\\\\u00"};
    const bool is_plain = test_random(seed) % 2 == 0;
    for (size_t at = 0; at < secret.length; at++) {
        const size_t way = test_random(seed) % (4 * COUNT_OF(OPENINGS));
        if (is_plain || way >= COUNT_OF(OPENINGS)) {
            buffer_append_byte(text, secret.data[at]);
        } else {
            buffer_printf(text, "%s%02x", OPENINGS[way], (unsigned char)secret.data[at]);
        }
    }
}

TEST(passing_over_short_stretches_loses_no_secret_whole_or_streamed)
{
    static const char *const SECRETS[] = {"sixteen-letters!",
                                          TOKEN,
                                          "a-long-token-that-fills-three-blocks-0123456789abcdef",
                                          "short1",
                                          "with\"quotes}and]more>",
                                          "Köln-am-Rhein-€-2026"};
    static const char NOISE[] = "\"}]>\x80\xff\\\n %&;xyzxyzxyz";
    uint64_t seed = 1;
    for (size_t round = 0; round < 600; round++) {
        const char *secret = SECRETS[round % COUNT_OF(SECRETS)];
        struct error error;
        AUTO_SCRUBBER struct scrubber scrubber = {0};
        assert_ok(scrubber_add(&scrubber, secret, &error));
        struct scrubber thorough = scrubber;
        thorough.shape = (struct scrub_shape){0};
        AUTO_BUFFER struct buffer text = buffer_make(MIB);
        for (int count = 0; count < 12; count++) {
            for (size_t left = test_random(&seed) % 50; left > 0; left--) {
                buffer_append_byte(&text, NOISE[test_random(&seed) % strlen(NOISE)]);
            }
            append_disguised(&text, slice_from(slice_of(secret), count % 2), &seed);
        }
        AUTO_BUFFER struct buffer expected = buffer_make(MIB);
        assert_ok(scrub(&thorough, buffer_slice(&text), SIZE_MAX, &expected, &error));
        assert_contains(buffer_text(&expected), SCRUB_MARK);
        AUTO_FREE char *whole = scrubbed(secret, buffer_slice(&text), SIZE_MAX);
        assert_string_equal(whole, buffer_text(&expected));
        AUTO_FREE char *pieced = streamed(&scrubber, buffer_slice(&text), 300, &seed);
        assert_string_equal(pieced, whole);
    }
}

#define FULL_LINE "0123456789012345678901234567890123456789012345678901Tk9/a+b="

TEST(a_stream_holds_back_by_the_kind_of_text_and_never_by_the_secret)
{
    static const char *const CASES[][2] = {
        {"data: Tk9/a\n\n", "data: Tk9/a\n\n"},
        {"data: " TOKEN "\r\n\r\n", "data: [redacted]\r\n\r\n"},
        {"a line\n", "a line\n"},
        {"{\"text\": \"Tk9\"}", "{\"text\": \"Tk9\"}"},
        {"one\nTk9/a", "one\n"},
        {"one\nXk9/a", "one\n"},
        {"one\n" FULL_LINE "\r\n", "one\n"},
        {"one\n" FULL_LINE "\n\n", "one\n" FULL_LINE "\n\n"},
    };
    struct error error;
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    assert_ok(scrubber_add(&scrubber, TOKEN, &error));
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_SCRUB_STREAM struct scrub_stream stream = SCRUB_STREAM_OF(&scrubber);
        AUTO_BUFFER struct buffer out = buffer_make(MIB);
        feed(&stream, slice_of(CASES[i][0]), &out);
        assert_string_equal(buffer_text(&out), CASES[i][1]);
    }
    AUTO_SCRUBBER struct scrubber quoted = {0};
    AUTO_SCRUB_STREAM struct scrub_stream stream = SCRUB_STREAM_OF(&quoted);
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    assert_ok(scrubber_add(&quoted, "open}sesame", &error));
    feed(&stream, slice_of("open}"), &out);
    feed(&stream, slice_of("sesame\n"), &out);
    assert_string_equal(buffer_text(&out), SCRUB_MARK "\n");
}

#define LINE_1 "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQ"
#define LINE_2 "Zm9yIHRlc3RzIG9ubHksIGFuZCBubyBrZXkgYXQgYWxs"
#define HOOK_KEY "ZqWmNnVvCcXxLlPpHhJjKkRr"
#define KEY "-----BEGIN KEY-----\n" LINE_1 "\n" LINE_2 "\n-----END KEY-----\n"

TEST(a_held_value_is_found_by_its_keys_and_its_password_but_not_by_its_words)
{
    static const char *const CASES[][3] = {
        {KEY, KEY KEY, SCRUB_MARK "\n" SCRUB_MARK "\n"},
        {KEY, "  " LINE_1 "\n  " LINE_2 "\n", "  " LINE_1 "\n  " SCRUB_MARK "\n"},
        {"{\"key\": \"x\\n" LINE_2 "\\n\"}", "key " LINE_2, "key " SCRUB_MARK},
        {"postgres://ana:hunter%4022@db/sales", "hunter@22 at db/sales", "[redacted] at db/sales"},
        {"postgres://ana:postgres@db/sales", "postgres", "postgres"},
        {"host=db password=hunter22 user=ana", "ana, hunter22", "ana, [redacted]"},
        {"jdbc:mysql://db/x?Password=hunter22&ssl=1", "hunter22&", "[redacted]&"},
        {"https://chat-of-the-2nd-floor.example/incoming-webhooks-of-all/" HOOK_KEY "?v=1",
         "chat-of-the-2nd-floor: /incoming-webhooks-of-all/" HOOK_KEY,
         "chat-of-the-2nd-floor: /incoming-webhooks-of-all/[redacted]"},
        {"https://" HOOK_KEY "@errors.example/1", "key=" HOOK_KEY, "key=[redacted]"},
        {"postgres://db/warehouse_of_the_year_2026", "warehouse_of_the_year_2026",
         "warehouse_of_the_year_2026"},
        {"my own=password", "own=password, password", "own=password, password"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        AUTO_SCRUBBER struct scrubber scrubber = {0};
        AUTO_BUFFER struct buffer out = buffer_make(MIB);
        assert_ok(scrubber_add_held(&scrubber, CASES[i][0], &error));
        assert_ok(scrub(&scrubber, slice_of(CASES[i][1]), SIZE_MAX, &out, &error));
        assert_string_equal(buffer_text(&out), CASES[i][2]);
    }
}

TEST(a_secret_is_found_in_a_file_across_the_end_of_a_read)
{
    struct error error;
    AUTO_SCRUBBER struct scrubber scrubber = {0};
    assert_ok(scrubber_add(&scrubber, TOKEN, &error));
    AUTO_CLOSE int fd = memfd_create("text", MFD_CLOEXEC);
    const int64_t end = 256 * KIB + 5;
    assert_int_equal(pwrite(fd, TOKEN, strlen(TOKEN), end - strlen(TOKEN)), strlen(TOKEN));
    bool is_found = false;
    assert_ok(scrubber_finds_in_file(&scrubber, fd, 0, end, &is_found, &error));
    assert_true(is_found);
    assert_ok(scrubber_finds_in_file(&scrubber, fd, 0, end - 1, &is_found, &error));
    assert_false(is_found);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_is_found_however_a_server_spells_it),
        cmocka_unit_test(base64_is_found_at_every_offset_in_both_alphabets),
        cmocka_unit_test(each_byte_of_a_secret_is_read_alike_wherever_it_stands),
        cmocka_unit_test(one_escape_in_a_long_text_is_enough_wherever_it_stands),
        cmocka_unit_test(a_cut_never_leaves_the_start_of_a_secret),
        cmocka_unit_test(text_without_a_secret_passes_unchanged),
        cmocka_unit_test(a_stream_gives_what_the_whole_text_does_wherever_it_is_split),
        cmocka_unit_test(passing_over_short_stretches_loses_no_secret_whole_or_streamed),
        cmocka_unit_test(a_stream_holds_back_by_the_kind_of_text_and_never_by_the_secret),
        cmocka_unit_test(a_held_value_is_found_by_its_keys_and_its_password_but_not_by_its_words),
        cmocka_unit_test(a_secret_is_found_in_a_file_across_the_end_of_a_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
