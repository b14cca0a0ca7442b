#include "gateway/config/secrets.h"

#include "base/encoding.h"
#include "base/scrub.h"
#include "tests/unit/test.h"

#define TOKEN "Tk9/a+b=&Qz_71-xY"

static enum status read_secrets(const char *text, struct secrets *secrets, struct error *error)
{
    AUTO_YAML struct yaml_file file = {0};
    TRY(yaml_parse(slice_of(text), "assent.yaml", &file, error));
    TRY(secrets_read(file.root, secrets, error));
    return secrets_load(secrets, "/nonexistent", error);
}

TEST(a_mistake_is_named_with_its_place_and_without_the_secret)
{
    static const char *const CASES[][2] = {
        {"{name: a, hosts: a.example, header: K, value: hunter22}", "1:47: write {env:"},
        {"{name: a, hosts: a.example, header: K, value: {env: UNSET}}", "1:47: UNSET is not set"},
        {"{name: a, hosts: a.example, header: K, value: {env: LINES}}", "LINES must be one line"},
        {"{name: a, hosts: a.example, header: K, value: {file: key}}", "/nonexistent/key"},
        {"{name: a, hosts: [], header: K, value: {env: KEY}}", "at least one"},
        {"{name: a, hosts: 'https://a.example/', header: K, value: {env: KEY}}", "1:18:"},
        {"{name: a, hosts: a.example, profiles: [], header: K, value: {env: KEY}}", "at least"},
        {"{name: a, hosts: a.example, profile: p, header: K, value: {env: KEY}}", "profiles"},
        {"{name: a, hosts: a.example, header: Host, value: {env: KEY}}", "set by the gateway"},
        {"[&a {name: a, hosts: a.example, header: K, value: {env: KEY}}, *a]", "two secrets"},
    };
    setenv("KEY", "hunter22", 1);
    setenv("LINES", "hunter22\r\nOther: header", 1);
    unsetenv("UNSET");
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        AUTO_SECRETS struct secrets secrets = {0};
        assert_int_not_equal(read_secrets(CASES[i][0], &secrets, &error), STATUS_OK);
        assert_contains(error.message, CASES[i][1]);
        assert_null(strstr(error.message, "hunter22"));
    }
}

TEST(a_secret_goes_to_its_hosts_and_profiles_over_https_or_loopback)
{
    static const struct {
        const char *profile, *url;
        bool applies;
    } CASES[] = {
        {"deploy", "https://API.example.com./x", true},
        {"deploy", "http://127.0.0.1:9000/", true},
        {"other", "https://api.example.com/", false},
        {"deploy", "http://api.example.com/", false},
        {"deploy", "http://api.example.com:443/", false},
        {"deploy", "https://api.example.com:8443/", false},
        {"deploy", "https://api.example.com.evil.example/", false},
        {"deploy", "https://x.api.example.com/", false},
        {"deploy", "http://127.0.0.1:9001/", false},
        {"deploy", "http://10.0.0.7:9000/", false},
    };
    struct error error;
    AUTO_SECRETS struct secrets secrets = {0};
    setenv("KEY", "hunter22", 1);
    assert_ok(read_secrets("{name: a, hosts: [api.example.com, '127.0.0.1:9000', '10.0.0.7:9000'],"
                           " profiles: deploy, header: K, value: {env: KEY}}",
                           &secrets, &error));
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_URL struct url url = {0};
        assert_ok(url_parse(slice_of(CASES[i].url), &url, &error));
        assert_int_equal(secret_applies(secrets.items, CASES[i].profile, &url), CASES[i].applies);
    }
}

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_is_named_with_its_place_and_without_the_secret),
        cmocka_unit_test(a_secret_goes_to_its_hosts_and_profiles_over_https_or_loopback),
        cmocka_unit_test(a_secret_is_found_however_a_server_spells_it),
        cmocka_unit_test(base64_is_found_at_every_offset_in_both_alphabets),
        cmocka_unit_test(a_cut_never_leaves_the_start_of_a_secret),
        cmocka_unit_test(text_without_a_secret_passes_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
