#include "gateway/config/code_secrets.h"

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
        {"{name: a, header: K, value: {env: KEY}}", "needs the `hosts`"},
        {"{name: a, hosts: a.example, profiles: p, value: {env: KEY}}", "needs the `header`"},
        {"{name: a, value: {env: KEY}}", "list the `profiles`"},
        {"{name: a, profiles: p, placeholder: T, value: {env: KEY}}", "`placeholder` needs"},
        {"{name: a, hosts: a.example, header: K, placeholder: hunter22-x, value: {env: KEY}}",
         "name of the variable"},
        {"{name: a, hosts: a.example, header: K, placeholder: PATH, value: {env: KEY}}",
         "needs PATH itself"},
        {"{name: a, profiles: p, value: {env: SHORT}}", "SHORT has fewer than 6 characters"},
        {"{name: a, profiles: p, value: {env: LATIN}}", "LATIN must be text in UTF-8"},
    };
    setenv("KEY", "hunter22", 1);
    setenv("LINES", "hunter22\r\nOther: header", 1);
    setenv("SHORT", "a b c d", 1);
    setenv("LATIN", "hunter22\xE9", 1);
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

TEST(a_value_is_the_same_however_its_file_was_saved)
{
    static const char *const CASES[][2] = {
        {"hunter22\n", "hunter22"},
        {"\xEF\xBB\xBFhunter22\r\n", "hunter22"},
        {"first\r\nsecond", "first\nsecond\n"},
        {"\nfirst\nsecond\n\n", "first\nsecond\n"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        AUTO_SECRETS struct secrets secrets = {0};
        setenv("KEY", CASES[i][0], 1);
        assert_ok(read_secrets("{name: a, profiles: p, value: {env: KEY}}", &secrets, &error));
        assert_string_equal(secrets.items[0].value.text, CASES[i][1]);
    }
}

static void read_all_kinds(struct secrets *secrets)
{
    struct error error;
    setenv("KEY", "hunter22", 1);
    setenv("PLAIN", "postgres", 1);
    assert_ok(read_secrets(
        "- {name: tool, hosts: a.example, header: K, value: {env: PLAIN}}\n"
        "- {name: api, hosts: [a.example, '*.b.example:8443'], header: K, placeholder: T, value: "
        "{env: KEY}}\n"
        "- {name: late, hosts: a.example, header: k, placeholder: T, value: {env: KEY}}\n"
        "- {name: theirs, hosts: a.example, profiles: q, header: L, placeholder: U, value: {env: "
        "KEY}}\n"
        "- {name: db, profiles: p, value: {env: PLAIN}}\n"
        "- {name: their-db, profiles: q, value: {env: KEY}}\n",
        secrets, &error));
}

static struct policy *policy_with(const char *profile)
{
    struct error error;
    struct policy *policy = NULL;
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    buffer_printf(&text, "{version: 1, profiles: {p: {%s}}}", profile);
    assert_ok(policy_load(buffer_slice(&text), "policy.yaml", &policy, NULL, &error));
    return policy;
}

TEST(a_request_by_code_gets_only_placeholders_and_only_its_own_profiles)
{
    static const struct {
        const char *url;
        size_t carried, scrubbed;
    } CASES[] = {
        {"https://a.example/", 1, 3}, {"http://a.example/", 0, 3}, {"https://c.example/", 0, 0}};
    AUTO_SECRETS struct secrets secrets = {0};
    read_all_kinds(&secrets);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        AUTO_URL struct url url = {0};
        AUTO_REQUEST_SECRETS struct request_secrets found = {0};
        assert_ok(url_parse(slice_of(CASES[i].url), &url, &error));
        assert_ok(code_secrets_for_request(&secrets, "p", &url, &found, &error));
        assert_int_equal(found.names.count, CASES[i].carried);
        assert_int_equal(json_object_size(found.headers), CASES[i].carried);
        assert_int_equal(json_array_size(found.scrubbed), CASES[i].scrubbed);
        assert_string_equal(json_get_slice(found.headers, "K").data,
                            CASES[i].carried > 0 ? "hunter22" : "");
    }
}

TEST(a_placeholder_is_for_profiles_that_can_reach_one_of_its_hosts)
{
    static const struct {
        const char *profile;
        bool is_given;
    } CASES[] = {
        {"network: any", true},
        {"other_hosts: ask", true},
        {"network: ['a.example:443']", true},
        {"network: ['*.example']", true},
        {"network: ['x.b.example:8443']", true},
        {"network: ['*.b.example:8443']", true},
        {"network: ['*.x.b.example:8443']", true},
        {"network: none", false},
        {"network: ['a.example:22', '*.a.example', x.b.example, 'b.example:8443']", false},
    };
    AUTO_SECRETS struct secrets secrets = {0};
    read_all_kinds(&secrets);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        AUTO_POLICY struct policy *policy = policy_with(CASES[i].profile);
        const struct policy_profile *profile = policy_profile_at(policy, 0);
        assert_int_equal(code_secrets_gives_placeholder(&secrets.items[1], profile),
                         CASES[i].is_given);
        assert_false(code_secrets_gives_placeholder(&secrets.items[3], profile));
    }
}

TEST(a_variable_that_cannot_have_its_value_is_warned_of_and_so_is_a_plain_value)
{
    static const char *const CASES[][2] = {
        {"network: any, env: {A: {secret: db}}",
         "no code gets the `placeholder` of the secret \"theirs\""},
        {"network: any, env: {A: {secret: none}}", "assent.yaml lacks"},
        {"network: any, env: {A: {secret: api}}", "has a `header`"},
        {"network: any, env: {A: {secret: their-db}}", "does not list that profile"},
        {"network: 'c.b.example:8443'", "no code gets the `placeholder` of the secret \"late\""},
        {"network: any, env: {T: x}", "also the `placeholder` of the secret \"api\""},
        {"network: any, env: {T: {secret: db}}", "also the `placeholder`"},
    };
    AUTO_SECRETS struct secrets secrets = {0};
    read_all_kinds(&secrets);
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        struct error error;
        AUTO_POLICY struct policy *policy = policy_with(CASES[i][0]);
        AUTO_STRINGS struct string_list warnings = {0};
        assert_ok(code_secrets_warn(&secrets, policy, &warnings, &error));
        assert_int_equal(warnings.count, i == 0 ? 2 : 3);
        assert_contains(warnings.items[0], CASES[i][1]);
        assert_contains(warnings.items[warnings.count - 1], "\"db\" is short or plain");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_mistake_is_named_with_its_place_and_without_the_secret),
        cmocka_unit_test(a_secret_goes_to_its_hosts_and_profiles_over_https_or_loopback),
        cmocka_unit_test(a_value_is_the_same_however_its_file_was_saved),
        cmocka_unit_test(a_request_by_code_gets_only_placeholders_and_only_its_own_profiles),
        cmocka_unit_test(a_placeholder_is_for_profiles_that_can_reach_one_of_its_hosts),
        cmocka_unit_test(
            a_variable_that_cannot_have_its_value_is_warned_of_and_so_is_a_plain_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
