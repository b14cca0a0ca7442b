/* Properties of generated policies. The naive evaluator holds every rule against every subject. */
#include "tests/unit/test.h"

#include "policy/profile.h"

#define POLICY_COUNT 150
#define ACTIONS_PER_POLICY 150
#define MOST_RULES 80

#define PICK(seed, ...)                                      \
    __extension__({                                          \
        static const char *const choices_[] = {__VA_ARGS__}; \
        choices_[test_random(seed) % COUNT_OF(choices_)];    \
    })

static const char *pick_command_pattern(uint64_t *seed)
{
    return PICK(seed, "git", "git *", "git push", "git pu* *", "git * main", "git push -f main",
                "/bin/git log", "./bin/*", "g* push", "ls", "ls *", "ls -l", "env *", "rm *.c",
                "rm a b c d e f");
}

static const char *pick_path_pattern(uint64_t *seed)
{
    return PICK(seed, "a", "a/**", "a/*", "a/b", "a/**/c.md", "**/b", "*.md", "**.md", "?/b",
                "**/b/**", "*/b/*", "ab*", "/data/**", "/data/c.md", "b/");
}

static void append_conditions(struct buffer *out, uint64_t *seed)
{
    switch (test_random(seed) % 7) {
    case 0:
        buffer_printf(out, "command: ['%s', ", pick_command_pattern(seed));
        buffer_printf(out, "'%s']", pick_command_pattern(seed));
        return;
    case 1:
        buffer_printf(out, "path: '%s'", pick_path_pattern(seed));
        buffer_append_text(out, PICK(seed, "", ", tool: read_file", ", tool: '*_file'"));
        return;
    case 2:
        buffer_printf(out, "host: '%s'",
                      PICK(seed, "a.example", "*.example", "*.a.example", "b.a.example:8443"));
        buffer_append_text(out, PICK(seed, "", ", method: POST", ", url_path: /v1/**"));
        return;
    case 3:
        buffer_printf(out, "url_path: '%s'",
                      PICK(seed, "/V1/*", "/v1/a/", "**/a", "/v1/a%2Fb", "/v1//a", "/v2/**", "/"));
        return;
    default:
        buffer_printf(out, "tool: %s, ",
                      PICK(seed, "pay", "pay", "pay", "pay", "'p*'", "[pay, put]"));
        buffer_printf(out, "args: {%s: ", PICK(seed, "to", "to", "n.0"));
        buffer_printf(out, "%s}",
                      PICK(seed, "a", "ab", "[b, 1]", "0", "2.0", "true", "{glob: 'a*'}",
                           "{min: 1}", "{min: 1, max: 1.01}", "{min: -1, max: 0}",
                           "{above: 1.99, max: 2}", "{min: 2, max: 2.01}", "{not: a}",
                           "{glob: '?b', not: ab}", "{regex: ^b$}", "c", "d"));
    }
}

static void add_rule(struct string_list *rules, const char *effect, uint64_t *seed)
{
    struct error error = {0};
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    buffer_printf(&text, "{id: r%zu, effect: %s, ", rules->count, effect);
    append_conditions(&text, seed);
    buffer_append_text(&text, "},\n");
    assert_ok(string_list_add(rules, buffer_slice(&text), &error));
}

static struct policy *load(const struct string_list *rules, bool asks)
{
    struct error error = {0};
    struct policy *policy = NULL;
    AUTO_STRINGS struct string_list warnings = {0};
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    buffer_printf(&text,
                  "{version: 1, profiles: {p: {network: any, file_write: true, mounts: {/data: /d},"
                  " caller_tools: [pay, put], approval_required: %s, rules: [",
                  asks ? "true" : "false");
    for (size_t at = 0; at < rules->count; at++) {
        buffer_append_text(&text, rules->items[at]);
    }
    buffer_append_text(&text, "]}}}");
    assert_ok(policy_load(buffer_slice(&text), "generated", &policy, &warnings, &error));
    return policy;
}

static json_t *pick_action(uint64_t *seed, const char **tool)
{
    AUTO_BUFFER struct buffer text = buffer_make(KIB);
    *tool = PICK(seed, "shell", "shell", "read_file", "list_files", "http_request", "pay", "put");
    if (strcmp(*tool, "shell") == 0) {
        do {
            buffer_append_text(&text, PICK(seed, "git", "git", "/bin/git", "./bin/x", "ls", "rm",
                                           "env git", "A=1 ls", "$x", "xargs rm"));
            for (uint64_t left = test_random(seed) % 4; left > 0; left--) {
                buffer_printf(&text, " %s",
                              PICK(seed, "push", "pull", "log", "main", "-f", "-l", "a.c", "*.c",
                                   "$y", "\"p$y\"", "a b c d e f"));
            }
            buffer_append_byte(&text, ';');
        } while (test_random(seed) % 3 == 0);
        return json_pack("{ss}", "command", buffer_text(&text));
    }
    if (strcmp(*tool, "http_request") == 0) {
        buffer_printf(&text, "https://%s",
                      PICK(seed, "a.example", "b.a.example:8443", "c.example"));
        buffer_append_text(&text, PICK(seed, "/", "/v1", "/v1/a", "/V1/a/", "/v1/a%2Fb", "/v1//a",
                                       "/v2/..%2Fv1/a", "/v2/a"));
        return json_pack("{ss ss}", "url", buffer_text(&text), "method", PICK(seed, "GET", "POST"));
    }
    if (tool_kind_of(*tool) != TOOL_OTHER) {
        return json_pack("{ss}", "path",
                         PICK(seed, "a", "a/b", "a/b/c.md", "a/c.md", "ab", "b", ".", "c.md", "b/b",
                              "/data", "/data/c.md"));
    }
    buffer_printf(&text, "{\"%s\": ", PICK(seed, "to", "to", "other"));
    buffer_printf(&text, "%s, ", PICK(seed, "\"a\"", "\"ab\"", "\"b\"", "1", "2", "-0.0", "true"));
    buffer_printf(&text, "\"n\": [%s]}", PICK(seed, "", "\"a\"", "2.0", "null", "\"cb\""));
    return json_loads(buffer_text(&text), 0, NULL);
}

static void decide(const struct policy *policy, const char *tool, json_t *args,
                   struct policy_decision *decision)
{
    struct error error = {0};
    struct policy_action action = {"bot", policy_profile_at(policy, 0), tool, .args = args};
    assert_ok(policy_decide(policy, &action, NULL, decision, &error));
}

struct naive {
    const struct policy_profile *profile;
    enum policy_effect effect;
    struct string_list rules[3]; /* by effect */
};

static void naive_weigh(struct naive *naive, const struct subject *subject)
{
    struct error error = {0};
    bool is_decided = subject->command != NULL && subject->command->is_wrapped;
    for (size_t at = 0; at < naive->profile->rules->count; at++) {
        const struct rule *rule = &naive->profile->rules->items[at];
        const char *pattern = NULL;
        bool holds = false;
        bool is_exhausted = false;
        enum match match = rule_match(rule, subject, &pattern);
        assert_ok(rule_match_arguments(rule, subject->args, &holds, &is_exhausted, &error));
        if (match == MATCH_NO || !holds) {
            continue;
        }
        enum policy_effect effect = match == MATCH_MAYBE ? POLICY_ASK : rule->info.effect;
        naive->effect = effect < naive->effect ? effect : naive->effect;
        is_decided = true;
        if (effect == rule->info.effect) {
            assert_ok(string_list_add(&naive->rules[effect], slice_of(rule->info.id), &error));
        }
    }
    if (!is_decided && policy_asks_by_default(naive->profile, subject->tool) &&
        naive->effect == POLICY_ALLOW) {
        naive->effect = POLICY_ASK;
    }
}

static void naive_decide(struct naive *naive, const char *tool, json_t *args)
{
    struct error error = {0};
    struct subject subject = {.tool = tool, .args = args, .path = json_get_text(args, "path")};
    AUTO_SCRIPT struct shell_script script = {0};
    AUTO_URL struct url url = {0};
    AUTO_BUFFER struct buffer loose = buffer_make(KIB);
    if (tool_kind_of(tool) == TOOL_SHELL) {
        assert_ok(shell_parse(json_get_slice(args, "command"), &script, &error));
        for (size_t at = 0; at < script.command_count; at++) {
            subject.command = &script.commands[at];
            naive_weigh(naive, &subject);
        }
        return;
    }
    if (tool_kind_of(tool) == TOOL_HTTP_REQUEST) {
        assert_ok(url_parse(json_get_slice(args, "url"), &url, &error));
        url_path_loosen(slice_of(url.path), &loose);
        subject.url = &url;
        subject.loose_url_path = buffer_text(&loose);
        subject.method = json_get_text(args, "method");
    } else if (subject.path != NULL) {
        subject.area = subject.path[0] == '/' ? AREA_MOUNT : AREA_WORKSPACE;
    }
    naive_weigh(naive, &subject);
}

static void assert_same_rules(const struct string_list *left, const struct string_list *right)
{
    assert_int_equal(left->count, right->count);
    for (size_t at = 0; at < left->count; at++) {
        assert_string_equal(left->items[at], right->items[at]);
    }
}

enum property {
    ORDER_NEVER_MATTERS,
    A_DENY_NEVER_LOOSENS,
    THE_INDEX_MISSES_NOTHING
};

static enum policy_effect check_action(enum property property, const struct policy *policy,
                                       const struct policy *variant, uint64_t *seed)
{
    const char *tool = NULL;
    AUTO_JSON json_t *args = pick_action(seed, &tool);
    AUTO_DECISION struct policy_decision decision = {0};
    AUTO_DECISION struct policy_decision other = {0};
    decide(policy, tool, args, &decision);
    decide(variant, tool, args, &other);
    if (property == ORDER_NEVER_MATTERS) {
        assert_int_equal(other.effect, decision.effect);
        assert_string_equal(other.reason, decision.reason);
        assert_same_rules(&other.rules, &decision.rules);
    } else if (property == A_DENY_NEVER_LOOSENS) {
        require(other.effect <= decision.effect);
        require(other.effect != POLICY_ASK ||
                other.requirement_count >= decision.requirement_count);
    } else {
        struct naive naive = {.profile = policy_profile_at(policy, 0), .effect = POLICY_ALLOW};
        naive_decide(&naive, tool, args);
        assert_int_equal(decision.effect, naive.effect);
        string_list_sort(&naive.rules[naive.effect]);
        assert_same_rules(&decision.rules, &naive.rules[naive.effect]);
        for (size_t at = 0; at < COUNT_OF(naive.rules); at++) {
            string_list_release(&naive.rules[at]);
        }
    }
    return decision.effect;
}

static void check(enum property property)
{
    size_t seen[3] = {0};
    for (uint64_t round = 0; round < POLICY_COUNT; round++) {
        uint64_t seed = round;
        AUTO_STRINGS struct string_list rules = {0};

        /* Some policies have one effect only, so that no stricter rule masks one that was missed.
         */
        for (uint64_t left = 1 + test_random(&seed) % MOST_RULES; left > 0; left--) {
            uint64_t effect = round % 4 < 3 ? round % 4 : test_random(&seed) % 3;
            add_rule(&rules, POLICY_EFFECT_NAMES[effect], &seed);
        }
        bool asks = test_random(&seed) % 2 == 0;
        AUTO_POLICY struct policy *policy = load(&rules, asks);
        if (property == A_DENY_NEVER_LOOSENS) {
            add_rule(&rules, "deny", &seed);
        }
        for (size_t left = rules.count; left > 1; left--) {
            size_t chosen = test_random(&seed) % left;
            char *moved = rules.items[chosen];
            rules.items[chosen] = rules.items[left - 1];
            rules.items[left - 1] = moved;
        }
        AUTO_POLICY struct policy *variant = load(&rules, asks);
        for (int action = 0; action < ACTIONS_PER_POLICY; action++) {
            seen[check_action(property, policy, variant, &seed)]++;
        }
    }
    require(seen[POLICY_DENY] > 1000 && seen[POLICY_ASK] > 1000 && seen[POLICY_ALLOW] > 1000);
}

TEST(the_order_of_rules_never_matters)
{
    check(ORDER_NEVER_MATTERS);
}

TEST(adding_a_deny_never_loosens)
{
    check(A_DENY_NEVER_LOOSENS);
}

TEST(the_index_agrees_with_a_naive_evaluator)
{
    check(THE_INDEX_MISSES_NOTHING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_of_rules_never_matters),
        cmocka_unit_test(adding_a_deny_never_loosens),
        cmocka_unit_test(the_index_agrees_with_a_naive_evaluator),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
