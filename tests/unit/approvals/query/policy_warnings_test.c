/* What the preview and the reload say of a policy, beyond its decisions. */
#include "approvals/query/policy_warnings.h"

#include "tests/unit/approvals/fixture.h"

#define BUDGET(keys, most)                                                           \
    PROFILE("caller_tools: [refund], rules: [{" keys " effect: allow, tool: refund," \
            "budget: {sum: amount, max: " most ", per: 1h}}]")

/* Asserts that the policy gets one warning with these words, or with NULL none. */
static void assert_warns(const char *text, const char *words)
{
    struct error error;
    AUTO_POLICY struct policy *policy = NULL;
    AUTO_STRINGS struct string_list warnings = {0};
    assert_ok(policy_load(slice_of(text), "p", &policy, NULL, &error));
    assert_ok(policy_warnings_find(the_transaction(), policy, &warnings, &error));
    assert_int_equal(warnings.count, words != NULL);
    if (words != NULL && strstr(warnings.items[0], words) == NULL) {
        fail_test("%s", warnings.items[0]);
    }
}

TEST(a_budget_that_loses_its_spending_is_named)
{
    begin_with(BUDGET("id: small,", "100"));
    assert_warns(BUDGET("id: petty,", "100"), NULL);
    submit(.tool = "refund", .args = "{'amount': 90}");
    assert_warns(BUDGET("id: petty,", "100"), "bot is reset: it has spent 90");
    assert_warns(BUDGET("", "100"), "give the rule \"id: small\"");
    assert_warns(BUDGET("id: small,", "50"), NULL);
    assert_warns(PROFILE(""), NULL);
    pass_time(HOUR_MS + SECOND_MS);
    assert_warns(BUDGET("id: petty,", "100"), NULL);
}

TEST(so_is_one_without_an_id_that_is_edited)
{
    begin_with(BUDGET("", "100"));
    submit(.tool = "refund", .args = "{'amount': 90}");
    assert_warns(BUDGET("", "100"), NULL);
    assert_warns(BUDGET("", "95"), "it has spent 90");
}

#define AGENTS(agents) "{version: 1, agents: {" agents "}, profiles: {main: {}}}"

TEST(an_owner_that_bars_nobody_is_named)
{
    begin_with(PROFILE(""));
    assert_warns(AGENTS("bot: {profile: main, owner: Olga}"), NULL);
    assert_warns(AGENTS("bot: {profile: main, owner: Olga.Smith}"), "so nobody is barred");
    assert_warns(AGENTS("bot: {profile: main, owner: olga@example.com}"), "olga is barred");
    assert_warns(AGENTS("Bot: {profile: main, owner: olga}"), "do not apply to the agent bot");
    set_email("olga", "olga@example.com");
    assert_warns(AGENTS("bot: {profile: main, owner: olga@example.com}"), NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_budget_that_loses_its_spending_is_named),
        FIXTURE_TEST(so_is_one_without_an_id_that_is_edited),
        FIXTURE_TEST(an_owner_that_bars_nobody_is_named),
    };
    return FIXTURE_RUN(tests);
}
