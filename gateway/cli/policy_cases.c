/* assent policy test */
#include <libgen.h>

#include "base/file.h"
#include "base/yaml.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/policy_file.h"
#include "gateway/cli/print.h"
#include "policy/lint/spelling.h"
#include "policy/request/explain.h"
#include "policy/tool.h"

struct test_run {
    struct policy *policy;
    struct file_path policy_path;
    size_t passed;
    json_t *failures;
    json_t *reached; /* its keys are the places of rules */
    json_t *unreached;
};

static void test_run_release(struct test_run *run)
{
    policy_free(run->policy);
    json_decref(run->failures);
    json_decref(run->reached);
    json_decref(run->unreached);
}

struct test_case {
    const struct yaml_node *args;
    const struct yaml_node *changes;
    const struct yaml_node *expect;
    const struct yaml_node *spent;
    const struct yaml_node *names_rules;
    const struct yaml_node *sent_by;
    int sender;
    char *name;
    char *agent;
    char *profile;
    char *tool;
    char *reason;
    struct policy_spending *spending;
    size_t spending_count;
};

static void test_case_release(struct test_case *test)
{
    free(test->name);
    free(test->agent);
    free(test->profile);
    free(test->tool);
    free(test->reason);
    free(test->spending);
}

/* A test of "git push" with a no-break space in it would pass, and prove nothing about git. */
static enum status check_spelling(const struct yaml_node *args, struct error *error)
{
    TRY(spelling_check_texts(yaml_get(args, "command"), SPELLING_COMMAND, error));
    TRY(spelling_check_texts(yaml_get(args, "path"), SPELLING_WHOLE, error));
    return spelling_check_texts(yaml_get(args, "url"), SPELLING_WHOLE, error);
}

static enum status read_case(const struct yaml_node *node, struct test_case *test,
                             struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("name", YAML_AS_TEXT, struct test_case, name)},
        {YAML_FIELD("agent", YAML_AS_TEXT, struct test_case, agent)},
        {YAML_FIELD("profile", YAML_AS_TEXT, struct test_case, profile)},
        {YAML_FIELD("tool", YAML_AS_TEXT, struct test_case, tool), .required = true},
        {YAML_FIELD("args", YAML_AS_NODE, struct test_case, args)},
        {YAML_FIELD("sent_by", YAML_AS_NODE, struct test_case, sent_by)},
        {YAML_FIELD("changes", YAML_AS_NODE, struct test_case, changes)},
        {YAML_FIELD("spent", YAML_AS_NODE, struct test_case, spent)},
        {YAML_FIELD("expect", YAML_AS_NODE, struct test_case, expect), .required = true},
        {YAML_FIELD("rules", YAML_AS_NODE, struct test_case, names_rules)},
        {YAML_FIELD("reason", YAML_AS_TEXT, struct test_case, reason)},
    };
    TRY(yaml_read_fields(node, fields, COUNT_OF(fields), test, error));
    if (test->agent == NULL && test->profile == NULL) {
        return yaml_fail(node, error, "a test needs an agent, or a profile");
    }
    TRY(test->args == NULL ? STATUS_OK : check_spelling(test->args, error));
    TRY(test->sent_by == NULL
            ? STATUS_OK
            : yaml_read_choice(test->sent_by, "sender", POLICY_SENDER_NAMES,
                               COUNT_OF(POLICY_SENDER_NAMES), &test->sender, error));
    TRY(test->spent == NULL ? STATUS_OK : yaml_expect_mapping(test->spent, error));
    for (size_t at = 0; test->spent != NULL && at < test->spent->count; at++) {
        struct policy_spending *fact = LIST_PUSH(test->spending, test->spending_count);
        if (fact == NULL) {
            return fail_memory(error);
        }
        fact->rule = test->spent->entries[at].key->text;
        TRY(yaml_read_number(test->spent->entries[at].value, &fact->spent, error));
    }
    return STATUS_OK;
}

/* Says how the decision differs from what the test expects; says nothing if it does not. */
static enum status compare(const struct test_case *test, const struct policy_decision *decision,
                           struct buffer *difference, struct error *error)
{
    int expected = 0;
    AUTO_STRINGS struct string_list rules = {0};
    TRY(yaml_read_choice(test->expect, "effect", POLICY_EFFECT_NAMES, COUNT_OF(POLICY_EFFECT_NAMES),
                         &expected, error));
    TRY(test->names_rules == NULL ? STATUS_OK : yaml_read_texts(test->names_rules, &rules, error));
    string_list_sort(&rules);
    bool same_rules = rules.count == decision->rules.count;
    for (size_t at = 0; at < rules.count && same_rules; at++) {
        same_rules = strcmp(rules.items[at], decision->rules.items[at]) == 0;
    }
    if (expected != (int)decision->effect) {
        buffer_printf(difference, "expected %s, got %s", POLICY_EFFECT_NAMES[expected],
                      POLICY_EFFECT_NAMES[decision->effect]);
    } else if (test->names_rules != NULL && !same_rules) {
        buffer_append_text(difference, "expected other rules than [");
        for (size_t at = 0; at < decision->rules.count; at++) {
            buffer_printf(difference, "%s%s", at == 0 ? "" : ", ", decision->rules.items[at]);
        }
        buffer_append_byte(difference, ']');
    } else if (test->reason != NULL && strstr(decision->reason, test->reason) == NULL) {
        buffer_printf(difference, "expected a reason that holds \"%s\"", test->reason);
    }
    return buffer_check(difference, error);
}

struct rule_place {
    char text[48];
};

static struct rule_place place_of(const struct policy_rule_info *rule)
{
    struct rule_place place;
    snprintf(place.text, sizeof place.text, "%zu:%zu", rule->line, rule->column);
    return place;
}

static enum status note_reached(struct test_run *run, const struct policy_profile *profile,
                                const struct policy_decision *decision, struct error *error)
{
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; profile != NULL && (rule = policy_rule_at(profile, at)) != NULL; at++) {
        if (string_list_has(&decision->rules, slice_of(rule->id))) {
            TRY(json_put(run->reached, place_of(rule).text, json_true(), error));
        }
    }
    return STATUS_OK;
}

/* For a call that is not denied: replaces its decision with that of the files it would write. */
static enum status decide_changes(const struct policy *policy, const struct policy_action *action,
                                  const struct yaml_node *written, struct policy_decision *decision,
                                  struct error *error)
{
    AUTO_STRINGS struct string_list paths = {0};
    TRY(spelling_check_texts(written, SPELLING_WHOLE, error));
    TRY(yaml_read_texts(written, &paths, error));
    AUTO_FREE struct policy_change *changes = calloc(paths.count + 1, sizeof *changes);
    if (changes == NULL) {
        return fail_memory(error);
    }
    for (size_t at = 0; at < paths.count; at++) {
        changes[at].path = paths.items[at];
    }
    policy_decision_release(decision);
    json_t *submission = tool_kind_of(action->tool) == TOOL_SUBMIT_DRAFT ? action->args : NULL;
    return yaml_at(written,
                   policy_decide_changes(policy, action->profile, changes, paths.count, submission,
                                         decision, error),
                   error);
}

static enum status run_case(struct test_run *run, const struct yaml_node *node, struct error *error)
{
    CLEANUP(test_case_release) struct test_case test = {0};
    AUTO_JSON json_t *args = NULL;
    TRY(read_case(node, &test, error));
    TRY(test.args == NULL ? STATUS_OK : yaml_to_json(test.args, &args, error));
    if (test.profile != NULL && policy_profile_named(run->policy, test.profile) == NULL) {
        return yaml_fail(node, error, "the policy has no profile \"%s\"", test.profile);
    }
    struct policy_action action = {
        .agent = test.agent,
        .profile = policy_profile_of(run->policy, test.agent, test.profile),
        .tool = test.tool,
        .args = args,
        .sender = (enum policy_sender)test.sender,
    };
    struct policy_facts facts = {test.spending, test.spending_count};
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(yaml_at(node, policy_file_decide(run->policy, action, &facts, &decision, error), error));
    TRY(note_reached(run, action.profile, &decision, error));
    if (test.changes != NULL && decision.effect != POLICY_DENY) {
        TRY(decide_changes(run->policy, &action, test.changes, &decision, error));
        TRY(note_reached(run, action.profile, &decision, error));
    }
    AUTO_BUFFER struct buffer difference = buffer_make(2 * YAML_EXPANDED_LIMIT);
    TRY(compare(&test, &decision, &difference, error));
    if (difference.length == 0) {
        run->passed++;
        return STATUS_OK;
    }
    return json_push(run->failures,
                     json_pack("{ss sI sI ss so}", "name",
                               test.name == NULL ? test.tool : test.name, "line",
                               (json_int_t)node->line, "column", (json_int_t)node->column,
                               "problem", buffer_text(&difference), "decision",
                               policy_decision_to_json(run->policy, &decision)),
                     error);
}

static enum status list_unreached(struct test_run *run, struct error *error)
{
    const struct policy_profile *profile = NULL;
    for (size_t index = 0; (profile = policy_profile_at(run->policy, index)) != NULL; index++) {
        const struct policy_rule_info *rule = NULL;
        for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
            if (json_object_get(run->reached, place_of(rule).text) != NULL) {
                continue;
            }
            TRY(json_put(run->reached, place_of(rule).text, json_false(), error));
            TRY(json_push(run->unreached,
                          json_pack("{ss ss sI}", "id", rule->id, "profile", profile->name, "line",
                                    (json_int_t)rule->line),
                          error));
        }
    }
    return STATUS_OK;
}

static enum status run_file(const char *path, struct test_run *run, struct error *error)
{
    struct keys {
        const struct yaml_node *policy;
        const struct yaml_node *tests;
    };
    static const struct yaml_field fields[] = {
        {YAML_FIELD("policy", YAML_AS_NODE, struct keys, policy), .required = true},
        {YAML_FIELD("tests", YAML_AS_NODE, struct keys, tests), .required = true},
    };
    AUTO_BUFFER struct buffer text = {0};
    AUTO_YAML struct yaml_file file = {0};
    struct keys keys = {0};
    struct slice name;
    struct file_path folder;
    TRY(policy_file_read(path, &text, error));
    TRY(yaml_parse(buffer_slice(&text), path, &file, error));
    if (yaml_get(file.root, "profiles") != NULL) {
        return fail(error, STATUS_INVALID,
                    "%s is a policy; give a file of tests, with the keys policy and tests", path);
    }
    TRY(yaml_read_fields(file.root, fields, COUNT_OF(fields), &keys, error));
    TRY(yaml_read_slice(keys.policy, &name, error));
    TRY(file_path_format(&folder, error, "%s", path));
    TRY(file_path_resolve(&run->policy_path, dirname(folder.text), name.data, error));
    TRY(policy_file_load(run->policy_path.text, &run->policy, NULL, error));
    if (yaml_item_count(keys.tests) == 0) {
        return yaml_fail(keys.tests, error, "there are no tests");
    }
    for (size_t at = 0; at < yaml_item_count(keys.tests); at++) {
        TRY(run_case(run, yaml_item(keys.tests, at), error));
    }
    return list_unreached(run, error);
}

static void print_report(const char *path, const struct test_run *run)
{
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (run->failures, index, item) {
        print_styled(stdout, PRINT_BAD, "%s:%lld:%lld: FAIL %s: %s\n", path,
                     (long long)json_get_integer(item, "line"),
                     (long long)json_get_integer(item, "column"), json_get_text(item, "name"),
                     json_get_text(item, "problem"));
        print_styled(stdout, PRINT_PLAIN, "  %s\n",
                     json_get_text(json_object_get(item, "decision"), "reason"));
    }
    json_array_foreach (run->unreached, index, item) {
        print_styled(stdout, PRINT_WARNING, "%s:%lld: no test reached rule \"%s\"\n",
                     run->policy_path.text, (long long)json_get_integer(item, "line"),
                     json_get_text(item, "id"));
    }
    size_t failed = json_array_size(run->failures);
    print_styled(stdout, failed == 0 ? PRINT_GOOD : PRINT_BAD, "%zu passed, %zu failed.\n",
                 run->passed, failed);
}

static enum status run(struct cli_call *call, struct error *error)
{
    CLEANUP(test_run_release)
    struct test_run tests = {
        .failures = json_array(), .reached = json_object(), .unreached = json_array()};
    TRY(run_file(call->operands.items[0], &tests, error));
    size_t failed = json_array_size(tests.failures);
    bool passes =
        failed == 0 && (json_array_size(tests.unreached) == 0 || !cli_has(call, "strict"));
    call->exit_code = passes ? CLI_SUCCESS : CLI_FAILURE;
    if (!cli_has(call, "json")) {
        print_report(call->operands.items[0], &tests);
        return STATUS_OK;
    }
    AUTO_JSON json_t *report =
        json_pack("{sb sI sI sO sO}", "ok", passes, "passed", (json_int_t)tests.passed, "failed",
                  (json_int_t)failed, "failures", tests.failures, "unreached", tests.unreached);
    return print_json(report, error);
}

const struct cli_command COMMAND_POLICY_TEST = {
    .name = "policy test",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Run a policy's tests, and list the rules that none reached",
    .details = "FILE names the policy, from its own folder, and lists the tests:\n\n"
               "  policy: policy.yaml\n"
               "  tests:\n"
               "    - {name: no pushing, agent: coder, tool: shell,\n"
               "       args: {command: git push}, expect: deny, rules: [no-push]}",
    .options = {{.name = "strict", .help = "fail if a rule is not reached"}, CLI_OPTION_JSON},
    .run = run,
};
