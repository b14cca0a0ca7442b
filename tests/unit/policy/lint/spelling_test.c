/* Patterns as people paste them, or bring them from other tools. */
#include "tests/unit/test.h"

#include "policy/policy.h"

#define RULE(effect, condition) "rules:\n    - effect: " effect "\n      " condition
#define DENY(condition) RULE("deny", condition)
#define ALLOW(condition) RULE("allow", condition)
#define NO_BREAK_SPACE "\xC2\xA0"
#define ZERO_WIDTH_SPACE "\xE2\x80\x8B"

static struct buffer policy_with(const char *keys)
{
    struct buffer text = buffer_make(KIB);
    buffer_printf(&text, "version: 1\nprofiles:\n  p:\n    caller_tools: [pay]\n    %s\n", keys);
    return text;
}

static enum policy_effect effect_of(const char *keys, const char *command)
{
    struct error error;
    AUTO_BUFFER struct buffer text = policy_with(keys);
    AUTO_POLICY struct policy *policy = NULL;
    assert_ok(policy_load(buffer_slice(&text), "p", &policy, NULL, &error));
    AUTO_JSON json_t *args = json_pack("{ss}", "command", command);
    const struct policy_action action = {"bot", policy_profile_at(policy, 0), "shell",
                                         .args = args};
    AUTO_DECISION struct policy_decision decision = {0};
    assert_ok(policy_decide(policy, &action, NULL, &decision, &error));
    return decision.effect;
}

TEST(a_file_is_refused_with_the_cause_and_the_log_still_reads_it)
{
    static const struct {
        const char *keys;
        const char *cause;
    } cases[] = {
        {DENY("command: git" NO_BREAK_SPACE "push"), "U+00A0, a no-break space"},
        {DENY("command: [ls, \"git" NO_BREAK_SPACE "push \\\"a\\\"\"]"), "U+00A0"},
        {DENY("command: git push" NO_BREAK_SPACE), "U+00A0"},
        {DENY("command: git" ZERO_WIDTH_SPACE " push"), "U+200B, a blank or invisible"},
        {DENY("command: git\xE3\x80\x80push"), "U+3000"},
        {DENY("command: git push –force"), "U+2013, a typographic dash"},
        {DENY("command: apt‑get"), "U+2011"},
        {DENY("command: “git push”"), "U+201C, a typographic quote"},
        {DENY("command: git commit -m ‘wip’"), "U+2018"},
        {DENY("path: ‘*.pem’"), "U+2018"},
        {DENY("path: [café" NO_BREAK_SPACE "menu/**]"), "U+00A0"},
        {DENY("url_path: /admin" ZERO_WIDTH_SPACE), "U+200B"},
        {DENY("tool: pay\n      args: {to: {not: [ACME" NO_BREAK_SPACE "Ltd]}}"), "U+00A0"},
        {ALLOW("tool: pay\n      args: {to" NO_BREAK_SPACE ": a}"), "U+00A0"},
        {"hide: [.env" NO_BREAK_SPACE "]", "U+00A0"},
        {"file_write: [" ZERO_WIDTH_SPACE "src/**]", "U+200B"},
        {"hide: .env, secrets", "write [.env, secrets]"},
        {DENY("command: git push, git reset"), "write [git push, git reset]"},
        {ALLOW("command: git diff*"), "\"git diff *\", and for any word that starts so write "
                                      "\"git 'diff*'\""},
        {ALLOW("command: [ls *, ./gradlew*]"), "write \"./gradlew *\""},
        {ALLOW("command: npm run test:*"), "write \"npm run test *\""},
        {DENY("command: git push:*"), "write \"git push *\""},
        {DENY("command: cat .env:*"), "write \"cat .env *\""},
        {DENY("command: rm -rf /:*"), "write \"rm -rf / *\""},
        {ALLOW("command: g++:*"), "write \"g++ *\""},
        {DENY("path: Read(./.env)"), "write the path alone"},
        {"hide: .env,secrets", "write [.env,secrets]"},
        {"hide:\n    - .env, secrets", "write [.env, secrets]"},
        {DENY("path: secrets\\**"), "with /"},
        {ALLOW("tool: pay\n      budget: {sum: amount" NO_BREAK_SPACE ", max: 5, per: 1h}"),
         "U+00A0"},
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        AUTO_BUFFER struct buffer text = policy_with(cases[at].keys);
        AUTO_POLICY struct policy *policy = NULL;
        assert_fails(policy_load(buffer_slice(&text), "p", &policy, NULL, &error), STATUS_INVALID,
                     cases[at].cause);
        assert_ok(policy_load_logged(buffer_slice(&text), "p", &policy, NULL, &error));
    }
}

TEST(what_can_be_read_in_one_way_loads)
{
    static const char *const cases[] = {
        ALLOW("command: [cat docs/*, rm *.o, git checkout feature-*, git log --format=*, '*']"),
        ALLOW("command: 'echo hello, world'"),
        DENY("command: git push*"),
        DENY("path: [Report – “final”.doc, 議事録\xE3\x80\x80下書き, ❤\xEF\xB8\x8F.txt]"),
        DENY("tool: pay\n      args: {to: O’Brien}"),
        "hide: [\"Shot 9.41\\u202FAM.png\"]",
        "hide: [&shot \"Shot 9.41\\u202FAM.png\"]",
        "hide: [2024\xE3\x80\x80議事録, 1\xEF\xB8\x8F\xE2\x83\xA3, 'a\\b', Read (1).txt]",
        DENY("command: [git push :*, scp *:*, 'sort -k1,2']"),
        DENY("command: sort -k1,2"),
    };
    for (size_t at = 0; at < COUNT_OF(cases); at++) {
        struct error error;
        AUTO_BUFFER struct buffer text = policy_with(cases[at]);
        AUTO_POLICY struct policy *policy = NULL;
        assert_ok(policy_load(buffer_slice(&text), "p", &policy, NULL, &error));
    }
}

TEST(each_spelling_that_a_message_offers_means_what_it_says)
{
    assert_int_equal(effect_of(ALLOW("command: git diff *"), "git diff HEAD"), POLICY_ALLOW);
    assert_int_equal(effect_of(ALLOW("command: git 'diff*'"), "git difftool"), POLICY_ALLOW);
    assert_int_equal(effect_of(ALLOW("command: git 'diff*'"), "git diff HEAD"), POLICY_ASK);
    assert_int_equal(effect_of(DENY("command: git push*"), "git push origin"), POLICY_DENY);
    assert_int_equal(effect_of(DENY("command: \"rm a\\u00A0b\""), "rm a" NO_BREAK_SPACE "b"),
                     POLICY_DENY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_is_refused_with_the_cause_and_the_log_still_reads_it),
        cmocka_unit_test(what_can_be_read_in_one_way_loads),
        cmocka_unit_test(each_spelling_that_a_message_offers_means_what_it_says),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
