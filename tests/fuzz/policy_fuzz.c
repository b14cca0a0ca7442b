/*
 * A policy, and after a line of "%%" one action a line, as {tool, args, results?}, for its agent
 * `bot`. `results` fills in the steps of a plan. With no `tool`, it is a request that code makes.
 * Text that starts "# assent.yaml" is read as that.
 */
#include "base/text.h"
#include "base/url.h"
#include "gateway/config/config.h"
#include "policy/plan/plan.h"
#include "tests/fuzz/fixtures.h"
#include "tests/fuzz/fuzz.h"

#define FILE_NAME "policy.yaml"

static void check_decision(const struct policy *policy, const struct policy_decision *decision)
{
    insist(decision->effect != POLICY_ASK || decision->requirement_count > 0);
    for (size_t at = 0; at < decision->requirement_count; at++) {
        insist(decision->requirements[at]->quorum > 0 &&
               decision->requirements[at]->expires_ms > 0);
    }
    for (size_t at = 0; at < decision->charge_count; at++) {
        insist(decision->charges[at].amount >= 0);
    }
    AUTO_JSON json_t *shown = policy_decision_to_json(policy, decision);
    insist(json_get_slice(shown, "reason").length > 0);
    insist(text_is_valid(json_get_slice(shown, "reason")));
}

static enum policy_effect effect_of(const struct policy *policy, struct policy_action action)
{
    struct error error;
    AUTO_DECISION struct policy_decision decision = {0};
    if (accepted(policy_decide(policy, &action, NULL, &decision, &error))) {
        check_decision(policy, &decision);
    } else {
        insist(decision.effect == POLICY_DENY);
    }
    return decision.effect;
}

/* The verifier reads the arguments back from the log, and must come to what the gateway did. */
static void check_replay(const struct policy *policy, struct policy_action action,
                         enum policy_effect effect)
{
    struct error error;
    AUTO_BUFFER struct buffer text = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_JSON json_t *stored = NULL;
    AUTO_JSON json_t *again = NULL;
    json_append_canonical(&text, action.args);
    insist_ok(json_parse_stored(buffer_slice(&text), &stored, &error));
    insist_ok(policy_normalize(action.profile, action.tool, stored, &again, &error));
    insist(json_same(again, action.args));
    action.args = stored;
    insist(effect_of(policy, action) == effect);
}

static void check_named_paths(const struct policy_action *action)
{
    struct error error;
    AUTO_STRINGS struct string_list paths = {0};
    if (!accepted(policy_named_paths(action, "/srv/app", &paths, &error))) {
        return;
    }
    for (size_t at = 0; at < paths.count; at++) {
        struct slice path = slice_of(paths.items[at]);
        insist(at == 0 || strcmp(paths.items[at - 1], paths.items[at]) < 0);
        insist(text_is_valid(path) && !slice_starts_with(path, "/"));
        insist(!slice_starts_with(path, "../") && !fuzz_contains(path, "/../"));
    }
}

/* A plan is no way around what would be decided of a step that it spells out. */
static void check_steps(const struct policy *policy, struct policy_action action,
                        enum policy_effect effect, const json_t *results)
{
    struct error error;
    AUTO_FREE struct plan *plan = calloc(1, sizeof *plan);
    insist(plan != NULL);
    insist_ok(plan_read(action.args, plan, &error));
    for (size_t at = 0; at < plan->count; at++) {
        const struct plan_step *step = &plan->steps[at];
        AUTO_JSON json_t *filled = NULL;
        AUTO_JSON json_t *args = NULL;
        insist(!plan_set_has(&step->ancestors, at));
        if (accepted(plan_fill(step, results, &filled, &error)) &&
            accepted(policy_normalize(action.profile, step->tool, filled, &args, &error))) {
            action.tool = step->tool;
            action.args = args;
            insist(effect_of(policy, action) >= effect || !step->is_known);
        }
    }
}

/* Adding a change to a set never makes it easier to pass. */
static void check_changes(const struct policy *policy, const struct policy_action *action)
{
    struct error error;
    const struct policy_change changes[] = {
        {.path = json_get_text(action->args, "path")},
        {.path = json_get_text(action->args, "path"), .deleted = true},
        {.path = "out", .is_link = true},
    };
    enum policy_effect before = POLICY_ALLOW;
    for (size_t count = 1; count <= COUNT_OF(changes) && changes[0].path != NULL; count++) {
        AUTO_DECISION struct policy_decision decision = {0};
        insist_ok(policy_decide_changes(policy, action->profile, changes, count, NULL, &decision,
                                        &error));
        check_decision(policy, &decision);
        insist(decision.effect <= before);
        before = decision.effect;
    }
}

/* No rule is missed because the proxy does not inspect a host, or cannot read a connection. */
static void check_request_by_code(const struct policy *policy, struct policy_action action,
                                  json_t *sent)
{
    struct error error;
    AUTO_JSON json_t *args = NULL;
    AUTO_URL struct url url = {0};
    if (action.profile == NULL || !accepted(policy_normalize_by_code(sent, &args, &error)) ||
        !accepted(url_parse(json_get_slice(args, "url"), &url, &error))) {
        return;
    }
    action.tool = "http_request";
    action.args = args;
    action.sender = POLICY_SENT_BY_CODE;
    AUTO_DECISION struct policy_decision decision = {0};
    insist_ok(policy_decide(policy, &action, NULL, &decision, &error));
    check_decision(policy, &decision);
    bool is_ruled =
        decision.charge_count > 0 || (decision.effect != POLICY_ALLOW && decision.rules.count > 0);
    insist(!is_ruled || host_is_among(&action.profile->inspected_hosts, &url.host, url.port) ||
           host_is_among(&action.profile->denied_hosts, &url.host, url.port));

    AUTO_JSON json_t *connection =
        json_pack("{ss so}", "method", "CONNECT", "url",
                  json_sprintf("tcp://%s", host_label_of(&url.host, url.port).text));
    action.args = connection;
    insist(effect_of(policy, action) <= decision.effect);
    fuzz_reach();
}

static void check_action(const struct policy *policy, struct slice line)
{
    struct error error;
    AUTO_JSON json_t *request = NULL;
    AUTO_JSON json_t *args = NULL;
    struct policy_action action = {.agent = "bot",
                                   .profile = policy_profile_of(policy, "bot", NULL)};
    if (!accepted(json_parse_strict(line, &request, &error))) {
        return;
    }
    action.tool = json_get_slice(request, "tool").data;
    json_t *sent = json_object_get(request, "args");
    if (json_object_get(request, "tool") == NULL) {
        check_request_by_code(policy, action, sent);
        return;
    }
    if (!accepted(policy_normalize(action.profile, action.tool, sent, &args, &error))) {
        return;
    }
    action.args = args;
    enum policy_effect effect = effect_of(policy, action);
    if (action.profile == NULL) {
        insist(effect == POLICY_DENY);
        return;
    }
    check_replay(policy, action, effect);
    check_named_paths(&action);
    fuzz_reach();
    if (plan_is_tool(action.tool)) {
        check_steps(policy, action, effect, json_object_get(request, "results"));
    } else if (strcmp(action.tool, "write_file") == 0) {
        check_changes(policy, &action);
    }
    action.is_untrusted = true;
    insist(effect_of(policy, action) <= effect);
}

/* Loading reads no secret and starts no server. */
static void check_settings(struct slice text)
{
    struct error error;
    AUTO_CONFIG const struct config *config = NULL;
    fixture_write("assent.yaml", text);
    if (accepted(config_load(fixture_folder(), CONFIG_NO_SECRETS, &config, &error))) {
        AUTO_BUFFER struct buffer url = buffer_make(KIB);
        struct config_listen again;
        config_append_address(&url, &config->listen);
        struct slice address = slice_from(buffer_slice(&url), strlen("http://"));
        insist_ok(config_parse_listen(address, &again, &error));
        insist(strcmp(again.host, config->listen.host) == 0 && again.port == config->listen.port);
        insist(config->concurrent_runs > 0 && config->database != NULL);
        fuzz_reach();
    }
}

void fuzz_one(struct slice input)
{
    if (slice_starts_with(input, "# assent.yaml")) {
        check_settings(input);
        return;
    }
    struct error error;
    AUTO_POLICY struct policy *policy = NULL;
    AUTO_STRINGS struct string_list warnings = {0};
    if (!accepted(policy_load(fuzz_next_part(&input), FILE_NAME, &policy, &warnings, &error))) {
        insist(slice_starts_with(slice_of(error.message), FILE_NAME ":"));
        return;
    }
    for (size_t at = 0; at < warnings.count; at++) {
        insist(slice_starts_with(slice_of(warnings.items[at]), FILE_NAME ":"));
    }
    while (input.length > 0) {
        check_action(policy, fuzz_next_line(&input));
    }
}
