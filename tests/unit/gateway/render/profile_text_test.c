/* A tool's description tells a model truly what its code's network does. */
#include "gateway/render/profile_text.h"

#include "tests/unit/test.h"

struct words {
    char text[4 * KIB];
};

static struct words words_for(const char *tool, const char *policy_text)
{
    struct error error;
    AUTO_POLICY struct policy *policy = NULL;
    assert_ok(policy_load(slice_of(policy_text), "p.yaml", &policy, NULL, &error));
    AUTO_BUFFER struct buffer out = buffer_make(MIB);
    profile_text_append(&out, policy_profile_at(policy, 0), tool);
    struct words words;
    require(slice_copy_into(buffer_slice(&out), words.text, sizeof words.text));
    return words;
}

#define WITH(keys) "{version: 1, profiles: {p: {" keys "}}}"
#define RULES                                                           \
    "rules: [{effect: ask, host: a.example, method: POST},"             \
    "{effect: deny, method: DELETE}, {effect: allow, host: b.example}," \
    "{effect: allow, host: c.example, budget: {max: 5, per: 1h}}]"

TEST(code_is_told_of_the_rules_on_its_requests)
{
    struct words words = words_for("shell", WITH("network: any, " RULES));
    assert_contains(words.text, "are denied:\n- {\"method\":\"DELETE\"}\n");
    assert_contains(words.text, "need approval:\n- {\"host\":\"a.example\",\"method\":\"POST\"}\n");
    assert_contains(words.text, "have a budget:\n- {\"host\":\"c.example\"}, up to 5 calls per 1h");
    assert_contains(words.text, "send exactly the same again");
    assert_null(strstr(words.text, "b.example"));
    assert_null(strstr(words_for("http_request", WITH("network: any, " RULES)).text, "your code"));
    assert_null(strstr(words_for("shell", WITH(RULES)).text, "your code"));
}

TEST(other_hosts_are_not_called_closed)
{
    assert_contains(words_for("shell", WITH("network: [a.example]")).text,
                    "Network: only a.example. Any TCP program");
    assert_contains(words_for("shell", WITH("network: [a.example], other_hosts: ask")).text,
                    "Network: a.example; any other public host once a person has approved it.");
    assert_contains(words_for("shell", WITH("other_hosts: ask")).text,
                    "Network: any public host, once a person has approved it.");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(code_is_told_of_the_rules_on_its_requests),
        cmocka_unit_test(other_hosts_are_not_called_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
