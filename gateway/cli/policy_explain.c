#include "base/clock.h"
#include "base/file.h"
#include "gateway/cli/commands.h"
#include "gateway/cli/policy_file.h"
#include "gateway/cli/print.h"
#include "policy/request/explain.h"

#define LARGEST_REQUEST (8 * MIB)

static enum status read_request(json_t **request, struct error *error)
{
    /* All that POST /v1/actions takes, so that one body serves for both; and `sent_by`. */
    static const struct json_field fields[] = {
        {"tool", KIND_STRING, true, 0},          {"args", KIND_OBJECT, false, 0},
        {"enforcement", KIND_STRING, false, 0},  {"reason", KIND_STRING, false, 0},
        {"on_behalf_of", KIND_STRING, false, 0}, {"conversation", KIND_STRING, false, 0},
        {"sent_by", KIND_STRING, false, 0},
    };
    AUTO_BUFFER struct buffer text = buffer_make(LARGEST_REQUEST);
    if (isatty(STDIN_FILENO)) {
        fputs("Type an action, such as {\"tool\": \"shell\", \"args\": {\"command\": \"ls\"}}, and "
              "then Ctrl-D.\n",
              stderr);
    }
    TRY(file_read_fd(STDIN_FILENO, &text, error));
    TRY(json_parse_strict(buffer_slice(&text), request, error));
    return json_check_fields(*request, fields, COUNT_OF(fields), error);
}

static void print_names(const struct string_list *names, const char *separator)
{
    for (size_t at = 0; at < names->count; at++) {
        printf("%s%s", at == 0 ? "" : separator, names->items[at]);
    }
}

static void print_requirement(const struct policy_requirement *requirement)
{
    printf("  needs        %lld approval%s from ", (long long)requirement->quorum,
           requirement->quorum == 1 ? "" : "s");
    print_names(&requirement->groups, " or ");
    printf("%s, within %s", requirement->groups.count == 0 ? "any approver" : "",
           clock_format_span(requirement->expires_ms).text);
    const char *separator = ", via ";
    for (size_t via = 0; via < COUNT_OF(POLICY_VIA_NAMES); via++) {
        if ((requirement->vias >> via & 1) != 0) {
            printf("%s%s", separator, POLICY_VIA_NAMES[via]);
            separator = " or ";
        }
    }
    if (requirement->escalate_after_ms != 0) {
        printf("; after %s also from ", clock_format_span(requirement->escalate_after_ms).text);
        print_names(&requirement->escalate_groups, " or ");
    }
    putchar('\n');
}

static void print_decision(const char *path, const struct policy_profile *profile,
                           const struct policy_decision *decision)
{
    static const enum print_style styles[] = {
        [POLICY_DENY] = PRINT_BAD, [POLICY_ASK] = PRINT_WARNING, [POLICY_ALLOW] = PRINT_GOOD};
    print_styled(stdout, styles[decision->effect], "%s", POLICY_EFFECT_NAMES[decision->effect]);
    print_styled(stdout, PRINT_PLAIN, ": %s\n", decision->reason);
    if (profile == NULL) {
        return;
    }
    printf("  profile      %s\n", profile->name);
    const struct policy_rule_info *rule = NULL;
    for (size_t at = 0; (rule = policy_rule_at(profile, at)) != NULL; at++) {
        if (string_list_has(&decision->rules, slice_of(rule->id))) {
            print_styled(stdout, PRINT_PLAIN, "  rule         %s (%s:%zu)\n", rule->id, path,
                         rule->line);
        }
    }
    for (size_t at = 0; at < decision->requirement_count; at++) {
        print_requirement(decision->requirements[at]);
    }
    for (size_t at = 0; at < decision->charge_count; at++) {
        const struct policy_charge *charge = &decision->charges[at];
        printf("  budget       takes %.15g of %.15g per %s, if that much is left\n", charge->amount,
               charge->maximum, clock_format_span(charge->window_ms).text);
    }
    if (decision->effect != POLICY_DENY) {
        printf("  enforcement  %s\n", POLICY_ENFORCEMENT_NAMES[decision->enforcement]);
    }
}

static enum status run(struct cli_call *call, struct error *error)
{
    const char *path = call->operands.items[0];
    const char *agent = cli_value(call, "agent");
    const char *fallback = cli_value(call, "profile");
    if (agent == NULL && fallback == NULL) {
        return cli_misuse(call, error, "give --agent, or --profile");
    }
    AUTO_POLICY struct policy *policy = NULL;
    TRY(policy_file_load(path, &policy, NULL, error));
    if (fallback != NULL && policy_profile_named(policy, fallback) == NULL) {
        return fail(error, STATUS_NOT_FOUND, "%s has no profile \"%s\"", path, fallback);
    }
    AUTO_JSON json_t *request = NULL;
    enum status status = read_request(&request, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "the action on stdin");
    }
    const char *expected = json_get_text(request, "enforcement");
    int index = text_index_of(slice_of(expected), POLICY_ENFORCEMENT_NAMES,
                              COUNT_OF(POLICY_ENFORCEMENT_NAMES));
    if (expected != NULL && index < 0) {
        return fail(error, STATUS_INVALID, "\"enforcement\" is sandbox, gateway or caller");
    }
    enum policy_sender sender = POLICY_SENT_BY_AGENT;
    TRY(policy_read_sender(request, &sender, error));
    enum policy_enforcement enforcement = (enum policy_enforcement)index;
    struct policy_action action = {
        .agent = agent,
        .profile = policy_profile_of(policy, agent, fallback),
        .tool = json_get_text(request, "tool"),
        .args = json_object_get(request, "args"),
        .enforcement = expected == NULL ? NULL : &enforcement,
        .sender = sender,
    };
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_file_decide(policy, action, NULL, &decision, error));
    if (cli_has(call, "json")) {
        AUTO_JSON json_t *object = policy_decision_to_json(policy, &decision);
        return print_json(object, error);
    }
    print_decision(path, action.profile, &decision);
    return STATUS_OK;
}

const struct cli_command COMMAND_POLICY_EXPLAIN = {
    .name = "policy explain",
    .operands = "FILE",
    .fewest_operands = 1,
    .most_operands = 1,
    .summary = "Show how a policy decides an action, and why",
    .details = "Reads the action on stdin, and exits with 0 whatever the effect. Budgets count as\n"
               "unspent. For example:\n\n"
               "  echo '{\"tool\": \"shell\", \"args\": {\"command\": \"git push\"}}' |\n"
               "    assent policy explain policy.yaml --agent coder\n\n"
               "For an http_request that code makes in the sandbox, add \"sent_by\": \"code\", or\n"
               "\"code_with_secret\" if a secret's placeholder covers its host.",
    .options =
        {
            {.name = "agent", .value = "A", .help = "the agent that asks"},
            {.name = "profile", .value = "P", .help = "its profile, if the file does not name it"},
            CLI_OPTION_JSON,
        },
    .run = run,
};
