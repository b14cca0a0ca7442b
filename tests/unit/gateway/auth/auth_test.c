#include "gateway/auth/auth.h"

#include "gateway/auth/password.h"
#include "tests/unit/test.h"

static struct throttle throttle;

TEST(a_throttle_allows_a_burst_and_then_one_in_each_interval)
{
    struct error error;
    const struct slice name = slice_of("ana");
    assert_ok(throttle_start(&throttle, 3, 1000, &error));
    for (int count = 0; count < 3; count++) {
        assert_int_equal(throttle_take(&throttle, name, 5000), 0);
    }
    assert_int_equal(throttle_take(&throttle, slice_of("ANA"), 5000), 1000);
    assert_int_equal(throttle_take(&throttle, name, 5999), 1);
    assert_int_equal(throttle_take(&throttle, name, 6000), 0);
    assert_int_equal(throttle_take(&throttle, name, 6000), 1000);
    throttle_refund(&throttle, name);
    assert_int_equal(throttle_take(&throttle, name, 6000), 0);

    /* A long rest saves up no more than the burst. */
    int allowed = 0;
    while (throttle_take(&throttle, name, DAY_MS) == 0) {
        allowed++;
    }
    assert_int_equal(allowed, 3);
}

TEST(addresses_in_one_ipv6_network_share_their_tries)
{
    static struct auth auth;
    struct error error;
    struct host first;
    struct host second;
    int64_t wait_ms = 0;
    assert_ok(throttle_start(&auth.addresses, 1, DAY_MS, &error));
    assert_ok(host_parse(slice_of("2001:db8::1"), &first, &error));
    assert_ok(host_parse(slice_of("2001:db8::ffff:2"), &second, &error));
    assert_ok(auth_take_try(&auth, &first, NULL, &wait_ms, &error));
    assert_fails(auth_take_try(&auth, &second, NULL, &wait_ms, &error), STATUS_THROTTLED,
                 "too many");
}

TEST(a_flow_lasts_ten_minutes_and_a_changed_cookie_is_another_flow)
{
    struct error error;
    struct oidc_flow flow;
    struct oidc_flow changed;
    AUTO_BUFFER struct buffer cookie = buffer_make(KIB);
    assert_ok(oidc_flow_begin(slice_of("/inbox"), DAY_MS, &cookie, &error));
    assert_ok(oidc_flow_read(buffer_slice(&cookie), DAY_MS + OIDC_FLOW_LIFE_MS, &flow, &error));
    assert_string_equal(flow.next, "/inbox");
    assert_string_not_equal(flow.state.text, flow.verifier.text);
    assert_string_not_equal(flow.nonce.text, flow.verifier.text);
    assert_fails(
        oidc_flow_read(buffer_slice(&cookie), DAY_MS + OIDC_FLOW_LIFE_MS + 1, &changed, &error),
        STATUS_UNAUTHENTICATED, "no sign-in");
    assert_fails(oidc_flow_read(buffer_slice(&cookie), DAY_MS - HOUR_MS, &changed, &error),
                 STATUS_UNAUTHENTICATED, "no sign-in");

    for (size_t at = 0; at < cookie.length; at++) {
        cookie.data[at] ^= 1;
        if (oidc_flow_read(buffer_slice(&cookie), DAY_MS, &changed, &error) == STATUS_OK) {
            assert_string_not_equal(changed.state.text, flow.state.text);
            assert_string_not_equal(changed.nonce.text, flow.nonce.text);
        }
        cookie.data[at] ^= 1;
    }
}

TEST(a_site_has_the_origin_that_a_browser_would_give_it)
{
    static const struct {
        const char *public_url;
        const char *origin;
        const char *passkey_origin;
        const char *rp_id;
    } cases[] = {
        {NULL, "", "http://localhost:8470", "localhost"},
        {"https://A.example:443/assent", "https://a.example", "https://a.example", "a.example"},
        {"https://a.example:8443", "https://a.example:8443", "https://a.example:8443", "a.example"},
        {"http://a.localhost", "http://a.localhost", "http://a.localhost", "a.localhost"},
        {"http://a.example", "http://a.example", "", ""},
        {"https://[::1]:8443", "https://[::1]:8443", "", ""},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        struct site site;
        assert_ok(origin_describe_site(cases[at].public_url, false, 8470, &site, &error));
        assert_string_equal(site.origin.text, cases[at].origin);
        assert_string_equal(site.passkey_origin.text, cases[at].passkey_origin);
        assert_string_equal(site.rp_id, cases[at].rp_id);
    }
}

TEST(plain_http_is_only_for_a_provider_on_this_machine)
{
    struct error error;
    assert_ok(sign_in_check_provider_url("https://login.example", false, &error));
    assert_ok(sign_in_check_provider_url("http://localhost:8080", true, &error));
    assert_ok(sign_in_check_provider_url("http://[::1]:8080", true, &error));
    assert_fails(sign_in_check_provider_url("http://127.0.0.1", false, &error), STATUS_INVALID,
                 "https");
    assert_fails(sign_in_check_provider_url("http://10.0.0.1", true, &error), STATUS_INVALID,
                 "https");
    assert_fails(sign_in_check_provider_url("http://localhost.example", true, &error),
                 STATUS_INVALID, "https");
    assert_int_equal(sign_in_check_provider_url("file:///keys", true, &error), STATUS_INVALID);
}

TEST(a_hash_names_its_own_cost_and_a_damaged_one_lets_nobody_in)
{
    /* From Python's hashlib.scrypt, with N = 16. */
    struct store_password stored = {
        .hash = "scrypt$4$1$1$00000000000000000000000000000000$"
                "2fab3b8354e03d96330925f10d60133591bd3bee1ac0790c95984bc78f55040c"};
    struct error error;
    bool matches = false;
    assert_ok(password_match(slice_of("password"), &stored, &matches, &error));
    assert_true(matches);
    assert_ok(password_match(slice_of("Password"), &stored, &matches, &error));
    assert_false(matches);
    stored.hash[strlen(stored.hash) - 2] = '\0';
    assert_fails(password_match(slice_of("password"), &stored, &matches, &error), STATUS_CORRUPT,
                 "cannot be read");
    assert_false(matches);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_throttle_allows_a_burst_and_then_one_in_each_interval),
        cmocka_unit_test(addresses_in_one_ipv6_network_share_their_tries),
        cmocka_unit_test(a_flow_lasts_ten_minutes_and_a_changed_cookie_is_another_flow),
        cmocka_unit_test(a_site_has_the_origin_that_a_browser_would_give_it),
        cmocka_unit_test(plain_http_is_only_for_a_provider_on_this_machine),
        cmocka_unit_test(a_hash_names_its_own_cost_and_a_damaged_one_lets_nobody_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
