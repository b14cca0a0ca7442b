#include "approvals/query/suggest.h"

#include "approvals/query/history.h"
#include "approvals/query/suggest_rules.h"
#include "base/text.h"
#include "base/yaml.h"

enum answer {
    UNANSWERED,
    APPROVED,
    OPPOSED,
};

struct trial {
    json_t *candidate; /* borrowed: its "profile", its "rule", and how often it was "seen" */
    struct policy *policy;
    char *caution;
    int64_t saved;
    bool is_opposed;
};

struct suggester {
    const struct snapshot *snapshot;
    json_t *candidates; /* by a key that tells them apart */
    struct trial *trials;
    size_t trial_count;
};

static void suggester_release(struct suggester *suggester)
{
    for (size_t at = 0; at < suggester->trial_count; at++) {
        cleanup_policy(&suggester->trials[at].policy);
        free(suggester->trials[at].caution);
    }
    free(suggester->trials);
    json_decref(suggester->candidates);
}

static enum answer answer_to(const struct action *action)
{
    if (action->status == ACTION_REJECTED || action->superseded_by != NULL) {
        return OPPOSED;
    }
    const char *gate = ACTION_GATE_NAMES[action_first_gate(action)];
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        if (audit_entry_is(entry, RECORD_VOTED) &&
            slice_is(json_get_slice(entry->record, "gate"), gate) &&
            !slice_is(json_get_slice(entry->record, "status"),
                      ACTION_STATUS_NAMES[ACTION_PENDING])) {
            return APPROVED;
        }
    }
    return UNANSWERED;
}

static enum status decide(const struct policy *policy, const struct principal *agent,
                          const struct action *action, struct policy_action *asked,
                          enum policy_effect *effect, struct error *error)
{
    *asked = (struct policy_action){
        .agent = agent->name,
        .profile = policy_profile_of(policy, agent->name, agent->profile),
        .tool = action->tool,
        .args = action->args,
        .sender = action_sender(action),
    };
    AUTO_DECISION struct policy_decision decision = {0};
    TRY(policy_decide(policy, asked, NULL, &decision, error));
    /* A budget that ran out caused the prompt, and was meant to. */
    *effect = decision.charge_count > 0 ? POLICY_DENY : decision.effect;
    return STATUS_OK;
}

/* The action's agent if people answered it and the policy in force would still ask; else NULL. */
static enum status agent_if_asked(const struct suggester *suggester, const struct action *action,
                                  const struct principal **agent, struct policy_action *asked,
                                  struct error *error)
{
    enum policy_effect effect = POLICY_DENY;
    *agent = snapshot_find(suggester->snapshot, action->agent);
    if (*agent != NULL && action->args != NULL && !plan_is_tool(action->tool) &&
        answer_to(action) != UNANSWERED) {
        TRY(decide(suggester->snapshot->policy, *agent, action, asked, &effect, error));
    }
    *agent = effect == POLICY_ASK ? *agent : NULL;
    return STATUS_OK;
}

static enum status count_candidate(struct suggester *suggester, const struct policy_action *asked,
                                   json_t *rule, json_t **candidate, struct error *error)
{
    AUTO_BUFFER struct buffer key = buffer_make(64 * KIB);
    buffer_printf(&key, "%s %s ", asked->profile->name, asked->tool);
    json_append_canonical(&key, rule);
    TRY(buffer_check(&key, error));
    *candidate = json_object_get(suggester->candidates, key.data);
    if (*candidate == NULL) {
        *candidate = json_pack("{ss s{ss ss}}", "profile", asked->profile->name, "rule", "effect",
                               "allow", "tool", asked->tool);
        TRY(json_put(suggester->candidates, key.data, *candidate, error));
        if (json_object_update(json_object_get(*candidate, "rule"), rule) != 0) {
            return fail_memory(error);
        }
    }
    return json_put(*candidate, "seen", json_integer(json_get_integer(*candidate, "seen") + 1),
                    error);
}

static enum status collect(void *context, const struct action *action, struct error *error)
{
    struct suggester *suggester = context;
    const struct principal *agent = NULL;
    struct policy_action asked;
    TRY(agent_if_asked(suggester, action, &agent, &asked, error));
    if (agent == NULL || answer_to(action) != APPROVED) {
        return STATUS_OK;
    }
    /* A rule that allowed a write to a draft would also waive the review of that file. */
    if (asked.profile->writes == POLICY_WRITES_DRAFT && tool_of(asked.tool)->is_change_set) {
        return STATUS_OK;
    }
    json_t *candidate = NULL;
    if (tool_in_profile(asked.profile, asked.tool)->kind == TOOL_OTHER) {
        AUTO_JSON json_t *any = json_object();
        TRY(count_candidate(suggester, &asked, any, &candidate, error));
        json_t *rule = json_object_get(candidate, "rule");
        AUTO_JSON json_t *conditions = json_incref(json_object_get(rule, "args"));
        TRY(suggest_rules_widen(&conditions, asked.args, error));
        return json_put(rule, "args", TAKE(conditions), error);
    }
    AUTO_JSON json_t *rules = json_array();
    TRY(suggest_rules_for_call(suggester->snapshot->policy, &asked, rules, error));
    for (size_t at = 0; at < json_array_size(rules); at++) {
        TRY(count_candidate(suggester, &asked, json_array_get(rules, at), &candidate, error));
    }
    return STATUS_OK;
}

static enum status load_with(json_t *file, const json_t *candidate, struct policy **policy,
                             struct string_list *warnings, struct error *error)
{
    AUTO_JSON json_t *copy = NULL;
    TRY(json_yield(&copy, json_deep_copy(file), error));
    if (candidate != NULL) {
        json_t *profiles = json_object_get(copy, "profiles");
        const char *name = json_get_text(candidate, "profile");
        if (profiles == NULL) {
            return fail(error, STATUS_INVALID, "the one-agent form has no rules");
        }
        if (!json_is_object(json_object_get(profiles, name))) {
            TRY(json_put(profiles, name, json_object(), error));
        }
        json_t *profile = json_object_get(profiles, name);
        if (!json_is_array(json_object_get(profile, "rules"))) {
            json_t *only = json_object_get(profile, "rules");
            TRY(json_put(profile, "rules", json_pack("[O*]", json_is_object(only) ? only : NULL),
                         error));
        }
        TRY(json_push(json_object_get(profile, "rules"),
                      json_incref(json_object_get(candidate, "rule")), error));
    }
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    json_append(&text, copy);
    TRY(buffer_check(&text, error));
    return policy_load_logged(buffer_slice(&text), "", policy, warnings, error);
}

static const char *words_of(const char *warning)
{
    const char *start = strstr(warning, "warning: ");
    return start == NULL ? warning : start + strlen("warning: ");
}

/* Whether a file could hold the rule as it is printed. */
static enum status check_spelling(const json_t *candidate, struct error *error)
{
    AUTO_JSON json_t *file = json_pack("{si s{s{s[O]}}}", "version", 1, "profiles", "trial",
                                       "rules", json_object_get(candidate, "rule"));
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    AUTO_POLICY struct policy *policy = NULL;
    json_append(&text, file);
    TRY(buffer_check(&text, error));
    return policy_load(buffer_slice(&text), "", &policy, NULL, error);
}

static enum status prepare(struct trial *trial, json_t *file, const struct string_list *known,
                           struct error *error)
{
    AUTO_STRINGS struct string_list warnings = {0};
    enum status status = check_spelling(trial->candidate, error);
    if (status == STATUS_OK) {
        status = load_with(file, trial->candidate, &trial->policy, &warnings, error);
    }
    for (size_t at = 0; at < warnings.count && trial->caution == NULL; at++) {
        bool is_known = false;
        for (size_t old = 0; old < known->count; old++) {
            is_known |= strcmp(words_of(known->items[old]), words_of(warnings.items[at])) == 0;
        }
        if (!is_known && (trial->caution = strdup(words_of(warnings.items[at]))) == NULL) {
            return fail_memory(error);
        }
    }
    /* A rule that the loader refuses is simply not suggested. */
    return status_is_fault(status) ? status : STATUS_OK;
}

static int most_seen_first(const void *left, const void *right)
{
    int64_t difference = json_get_integer(((const struct trial *)right)->candidate, "seen") -
                         json_get_integer(((const struct trial *)left)->candidate, "seen");
    return (difference > 0) - (difference < 0);
}

static int most_saved_first(const void *left, const void *right)
{
    int64_t difference = ((const struct trial *)right)->saved - ((const struct trial *)left)->saved;
    return (difference > 0) - (difference < 0);
}

static enum status read_policy(const struct transaction *transaction, json_t **json,
                               struct error *error)
{
    AUTO_ENTRY struct audit_entry entry = {0};
    AUTO_BUFFER struct buffer text = buffer_make(POLICY_SIZE_LIMIT);
    AUTO_YAML struct yaml_file file = {0};
    TRY(record_load(transaction->store, transaction->head.policy_record, &entry, error));
    TRY(snapshot_policy_text(&entry, &text, error));
    TRY(yaml_parse(buffer_slice(&text), "the policy in force", &file, error));
    return yaml_to_json(file.root, json, error);
}

static enum status prepare_trials(const struct transaction *transaction,
                                  struct suggester *suggester, int64_t fewest, struct error *error)
{
    const char *key = NULL;
    json_t *candidate = NULL;
    json_object_foreach (suggester->candidates, key, candidate) {
        const json_t *args = json_object_get(json_object_get(candidate, "rule"), "args");
        if (json_get_integer(candidate, "seen") < fewest ||
            (args != NULL && json_object_size(args) == 0)) {
            continue;
        }
        struct trial *trial = LIST_PUSH(suggester->trials, suggester->trial_count);
        if (trial == NULL) {
            return fail_memory(error);
        }
        trial->candidate = candidate;
    }
    if (suggester->trial_count == 0) {
        return STATUS_OK;
    }
    qsort(suggester->trials, suggester->trial_count, sizeof *suggester->trials, most_seen_first);
    AUTO_JSON json_t *file = NULL;
    AUTO_POLICY struct policy *unchanged = NULL;
    AUTO_STRINGS struct string_list known = {0};
    TRY(read_policy(transaction, &file, error));
    TRY(load_with(file, NULL, &unchanged, &known, error));
    for (size_t at = 0; at < suggester->trial_count && at < SUGGEST_MOST_TRIED; at++) {
        TRY(prepare(&suggester->trials[at], file, &known, error));
    }
    return STATUS_OK;
}

static enum status try_all(void *context, const struct action *action, struct error *error)
{
    struct suggester *suggester = context;
    const struct principal *agent = NULL;
    struct policy_action asked;
    TRY(agent_if_asked(suggester, action, &agent, &asked, error));
    for (size_t at = 0; agent != NULL && at < suggester->trial_count; at++) {
        struct trial *trial = &suggester->trials[at];
        enum policy_effect effect = POLICY_DENY;
        if (trial->policy != NULL) {
            TRY(decide(trial->policy, agent, action, &asked, &effect, error));
        }
        trial->saved += effect == POLICY_ALLOW && answer_to(action) == APPROVED;
        trial->is_opposed |= effect == POLICY_ALLOW && answer_to(action) == OPPOSED;
    }
    return STATUS_OK;
}

/* The pattern's text before its star, if it ends in one; else empty. */
static struct slice stem_of(const struct trial *trial, struct slice *pattern)
{
    const json_t *rule = json_object_get(trial->candidate, "rule");
    *pattern = json_get_text(rule, "path") != NULL
                   ? json_get_slice(rule, "path")
                   : json_slice(json_array_get(json_object_get(rule, "command"), 0));
    return slice_upto(*pattern, slice_ends_with(*pattern, "*") ? pattern->length - 1 : 0);
}

/* A wildcard must be harmless, and save more than any exact rule beneath it. */
static bool is_too_wide(const struct suggester *suggester, const struct trial *trial)
{
    struct slice pattern;
    struct slice stem = stem_of(trial, &pattern);
    for (size_t at = 0; stem.length > 0 && at < suggester->trial_count; at++) {
        const struct trial *other = &suggester->trials[at];
        if (stem_of(other, &pattern).length == 0 && other->saved >= trial->saved &&
            slice_equal(slice_upto(pattern, stem.length), stem)) {
            return true;
        }
    }
    return stem.length > 0 && trial->caution != NULL;
}

enum status suggest_from_history(const struct transaction *transaction,
                                 const struct audit_range *range, int64_t fewest,
                                 json_t **suggestions, struct error *error)
{
    CLEANUP(suggester_release)
    struct suggester suggester = {.snapshot = transaction->snapshot, .candidates = json_object()};
    TRY(history_walk(transaction, range, 0, collect, &suggester, error));
    TRY(prepare_trials(transaction, &suggester, fewest, error));
    TRY(json_yield(suggestions, json_array(), error));
    if (suggester.trial_count == 0) {
        return STATUS_OK;
    }
    TRY(history_walk(transaction, range, 0, try_all, &suggester, error));
    qsort(suggester.trials, suggester.trial_count, sizeof *suggester.trials, most_saved_first);
    for (size_t at = 0; at < suggester.trial_count; at++) {
        const struct trial *trial = &suggester.trials[at];
        if (trial->saved >= fewest && !trial->is_opposed && !is_too_wide(&suggester, trial)) {
            TRY(json_push(*suggestions,
                          json_pack("{sO sO sI ss*}", "profile",
                                    json_object_get(trial->candidate, "profile"), "rule",
                                    json_object_get(trial->candidate, "rule"), "prompts_saved",
                                    (json_int_t)trial->saved, "caution", trial->caution),
                          error));
        }
    }
    return STATUS_OK;
}
