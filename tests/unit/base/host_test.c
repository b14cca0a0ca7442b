#include "tests/unit/test.h"

#include "base/url.h"

static struct host host_of(const char *text)
{
    struct error error = {0};
    struct host host;
    assert_ok(host_parse(slice_of(text), &host, &error));
    return host;
}

TEST(every_spelling_has_one_name)
{
    static const char *const loopback[] = {"127.1",      "0x7F.0.0.1", "0177.0.0.01",
                                           "2130706433", "127.0.0.1.", "[::FFFF:7f00:1]"};
    for (size_t at = 0; at < COUNT_OF(loopback); at++) {
        struct host host = host_of(loopback[at]);
        assert_string_equal(host.name, "127.0.0.1");
    }
    static const char *const wrong[] = {"",          ".",     "a..b",  "a b",          "1.2.3.4.5",
                                        "a.0x",      "a.b..", "[a.b]", "fe80::1%eth0", "é.org",
                                        "4294967296"};
    for (size_t at = 0; at < COUNT_OF(wrong); at++) {
        struct error error = {0};
        struct host host;
        assert_fails(host_parse(slice_of(wrong[at]), &host, &error), STATUS_INVALID, "no host");
    }
}

TEST(classes_of_addresses)
{
    static const char *const addresses[][8] = {
        [HOST_UNUSABLE] = {"0.0.0.0", "::", "224.0.0.1", "255.255.255.255", "ff02::1", "::7f00:1"},
        [HOST_LOOPBACK] = {"127.255.0.1", "::1", "64:ff9b::7f00:1", "2002:7f00:1::"},
        [HOST_LINK_LOCAL] = {"169.254.169.254", "::ffff:169.254.0.1", "febf::1", "fd00:ec2::254",
                             "100.100.100.200"},
        [HOST_PRIVATE] = {"10.0.0.1", "172.31.255.255", "192.168.0.1", "100.64.0.1", "fc00::1",
                          "2002:a00:1::"},
        [HOST_PUBLIC] = {"172.32.0.1", "172.15.255.255", "100.128.0.1", "223.255.255.255",
                         "2600::1", "64:ff9b::b00:1"},
    };
    static const enum host_reach needed[] = {
        [HOST_UNUSABLE] = HOST_REACH_LOCAL + 1, [HOST_LOOPBACK] = HOST_REACH_LOCAL,
        [HOST_LINK_LOCAL] = HOST_REACH_LOCAL,   [HOST_PRIVATE] = HOST_REACH_PRIVATE,
        [HOST_PUBLIC] = HOST_REACH_PUBLIC,
    };
    for (size_t class = 0; class < COUNT_OF(addresses); class ++) {
        for (const char *const *text = addresses[class]; *text != NULL; text++) {
            struct host host = host_of(*text);
            assert_int_equal(host_classify(&host.address), class);
            for (enum host_reach reach = HOST_REACH_NONE; reach <= HOST_REACH_LOCAL; reach++) {
                assert_int_equal(host_may_use(reach, &host.address), reach >= needed[class]);
            }
        }
    }
}

TEST(patterns_give_a_reach)
{
    char *patterns[] = {"*.Example.org.", "in.example.org", "db.example:5432", "[::1]:8080",
                        "127.1"};
    const struct string_list list = {patterns, COUNT_OF(patterns)};
    static const struct {
        const char *host;
        unsigned port;
        enum host_reach reach;
        bool is_denied;
    } cases[] = {
        {"a.b.example.org", 443, HOST_REACH_PUBLIC, true},
        {"a.example.org", 8443, HOST_REACH_NONE, true},
        {"example.org", 443, HOST_REACH_NONE, false},
        {"anexample.org", 443, HOST_REACH_NONE, false},
        {"IN.example.org.", 80, HOST_REACH_PRIVATE, true},
        {"db.example", 443, HOST_REACH_NONE, false},
        {"0::1", 8080, HOST_REACH_LOCAL, true},
        {"127.0.0.1", 80, HOST_REACH_PRIVATE, true},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct host host = host_of(cases[at].host);
        assert_int_equal(host_reach_of(false, &list, &host, (uint16_t)cases[at].port),
                         cases[at].reach);
        assert_int_equal(host_is_among(&list, &host, (uint16_t)cases[at].port),
                         cases[at].is_denied);
    }
}

TEST(urls_have_one_form)
{
    static const char *const cases[][2] = {
        {"HTTPS://Example.ORG.:443", "https://example.org/"},
        {"http://a.example/b/%2e%2E/%7ec%2f d?e=%3d/../é#f",
         "http://a.example/~c%2F%20d?e=%3D/../%C3%A9"},
        {"http://[0::1]:08080/%", "http://[::1]:8080/%25"},
        {"../c?d", "https://base.example/c?d"},
        {"//other.example", "https://other.example/"},
        {"?e", "https://base.example/a/b?e"},
    };
    struct error error = {0};
    AUTO_URL struct url base = {0};
    assert_ok(url_parse(slice_of("https://base.example/a/b?q"), &base, &error));
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        AUTO_URL struct url url = {0};
        assert_ok(url_resolve(&base, slice_of(cases[at][0]), &url, &error));
        assert_string_equal(url.text, cases[at][1]);
    }
    AUTO_URL struct url url = {0};
    assert_fails(url_parse(slice_of("http://a.example\\@b.example"), &url, &error),
                 STATUS_FORBIDDEN, "userinfo");
    assert_fails(url_parse(slice_of("file:///a"), &url, &error), STATUS_FORBIDDEN, "scheme");
    assert_fails(url_parse(slice_of("a.example/b"), &url, &error), STATUS_INVALID, "must start");
    assert_fails(url_parse(slice_of("http://a/\r\nb"), &url, &error), STATUS_INVALID, "control");
}

TEST(parsing_a_normal_url_changes_nothing)
{
    static const char *const pieces[] = {"/", "/", ".", "..", "%2e", "%", "%25", "?",
                                         "#", "a", "é", " ",  "\\",  ":", "2",   "%2F"};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        struct error error = {0};
        AUTO_BUFFER struct buffer text = buffer_make(KIB);
        AUTO_URL struct url once = {0};
        AUTO_URL struct url twice = {0};
        buffer_append_text(&text, "http://a.example/");
        for (uint64_t left = test_random(&seed) % 9; left > 0; left--) {
            buffer_append_text(&text, pieces[test_random(&seed) % COUNT_OF(pieces)]);
        }
        assert_ok(url_parse(buffer_slice(&text), &once, &error));
        assert_ok(url_parse(slice_of(once.text), &twice, &error));
        assert_string_equal(once.text, twice.text);
        require(strstr(once.path, "/../") == NULL && !slice_ends_with(slice_of(once.path), "/.."));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_has_one_name),
        cmocka_unit_test(classes_of_addresses),
        cmocka_unit_test(patterns_give_a_reach),
        cmocka_unit_test(urls_have_one_form),
        cmocka_unit_test(parsing_a_normal_url_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
