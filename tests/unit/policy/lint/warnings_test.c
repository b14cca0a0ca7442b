#include "policy/policy.h"
#include "tests/unit/test.h"

/* With an empty `expected`, there must be none. */
static void check_warning(const char *profile, const char *expected)
{
    struct error error;
    AUTO_POLICY struct policy *policy = NULL;
    AUTO_STRINGS struct string_list warnings = {0};
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    buffer_printf(&text, "{version: 1, profiles: {p: {approval_required: true, %s}}}", profile);
    assert_ok(policy_load(buffer_slice(&text), "policy.yaml", &policy, &warnings, &error));
    assert_int_equal(warnings.count, expected[0] != '\0');
    for (size_t i = 0; i < warnings.count; i++) {
        assert_contains(warnings.items[i], expected);
        assert_null(strstr(warnings.items[i], "hunter22"));
    }
}

TEST(a_credential_in_env_is_warned_of_without_being_quoted)
{
    check_warning("env: {PGPASSWORD: hunter22}", "PGPASSWORD looks like a credential");
    check_warning("env: {stripe_api_key: hunter22}", "stripe_api_key looks");
    check_warning("env: {A: ghp_hunter22hunter22hunter22}", "A looks");
    check_warning("env: {A: 'postgres://ana:hunter22@db/sales'}", "A looks");
    check_warning("env: {A: 'host=db password=hunter22'}", "A looks");
    check_warning(
        "env: {PGPASSWORD: {secret: db}, TOKENIZERS_PARALLELISM: disabled, MAX_TOKENS: '100000', "
        "USE_TOKEN: 'false', GOOGLE_APPLICATION_CREDENTIALS: /keys/a.json, "
        "A: 'postgres://ana@db:5432/sales', B: 'https://a.example:8443/@ana', C: sk-SK}",
        "");
}

TEST(a_rule_on_requests_to_any_host_is_warned_of_beside_another_protocol)
{
    check_warning("network: ['db.example:5432'], rules: [{effect: deny, method: DELETE}]",
                  "connections to db.example:5432 are refused");
    check_warning("network: ['a.example:22'], rules: [{effect: ask, url_path: /admin}]",
                  "are asked about");
    check_warning("network: ['a.example:8443'], rules: [{effect: ask, method: POST}]", "");
    check_warning("network: [a.example, 'db.example:5432'], rules: [{effect: ask, method: POST, "
                  "host: a.example}]",
                  "");
}

TEST(a_deny_of_the_whole_tool_is_warned_of_where_it_closes_a_network)
{
    check_warning("network: [a.example], rules: [{effect: deny, tool: http_request}]",
                  "also denies every request");
    check_warning("rules: [{effect: deny, tool: http_request}]", "");
    check_warning("network: any, rules: [{effect: deny, host: a.example}]", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_credential_in_env_is_warned_of_without_being_quoted),
        cmocka_unit_test(a_rule_on_requests_to_any_host_is_warned_of_beside_another_protocol),
        cmocka_unit_test(a_deny_of_the_whole_tool_is_warned_of_where_it_closes_a_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
