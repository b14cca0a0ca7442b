/* Requests and connections, as the agent's code makes them. */
#include "tests/unit/test.h"

#include "base/yaml.h"
#include "policy/policy.h"

static const char POLICY[] =
    "version: 1\n"
    "profiles:\n"
    "  ruled:\n"
    "    network: [api.example, db.example:5432, git.example, git.example:22, pay.example]\n"
    "    tools: [shell]\n"
    "    rules:\n"
    "    - {id: all, effect: ask, tool: '*', approval: {groups: [ops]}}\n"
    "    - {id: closed, effect: deny, host: [bad.example, 10.0.0.9]}\n"
    "    - {id: wipe, effect: deny, host: [api.example, 10.0.0.8], method: DELETE}\n"
    "    - {id: push, effect: ask, host: git.example, url_path: '**/git-receive-pack'}\n"
    "    - {id: read, effect: allow, host: docs.example}\n"
    "    - {id: large, effect: deny, tool: http_request, host: pay.example, url_path: /json,\n"
    "       args: {json.amount: {above: 100}}}\n"
    "    - {id: form, effect: deny, tool: http_request, host: pay.example, url_path: /form,\n"
    "       args: {form.amount: {above: 100}}}\n"
    "  counted:\n"
    "    network: [pay.example]\n"
    "    rules:\n"
    "    - {id: few, effect: allow, tool: http_request, host: pay.example, method: POST,\n"
    "       budget: {sum: json.amount, max: 10, per: 1h}}\n"
    "  open: {other_hosts: ask, approval_required: false, file_write: true,\n"
    "         env: {A: {secret: a}, B: b}, rules: [{id: closed, effect: deny, host: "
    "bad.example}]}\n"
    "  heir: {extends: open, other_hosts: deny, env: {A: a, B: {secret: b}}}\n"
    "  toolless: {network: any, rules: [{id: none, effect: deny, tool: http_request}]}\n";

static int load(void **state)
{
    struct error error = {0};
    assert_ok(policy_load(slice_of(POLICY), "p", (struct policy **)state, NULL, &error));
    return 0;
}

static int unload(void **state)
{
    policy_free(*state);
    return 0;
}

static enum status normalize(const char *yaml, enum policy_sender sender, json_t **normalized,
                             struct error *error)
{
    AUTO_YAML struct yaml_file file = {0};
    AUTO_JSON json_t *args = NULL;
    TRY(yaml_parse(slice_of(yaml), "args", &file, error));
    TRY(yaml_to_json(file.root, &args, error));
    return sender == POLICY_SENT_BY_AGENT
               ? policy_normalize(NULL, "http_request", args, normalized, error)
               : policy_normalize_by_code(args, normalized, error);
}

struct example {
    const char *profile;
    const char *args;
    enum policy_effect effect;
    const char *reason; /* a part of it */
};

static void expect(const struct policy *policy, enum policy_sender sender,
                   const struct example *examples, size_t count)
{
    for (const struct example *example = examples; example < examples + count; example++) {
        struct error error = {0};
        AUTO_JSON json_t *args = NULL;
        AUTO_DECISION struct policy_decision decision = {0};
        assert_ok(normalize(example->args, sender, &args, &error));
        const struct policy_action action = {"bot", policy_profile_named(policy, example->profile),
                                             "http_request", args, .sender = sender};
        assert_ok(policy_decide(policy, &action, NULL, &decision, &error));
        if (decision.effect != example->effect ||
            strstr(decision.reason, example->reason) == NULL) {
            print_error("%s: %s: %s\n", example->args, POLICY_EFFECT_NAMES[decision.effect],
                        decision.reason);
            require(false);
        }
    }
}

TEST(a_request_by_code_meets_the_rules_and_otherwise_passes)
{
    static const struct example examples[] = {
        {"ruled", "url: https://api.example/a", POLICY_ALLOW, "lets code reach"},
        {"ruled", "{url: https://api.example/a, method: delete}", POLICY_DENY, "\"wipe\""},
        {"ruled", "url: https://git.example/r/x/..%2FGIT-receive-pack", POLICY_ASK, "\"push\""},
        {"ruled", "url: https://git.example/r/git-upload-pack", POLICY_ALLOW, ""},
        {"ruled", "url: https://other.example/", POLICY_DENY, "cannot be reached"},
        {"open", "url: https://other.example/", POLICY_ALLOW, ""},
        {"toolless", "url: https://other.example/", POLICY_DENY, "\"none\""},
    };
    expect(*state, POLICY_SENT_BY_CODE, examples, COUNT_OF(examples));
}

TEST(one_that_gets_a_secret_is_decided_in_full)
{
    static const struct example examples[] = {
        {"ruled", "url: https://api.example/a", POLICY_ASK, "\"all\""},
        {"counted", "url: https://pay.example/", POLICY_ASK, "requires approval"},
        {"open", "url: https://other.example/", POLICY_ALLOW, "requires no approval"},
    };
    expect(*state, POLICY_SENT_BY_CODE_SECRET, examples, COUNT_OF(examples));
}

#define POSTED(path, type, body)                                                              \
    "{url: https://pay.example/" path ", method: POST, headers: {content-type: '" type "'}, " \
    "body: '" body "'}"
#define AS_JSON(body) POSTED("json", "Application/JSON; charset=utf-8", body)
#define AS_FORM(body) POSTED("form", "application/x-www-form-urlencoded", body)

TEST(a_rule_reads_a_body_that_has_only_one_reading)
{
    static const struct example examples[] = {
        {"ruled", AS_JSON("{\"amount\": 100}"), POLICY_ALLOW, ""},
        {"ruled", AS_JSON("{\"amount\": 101}"), POLICY_DENY, "is 101"},
        {"ruled", AS_JSON("{\"amount\": 101, \"amount\": 1}"), POLICY_DENY, "missing"},
        {"ruled", POSTED("json", "text/plain", "{\"amount\": 1}"), POLICY_DENY, "missing"},
        {"ruled", AS_FORM("note=a+b%21&amount=99.5"), POLICY_ALLOW, ""},
        {"ruled", AS_FORM("%61mount=101"), POLICY_DENY, "is 101"},
        {"ruled", AS_FORM("amount=1&%61mount=101"), POLICY_DENY, "missing"},
        {"ruled", AS_FORM("amount=1&x=;amount=101"), POLICY_DENY, "missing"},
        {"ruled", AS_FORM("amount=1&amount%00=101"), POLICY_DENY, "missing"},
        {"ruled", AS_FORM("amount="), POLICY_DENY, "wrong type"},
        {"ruled", AS_FORM("{\"amount\":101,\"x\":\"&amount=1&\"}"), POLICY_DENY, "missing"},
    };
    expect(*state, POLICY_SENT_BY_CODE, examples, COUNT_OF(examples));
}

TEST(code_cannot_step_around_a_budget)
{
    static const struct example examples[] = {
        {"counted", AS_JSON("{\"amount\": 10}"), POLICY_ALLOW, "\"few\""},
        {"counted", AS_JSON("{\"amount\": 11}"), POLICY_ASK, "does not fit the budget"},
        {"counted", POSTED("json", "text/plain", "{\"amount\": 11}"), POLICY_ASK, ""},
        {"counted", "url: https://pay.example/", POLICY_ALLOW, "lets code reach"},
        {"counted", "{method: CONNECT, url: tcp://pay.example:443}", POLICY_ASK, "be counted"},
    };
    expect(*state, POLICY_SENT_BY_CODE, examples, COUNT_OF(examples));
}

#define CONNECTION(label) "{method: CONNECT, url: 'tcp://" label "'}"
#define UNLISTED(label) "{method: CONNECT, url: 'tcp://" label "', unlisted: true}"

TEST(what_cannot_be_inspected_meets_every_rule_of_its_host)
{
    static const struct example examples[] = {
        {"ruled", CONNECTION("api.example:443"), POLICY_DENY, "does not speak HTTP"},
        {"ruled", CONNECTION("pay.example:443"), POLICY_DENY, "does not speak HTTP"},
        {"ruled", CONNECTION("GIT.example.:22"), POLICY_ASK, "to \"git.example:22\""},
        {"ruled", CONNECTION("db.example:5432"), POLICY_ALLOW, ""},
        {"ruled", CONNECTION("db.example:5433"), POLICY_DENY, "cannot be reached"},
    };
    expect(*state, POLICY_SENT_BY_CODE, examples, COUNT_OF(examples));
}

TEST(a_person_may_open_only_a_public_host_that_no_rule_closes)
{
    static const struct example by_code[] = {
        {"open", UNLISTED("other.example:8443"), POLICY_ASK, "other_hosts: ask"},
        {"open", UNLISTED("[2606:4700::1]:443"), POLICY_ASK, ""},
        {"open", UNLISTED("bad.example:443"), POLICY_DENY, "\"closed\""},
        {"open", UNLISTED("10.0.0.7:443"), POLICY_DENY, "not public"},
        {"open", UNLISTED("169.254.169.254:80"), POLICY_DENY, "not public"},
        {"open", UNLISTED("localhost:80"), POLICY_DENY, "not public"},
        {"heir", UNLISTED("other.example:443"), POLICY_DENY, "network: none"},
    };
    static const struct example by_agent[] = {
        {"open", "url: https://other.example/", POLICY_ASK, "other_hosts: ask"},
        {"open", "url: http://127.0.0.1:80/", POLICY_DENY, "not public"},
    };
    expect(*state, POLICY_SENT_BY_CODE, by_code, COUNT_OF(by_code));
    expect(*state, POLICY_SENT_BY_AGENT, by_agent, COUNT_OF(by_agent));
}

static void assert_hosts(const struct string_list *list, const char *expected)
{
    AUTO_BUFFER struct buffer joined = buffer_make(KIB);
    for (size_t at = 0; at < list->count; at++) {
        buffer_printf(&joined, "%s ", list->items[at]);
    }
    assert_string_equal(buffer_text(&joined), expected);
}

TEST(only_hosts_that_a_rule_needs_are_inspected)
{
    const struct policy_profile *ruled = policy_profile_named(*state, "ruled");
    assert_hosts(&ruled->denied_hosts, "10.0.0.9 bad.example ");
    assert_hosts(&ruled->denied_addresses, "10.0.0.8 10.0.0.9 ");
    assert_hosts(&ruled->inspected_hosts, "10.0.0.8 api.example git.example pay.example ");
    assert_hosts(&policy_profile_named(*state, "counted")->inspected_hosts,
                 "pay.example:443 pay.example:80 ");
    assert_hosts(&policy_profile_named(*state, "open")->inspected_hosts, "");
    assert_hosts(&policy_profile_named(*state, "toolless")->inspected_hosts, "* ");
}

TEST(a_variable_is_a_text_or_a_secret_and_a_secret_stages_writes)
{
    const struct policy_profile *heir = policy_profile_named(*state, "heir");
    require(heir->env_count == 1 && strcmp(heir->env[0].key, "A") == 0);
    require(heir->env_secret_count == 1 && strcmp(heir->env_secrets[0].value, "b") == 0);
    assert_int_equal(heir->writes, POLICY_WRITES_STAGED);
}

TEST(arguments_of_the_wrong_shape_are_refused)
{
    static const char *const cases[][2] = {
        {"{method: CONNECT, url: tcp://a.example}", "HOST:PORT"},
        {"{method: CONNECT, url: tcp://a.example:1, body: b}", "body"},
        {"{url: https://a.example/, body_sha256: ab, body_bytes: 1}", "in hex"},
        {"{url: https://a.example/, json: {}}", "json"},
        {"{url: https://a.example/, refs: [{old: a}]}", "name"},
        {"{url: https://a.example/, headers: {X-HTTP-Method-Override: DELETE}}", "may not be set"},
    };
    struct error error = {0};
    AUTO_JSON json_t *args = NULL;
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        assert_fails(normalize(cases[at][0], POLICY_SENT_BY_CODE, &args, &error), STATUS_INVALID,
                     cases[at][1]);
    }
    assert_fails(normalize(CONNECTION("a.example:1"), POLICY_SENT_BY_AGENT, &args, &error),
                 STATUS_INVALID, "CONNECT");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_request_by_code_meets_the_rules_and_otherwise_passes),
        cmocka_unit_test(one_that_gets_a_secret_is_decided_in_full),
        cmocka_unit_test(a_rule_reads_a_body_that_has_only_one_reading),
        cmocka_unit_test(code_cannot_step_around_a_budget),
        cmocka_unit_test(what_cannot_be_inspected_meets_every_rule_of_its_host),
        cmocka_unit_test(a_person_may_open_only_a_public_host_that_no_rule_closes),
        cmocka_unit_test(only_hosts_that_a_rule_needs_are_inspected),
        cmocka_unit_test(a_variable_is_a_text_or_a_secret_and_a_secret_stages_writes),
        cmocka_unit_test(arguments_of_the_wrong_shape_are_refused),
    };
    return cmocka_run_group_tests(tests, load, unload);
}
