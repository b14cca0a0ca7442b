#include "gateway/http/remote_address.h"

#include "tests/unit/test.h"

static struct host_address address_of(const char *text)
{
    struct error error;
    struct host host;
    assert_ok(host_parse(slice_of(text), &host, &error));
    return host.address;
}

static struct networks proxies(void)
{
    struct error error;
    struct networks networks = {0};
    assert_ok(networks_add(&networks, slice_of("10.0.0.0/23"), &error));
    assert_ok(networks_add(&networks, slice_of("fd00::1"), &error));
    return networks;
}

TEST(a_network_has_one_spelling)
{
    struct error error;
    struct networks networks = {0};
    assert_fails(networks_add(&networks, slice_of("10.0.0.7/24"), &error), STATUS_INVALID,
                 "which is 10.0.0.0");
    assert_fails(networks_add(&networks, slice_of("10.0.0.0/33"), &error), STATUS_INVALID,
                 "not an address");
    assert_fails(networks_add(&networks, slice_of("010.0.0.1"), &error), STATUS_INVALID,
                 "not an address");
    for (size_t at = 0; at < NETWORKS_LIMIT; at++) {
        assert_ok(networks_add(&networks, slice_of("::1"), &error));
    }
    assert_fails(networks_add(&networks, slice_of("::1"), &error), STATUS_TOO_LARGE, "limit");
}

TEST(the_client_is_the_last_hop_that_is_no_trusted_proxy)
{
    static const char *const cases[][3] = {
        {"10.0.2.1", "192.0.2.1", "10.0.2.1"},
        {"10.0.1.255", "192.0.2.1", "192.0.2.1"},
        {"10.0.0.1", "", "10.0.0.1"},
        {"10.0.0.1", "127.0.0.1, 192.0.2.1, 10.0.0.2", "192.0.2.1"},
        {"10.0.0.1", "192.0.2.1, unknown", "10.0.0.1"},
        {"10.0.0.1", "192.0.2.1:4711", "192.0.2.1"},
        {"fd00::1", "[2001:db8::7]:4711", "2001:db8::7"},
        {"fd00::1", "2001:db8::7", "2001:db8::7"},
    };
    const struct networks trusted = proxies();
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct host_address connected = address_of(cases[at][0]);
        struct host_address client =
            remote_address_behind(&trusted, &connected, slice_of(cases[at][1]));
        assert_string_equal(host_of_address(&client).name, cases[at][2]);
    }
}

TEST(plain_http_is_for_loopback_and_trusted_proxies)
{
    const struct host_address remote = address_of("10.0.2.1");
    assert_true(remote_address_is_exposed(&(struct remote_address){.address = remote}));
    assert_false(
        remote_address_is_exposed(&(struct remote_address){.address = remote, .is_proxied = true}));
    assert_false(
        remote_address_is_exposed(&(struct remote_address){.address = remote, .is_https = true}));
    assert_false(remote_address_is_exposed(&(struct remote_address){.address = address_of("::1")}));

    struct error error;
    const struct networks none = {0};
    const struct networks trusted = proxies();
    assert_fails(remote_address_check_listening("10.0.2.1", false, &none, &error), STATUS_INVALID,
                 "`tls");
    assert_ok(remote_address_check_listening("::1", false, &none, &error));
    assert_ok(remote_address_check_listening("0.0.0.0", true, &none, &error));
    assert_ok(remote_address_check_listening("0.0.0.0", false, &trusted, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_network_has_one_spelling),
        cmocka_unit_test(the_client_is_the_last_hop_that_is_no_trusted_proxy),
        cmocka_unit_test(plain_http_is_for_loopback_and_trusted_proxies),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
