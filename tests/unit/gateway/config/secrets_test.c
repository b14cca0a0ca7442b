#include "gateway/config/secrets.h"

#include "tests/unit/test.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_is_named_with_its_place_and_without_the_secret),
        cmocka_unit_test(a_secret_goes_to_its_hosts_and_profiles_over_https_or_loopback),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
