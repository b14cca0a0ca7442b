/* Which requests may go through a proxy. Nothing here connects. */
#include "tests/unit/test.h"

#include "base/http_client.h"

static void assert_proxied(const char *const *urls, size_t count, bool expected)
{
    for (size_t at = 0; at < count; at++) {
        assert_false(http_client_may_use_proxy(HTTP_PEER_CHOSEN_BY_AGENT, urls[at]));
        for (enum http_peer peer = HTTP_PEER_MCP_SERVER; peer <= HTTP_PEER_GATEWAY; peer++) {
            if (http_client_may_use_proxy(peer, urls[at]) != expected) {
                fail_test("%s, for peer %d", urls[at], peer);
            }
        }
    }
}

TEST(loopback_is_never_proxied_however_it_is_spelled)
{
    static const char *const urls[] = {
        "http://127.0.0.1:8470/hook",
        "https://127.200.3.4",
        "http://127.1",
        "http://2130706433",
        "http://[::1]:8470",
        "https://[0:0:0:0:0:0:0:1]",
        "http://[::ffff:127.0.0.1]",
        "http://[::ffff:7f00:2]",
        "HTTP://LocalHost.",
        "https://chat.team.localhost:8065",
        "http://user:far.test@localhost/",
        "localhost:8470",
        "http://0.0.0.0:8470",
        "http://[::]:8470",
    };
    assert_proxied(urls, COUNT_OF(urls), false);
}

TEST(any_other_host_may_be_proxied_except_for_an_agent)
{
    static const char *const urls[] = {
        "http://far.test/hook",      "https://far.test",         "http://10.0.0.7:8065",
        "http://128.0.0.1",          "https://[2001:db8::1]",    "http://localhost.far.test",
        "http://notlocalhost",       "http://127.0.0.1.test",    "http://localhost@far.test/",
        "http://far.test/localhost", "http://[::ffff:10.0.0.7]",
    };
    assert_proxied(urls, COUNT_OF(urls), true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(loopback_is_never_proxied_however_it_is_spelled),
        cmocka_unit_test(any_other_host_may_be_proxied_except_for_an_agent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
