#include "policy/decision_builder.h"

#include <math.h>

#include "policy/plan/placeholder.h"

#define LONGEST_REASON (64 * KIB)

/* Budgets are compared in millionths, so that 0.1 + 0.2 fits one of 0.3. */
#define BUDGET_PARTS 1e6

enum mark {
    MARK_MATCHED = 1,
    MARK_ARGUMENTS_HOLD = 2,
    MARK_ARGUMENTS_FAIL = 4,
};

/* The gravest finding gives the effect, and the first of those the reason. */
enum gravity {
    GRAVITY_NONE = 0,
    GRAVITY_ALLOWED_BY_DEFAULT,
    GRAVITY_ALLOWED_BY_RULE,
    GRAVITY_ASKED_BY_DEFAULT,
    GRAVITY_ASKED_IN_DOUBT,
    GRAVITY_ASKED_BY_RULE,
    GRAVITY_DENIED_BY_RULE,
    GRAVITY_EXCLUDED,
};

void decision_builder_release(struct decision_builder *builder)
{
    json_decref(builder->decoded_args);
    free(builder->marks);
    free(builder->matched);
    buffer_release(&builder->reason);
}

void policy_decision_release(struct policy_decision *decision)
{
    string_list_release(&decision->rules);
    string_list_release(&decision->exhausted);
    free(decision->reason);
    free(decision->requirements);
    free(decision->charges);
    json_decref(decision->steps);
    *decision = (struct policy_decision){0};
}

/* True if the finding is the gravest so far. The caller then writes its reason. */
static bool takes_lead(struct decision_builder *builder, enum gravity gravity)
{
    builder->finding_count++;
    if ((int)gravity <= builder->gravity) {
        return false;
    }
    builder->gravity = (int)gravity;
    builder->reason.limit = LONGEST_REASON;
    buffer_reset(&builder->reason);
    return true;
}

void decision_builder_note(struct decision_builder *builder, enum policy_effect effect,
                           const char *noun, struct slice text, const char *format, ...)
{
    builder->needs_profile_approval = builder->needs_profile_approval || effect == POLICY_ASK;
    if (takes_lead(builder, effect == POLICY_DENY ? GRAVITY_EXCLUDED : GRAVITY_ASKED_IN_DOUBT)) {
        buffer_printf(&builder->reason, "%s ", noun);
        reason_quote(&builder->reason, text);
        buffer_append_byte(&builder->reason, ' ');
        va_list values;
        va_start(values, format);
        buffer_vprintf(&builder->reason, format, values);
        va_end(values);
    }
}

bool decision_builder_denies(const struct decision_builder *builder)
{
    return builder->gravity >= GRAVITY_DENIED_BY_RULE;
}

/* False if the action names no amount that could be charged. */
static bool amount_of(const struct decision_builder *builder, const struct rule *rule,
                      double *amount)
{
    *amount = 1;
    if (rule->info.budget_sum != NULL) {
        const json_t *value = argument_find(builder->args, rule->info.budget_sum);
        *amount = json_is_number(value) ? json_number_value(value) : -1;
    }
    return builder->args != NULL && *amount >= 0;
}

static bool is_within_budget(const struct decision_builder *builder, const struct rule *rule)
{
    double total = 0;
    if (!amount_of(builder, rule, &total)) {
        return false;
    }
    for (size_t at = 0; builder->facts != NULL && at < builder->facts->spending_count; at++) {
        if (strcmp(builder->facts->spending[at].rule, rule->info.id) == 0) {
            total += builder->facts->spending[at].spent;
        }
    }
    return round(total * BUDGET_PARTS) <= round(rule->info.budget_maximum * BUDGET_PARTS);
}

/* One subject's walk through the index. */
struct weighing {
    struct decision_builder *builder;
    const struct subject *subject;
    struct finding finding;
    bool
        meets_budget; /* a rule with one is about this subject, whether or not it lets it through */
    enum gravity gravity;
    enum status status;
    struct error *error;
};

/* Every command of a script shares the action's arguments, so their answer is kept. */
static enum status arguments_hold(struct weighing *weighing, size_t number, bool *hold)
{
    struct decision_builder *builder = weighing->builder;
    const struct rule *rule = &builder->profile->rules->items[number];
    bool are_shared = weighing->subject->args == builder->args;
    unsigned known = builder->marks[number] & (MARK_ARGUMENTS_HOLD | MARK_ARGUMENTS_FAIL);
    if (are_shared && known != 0) {
        *hold = known == MARK_ARGUMENTS_HOLD;
        return STATUS_OK;
    }
    bool is_exhausted = false;
    TRY(rule_match_arguments(rule, weighing->subject->args, hold, &is_exhausted, weighing->error));
    if (are_shared) {
        builder->marks[number] |= *hold ? MARK_ARGUMENTS_HOLD : MARK_ARGUMENTS_FAIL;
    }
    return is_exhausted ? string_list_include(&builder->decision->exhausted,
                                              slice_of(rule->info.id), weighing->error)
                        : STATUS_OK;
}

static enum status note_matched(struct decision_builder *builder, size_t number,
                                struct error *error)
{
    if ((builder->marks[number] & MARK_MATCHED) != 0) {
        return STATUS_OK;
    }
    size_t *added = LIST_PUSH(builder->matched, builder->matched_count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = number;
    builder->marks[number] |= MARK_MATCHED;
    return STATUS_OK;
}

/* In a sketch: whether the rule looks at what only the run of an earlier step will tell. */
static bool reads_unknown(const json_t *sketched, const struct rule *rule,
                          const struct subject *subject)
{
    for (size_t at = 0; at < rule->argument_count; at++) {
        if (placeholder_touches(sketched, rule->arguments[at].key)) {
            return true;
        }
    }
    return (rule->methods.count > 0 && placeholder_touches(sketched, "method")) ||
           (rule->url_paths.count > 0 && placeholder_touches(sketched, "url")) ||
           (rule->host_texts.count > 0 && subject->url == NULL);
}

static bool is_passed_over(const struct decision_builder *builder, const struct rule *rule,
                           const struct subject *subject)
{
    return (builder->distrusts && rule->info.effect == POLICY_ALLOW && !rule->takes_untrusted) ||
           (builder->sketched != NULL && reads_unknown(builder->sketched, rule, subject));
}

/*
 * A question about a draft's files is put once, with their diff, and not at each write. By then the
 * path is known too, but of a write's other arguments nothing is.
 */
static bool waits_for_submission(const struct decision_builder *builder, const struct rule *rule,
                                 const struct subject *subject, enum match match)
{
    enum tool_kind kind = tool_decided_kind(subject_tool(subject));
    bool asks = rule->info.effect == POLICY_ASK || match == MATCH_MAYBE;
    kind = subject->is_implied ? TOOL_WRITE_FILE : kind; /* the edit that it is part of */
    bool is_never_submitted = subject->area == AREA_TEMPORARY && rule->paths.count > 0;
    return builder->writes_to_draft && asks && !is_never_submitted &&
           (kind == TOOL_SUBMIT_DRAFT || (kind == TOOL_WRITE_FILE && rule->argument_count == 0 &&
                                          rule_concerns_tool(rule, TOOLS[kind].name)));
}

static enum status weigh_rule(struct weighing *weighing, size_t number)
{
    static const enum gravity gravities[] = {
        [POLICY_DENY] = GRAVITY_DENIED_BY_RULE,
        [POLICY_ASK] = GRAVITY_ASKED_BY_RULE,
        [POLICY_ALLOW] = GRAVITY_ALLOWED_BY_RULE,
    };
    struct decision_builder *builder = weighing->builder;
    struct finding *finding = &weighing->finding;
    const struct rule *rule = &builder->profile->rules->items[number];
    const char *pattern = NULL;
    enum match match = is_passed_over(builder, rule, weighing->subject)
                           ? MATCH_NO
                           : rule_match(rule, weighing->subject, &pattern);
    bool holds =
        match != MATCH_NO && !waits_for_submission(builder, rule, weighing->subject, match);
    weighing->meets_budget |= holds && rule->info.budget_window_ms != 0;
    if (holds && rule->argument_count > 0 && !subject_is_connection(weighing->subject)) {
        TRY(arguments_hold(weighing, number, &holds));
    }
    if (holds && rule->info.budget_window_ms != 0 && !is_within_budget(builder, rule)) {
        finding->spent = finding->spent == NULL || rule < finding->spent ? rule : finding->spent;
        return STATUS_OK;
    }
    if (!holds) {
        return STATUS_OK;
    }

    /* Rules lie in the order of their ids, so the order in the file decides no tie. */
    enum gravity gravity =
        match == MATCH_MAYBE ? GRAVITY_ASKED_IN_DOUBT : gravities[rule->info.effect];
    if (gravity > weighing->gravity || (gravity == weighing->gravity && rule < finding->rule)) {
        weighing->gravity = gravity;
        *finding = (struct finding){rule, match, pattern, finding->spent};
    }
    builder->decision->unknowable = builder->decision->unknowable || match == MATCH_MAYBE;
    if (match == MATCH_MAYBE && rule->info.effect == POLICY_DENY) {
        builder->needs_profile_approval = true;
        return STATUS_OK;
    }
    return note_matched(builder, number, weighing->error);
}

static void visit_rule(size_t number, void *context)
{
    struct weighing *weighing = context;
    if (weighing->status == STATUS_OK) {
        weighing->status = weigh_rule(weighing, number);
    }
}

enum status decision_builder_weigh(struct decision_builder *builder, const struct subject *subject,
                                   struct slice source, enum fallback fallback, struct error *error)
{
    const struct policy_rules *rules = builder->profile->rules;
    if (builder->marks == NULL && (builder->marks = calloc(rules->count + 1, 1)) == NULL) {
        return fail_memory(error);
    }
    struct weighing weighing = {.builder = builder, .subject = subject, .error = error};
    rule_index_visit(&rules->index, subject, visit_rule, &weighing);
    TRY(weighing.status);
    if (weighing.finding.rule != NULL && takes_lead(builder, weighing.gravity)) {
        reason_of_rule(builder, subject, source, &weighing.finding);
    }

    /* A rule that only may apply does not stand in for the profile's own approvers. */
    if (fallback == FALLBACK_NOTHING ||
        (weighing.finding.rule != NULL && weighing.finding.match == MATCH_YES)) {
        return STATUS_OK;
    }
    if (builder->distrusts) {
        decision_builder_note(
            builder, POLICY_ASK, "The call of", slice_of(subject->tool),
            "would change something with untrusted data, which came from the network or "
            "an upstream server, so it needs approval.");
        return STATUS_OK;
    }
    if (fallback == FALLBACK_BY_CODE && weighing.meets_budget) {
        fallback = FALLBACK_PROFILE;
    }
    bool asks = fallback == FALLBACK_PROFILE
                    ? policy_asks_by_default(builder->profile, subject->tool)
                    : fallback != FALLBACK_ALLOW && fallback != FALLBACK_BY_CODE &&
                          fallback != FALLBACK_SUBMISSION;
    builder->needs_profile_approval = builder->needs_profile_approval || asks;
    if (takes_lead(builder, asks ? GRAVITY_ASKED_BY_DEFAULT : GRAVITY_ALLOWED_BY_DEFAULT)) {
        reason_of_fallback(builder, subject, source, &weighing.finding, fallback, asks);
    }
    return STATUS_OK;
}

enum status policy_decision_add_requirement(struct policy_decision *decision,
                                            const struct policy_requirement *requirement,
                                            struct error *error)
{
    for (size_t at = 0; at < decision->requirement_count; at++) {
        if (requirement_equal(decision->requirements[at], requirement)) {
            return STATUS_OK;
        }
    }
    const struct policy_requirement **added =
        LIST_PUSH(decision->requirements, decision->requirement_count);
    if (added == NULL) {
        return fail_memory(error);
    }
    *added = requirement;
    return STATUS_OK;
}

static enum status add_rule(struct decision_builder *builder, const struct rule *rule,
                            struct error *error)
{
    struct policy_decision *decision = builder->decision;
    TRY(string_list_add(&decision->rules, slice_of(rule->info.id), error));
    if (rule->info.effect == POLICY_ASK) {
        return policy_decision_add_requirement(decision, &rule->requirement, error);
    }
    if (rule->info.budget_window_ms == 0) {
        return STATUS_OK;
    }
    struct policy_charge *charge = LIST_PUSH(decision->charges, decision->charge_count);
    if (charge == NULL) {
        return fail_memory(error);
    }
    charge->rule = rule->info.id;
    charge->maximum = rule->info.budget_maximum;
    charge->window_ms = rule->info.budget_window_ms;
    amount_of(builder, rule, &charge->amount);
    return STATUS_OK;
}

static int compare_numbers(const void *left, const void *right)
{
    size_t first = *(const size_t *)left;
    size_t second = *(const size_t *)right;
    return (first > second) - (first < second);
}

enum status decision_builder_finish(struct decision_builder *builder, struct error *error)
{
    enum policy_effect effect = POLICY_DENY;
    if (!decision_builder_denies(builder)) {
        effect = builder->gravity >= GRAVITY_ASKED_BY_DEFAULT ? POLICY_ASK : POLICY_ALLOW;
    }
    if (builder->matched_count > 1) {
        qsort(builder->matched, builder->matched_count, sizeof *builder->matched, compare_numbers);
    }
    for (size_t at = 0; at < builder->matched_count; at++) {
        const struct rule *rule = &builder->profile->rules->items[builder->matched[at]];
        TRY(rule->info.effect == effect ? add_rule(builder, rule, error) : STATUS_OK);
    }
    if (effect == POLICY_ASK && builder->needs_profile_approval) {
        TRY(policy_decision_add_requirement(builder->decision, &builder->profile->approval, error));
    }
    builder->reason.limit = LONGEST_REASON;
    if (effect == POLICY_ALLOW && builder->finding_count != 1) {
        buffer_append_text(&builder->reason, builder->finding_count == 0
                                                 ? "Nothing was changed."
                                                 : " The rest of the action is allowed too.");
    }
    string_list_sort(&builder->decision->exhausted);
    TRY(buffer_take(&builder->reason, &builder->decision->reason, error));
    builder->decision->effect = effect;
    return STATUS_OK;
}

json_t *policy_decision_to_json(const struct policy *policy, const struct policy_decision *decision)
{
    return json_pack("{ss so so ss? sO*}", "effect", POLICY_EFFECT_NAMES[decision->effect], "rules",
                     json_from_strings(&decision->rules), "reason",
                     json_from_bytes(slice_of(decision->reason)), "policy", policy_hash(policy),
                     "steps", decision->steps);
}
