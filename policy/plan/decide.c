/*
 * Inspects a plan before any of it runs. A step that is known is decided as it will be. Any other
 * is sketched: decided with stand-ins, past the rules that read them, to find a sure denial.
 */
#include "policy/decision_builder.h"
#include "policy/plan/placeholder.h"
#include "policy/plan/plan.h"

/* To bash, a word that could be anything. */
#define STAND_IN "$UNKNOWN"

#define REASON_LIMIT (128 * KIB)

/* For the built-in arguments that not every text is fit for. NULL: an object. */
static const struct {
    const char *key;
    const char *text;
} FIT_STAND_INS[] = {
    {"path", "unknown"}, {"cwd", "."},           {"interpreter", "unknown"},
    {"method", "GET"},   {"content_base64", ""}, {"headers", NULL},
    {"form", NULL},
};

static enum status stand_in(void *context, const char *reference, json_t **value,
                            struct error *error)
{
    (void)context, (void)reference;
    return json_yield(value, json_string(STAND_IN), error);
}

static bool has_known_host(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    if (scheme_end == NULL) {
        return false;
    }
    const char *host = scheme_end + strlen("://");
    size_t length = (size_t)(host - url) + strcspn(host, "/?");
    return memmem(url, length, "UNKNOWN", strlen("UNKNOWN")) == NULL;
}

static enum status fit_stand_ins(const struct plan_step *step, json_t *args, struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(FIT_STAND_INS); at++) {
        const char *key = FIT_STAND_INS[at].key;
        const char *text = FIT_STAND_INS[at].text;
        bool is_fit = text == NULL && json_is_object(json_object_get(args, key));
        if (placeholder_touches(step->args, key) && !is_fit) {
            TRY(json_put(args, key, text == NULL ? json_object() : json_string(text), error));
        }
    }
    return STATUS_OK;
}

/* No text can stand in for a number or a hash, and no sure denial rests on one. */
static void drop_unknown_options(const struct tool *tool, const struct plan_step *step,
                                 json_t *args)
{
    for (const struct tool_argument *option = tool->arguments; option->field.name != NULL;
         option++) {
        if ((option->is_ours_only || option->field.kinds == KIND_BOOLEAN) &&
            placeholder_touches(step->args, option->field.name)) {
            json_object_del(args, option->field.name);
        }
    }
}

/* Leaves out a `url` whose host is not known. */
static enum status sketch(const struct policy_profile *profile, const struct plan_step *step,
                          json_t **args, struct error *error)
{
    struct placeholder_source source = {.look_up = stand_in, .keeps_words_bare = true};
    AUTO_JSON json_t *rough = NULL;
    TRY(placeholder_replace(step->args, &source, &rough, error));
    const struct tool *tool = tool_in_profile(profile, step->tool);
    enum tool_kind kind = tool->kind;
    TRY(kind == TOOL_OTHER ? STATUS_OK : fit_stand_ins(step, rough, error));
    drop_unknown_options(tool, step, rough);
    bool lacks_host = kind == TOOL_HTTP_REQUEST && placeholder_touches(step->args, "url") &&
                      !has_known_host(json_get_slice(rough, "url").data);
    if (lacks_host) {
        TRY(json_put(rough, "url", json_string("https://unknown.invalid/"), error));
    }
    TRY(policy_normalize(profile, step->tool, rough, args, error));
    if (lacks_host) {
        json_object_del(*args, "url");
    }
    return STATUS_OK;
}

static enum status args_of(const struct policy_profile *profile, const struct plan_step *step,
                           json_t **args, struct error *error)
{
    enum status status = step->is_known ? plan_known_args(profile, step, args, error)
                                        : sketch(profile, step, args, error);
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "step \"%s\"", step->id);
}

/* The gateway never learns for itself how a caller's tool went. */
static enum status check_parents(const struct policy_profile *profile, const struct plan *plan,
                                 const struct plan_step *step, struct error *error)
{
    for (size_t at = 0; at < plan->count; at++) {
        enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
        if (plan_set_has(&step->parents, at) &&
            policy_offers_tool(profile, plan->steps[at].tool, &enforcement) &&
            enforcement == POLICY_ENFORCED_BY_CALLER) {
            return fail(error, STATUS_INVALID,
                        "step \"%s\" cannot depend on step \"%s\", whose tool the caller runs",
                        step->id, plan->steps[at].id);
        }
    }
    return STATUS_OK;
}

enum status plan_normalize(const struct policy_profile *profile, json_t *args, json_t **normalized,
                           struct error *error)
{
    struct plan plan = {0};
    TRY(plan_read(args, &plan, error));
    AUTO_JSON json_t *copy = NULL;
    TRY(json_yield(&copy, json_deep_copy(args), error));
    for (size_t at = 0; at < plan.count; at++) {
        AUTO_JSON json_t *settled = NULL;
        TRY(check_parents(profile, &plan, &plan.steps[at], error));
        TRY(plan_check_order(&plan, at, error));
        TRY(args_of(profile, &plan.steps[at], &settled, error));
        if (plan.steps[at].is_plain) {
            TRY(json_put(json_array_get(json_object_get(copy, "steps"), at), "args", TAKE(settled),
                         error));
        }
    }
    return json_yield(normalized, TAKE(copy), error);
}

/* Leaves the step's arguments in `args`. */
static enum status decide_step(const struct policy_action *plan, const struct plan_step *step,
                               json_t **args, struct policy_decision *decision, struct error *error)
{
    TRY(args_of(plan->profile, step, args, error));
    const struct policy_action asked = {
        .agent = plan->agent,
        .profile = plan->profile,
        .tool = step->tool,
        .args = *args,
        .sketched = step->is_known ? NULL : step->args,
    };
    return policy_decide(NULL, &asked, NULL, decision, error);
}

static json_t *ids_of(const struct plan *plan, const struct plan_set *set)
{
    AUTO_JSON json_t *ids = json_array();
    for (size_t at = 0; at < plan->count; at++) {
        if (plan_set_has(set, at) &&
            json_array_append_new(ids, json_string(plan->steps[at].id)) != 0) {
            return NULL;
        }
    }
    return TAKE(ids);
}

struct inspection {
    struct policy_decision *decision;
    enum policy_effect effect;
    size_t asked_count;
    size_t open_count; /* of steps that are decided once their values are known */
    struct buffer reason;
};

static void inspection_release(struct inspection *inspection)
{
    buffer_release(&inspection->reason);
}

/* The first of the strictest steps gives the reason. */
static enum status weigh_step(struct inspection *inspection, const struct plan_step *step,
                              const struct policy_decision *own, struct error *error)
{
    struct policy_decision *decision = inspection->decision;
    if (own->effect < inspection->effect) {
        inspection->effect = own->effect;
        string_list_release(&decision->rules);
        buffer_reset(&inspection->reason);
        buffer_printf(&inspection->reason, "Step \"%s\" %s: %s", step->id,
                      own->effect == POLICY_DENY ? "is denied, so no step runs" : "needs approval",
                      own->reason);
    }
    inspection->asked_count += own->effect == POLICY_ASK;
    for (size_t at = 0; at < own->requirement_count; at++) {
        TRY(policy_decision_add_requirement(decision, own->requirements[at], error));
    }
    return own->effect == inspection->effect
               ? string_list_merge(&decision->rules, &own->rules, error)
               : STATUS_OK;
}

static enum status inspect_step(struct inspection *inspection, const struct policy_action *action,
                                const struct plan *plan, const struct plan_step *step,
                                struct error *error)
{
    AUTO_JSON json_t *args = NULL;
    AUTO_DECISION struct policy_decision own = {0};
    TRY(decide_step(action, step, &args, &own, error));
    bool is_decided = step->is_known || own.effect == POLICY_DENY;
    TRY(json_push(inspection->decision->steps,
                  json_pack("{ss so so ss? ss?}", "id", step->id, "after",
                            ids_of(plan, &step->parents), "uses", ids_of(plan, &step->sources),
                            "effect", is_decided ? POLICY_EFFECT_NAMES[own.effect] : NULL, "reason",
                            is_decided ? own.reason : NULL),
                  error));
    inspection->open_count += !is_decided;
    return is_decided ? weigh_step(inspection, step, &own, error) : STATUS_OK;
}

static enum status conclude(struct inspection *inspection, struct error *error)
{
    struct policy_decision *decision = inspection->decision;
    struct buffer *reason = &inspection->reason;
    if (inspection->effect == POLICY_ALLOW) {
        buffer_append_text(reason, "Every step whose arguments are known is allowed.");
    } else if (inspection->effect == POLICY_DENY) {
        decision->requirement_count = 0;
    } else if (inspection->asked_count > 1) {
        buffer_printf(reason, " In all, %zu steps need approval.", inspection->asked_count);
    }
    if (inspection->effect != POLICY_DENY && inspection->open_count > 0) {
        buffer_append_text(reason, " A step that uses results is decided once it has them.");
    }
    string_list_sort(&decision->rules);
    TRY(buffer_take(reason, &decision->reason, error));
    decision->effect = inspection->effect;
    return STATUS_OK;
}

enum status plan_decide(const struct policy_action *action, struct policy_decision *decision,
                        struct error *error)
{
    struct plan plan = {0};
    TRY(plan_read(action->args, &plan, error));
    decision->enforcement = POLICY_ENFORCED_BY_GATEWAY;
    TRY(json_yield(&decision->steps, json_array(), error));
    CLEANUP(inspection_release)
    struct inspection inspection = {decision, POLICY_ALLOW, .reason = buffer_make(REASON_LIMIT)};
    for (size_t at = 0; at < plan.count; at++) {
        TRY(inspect_step(&inspection, action, &plan, &plan.steps[at], error));
    }
    return conclude(&inspection, error);
}

enum status plan_named_paths(const struct policy_action *action, const char *workspace,
                             struct string_list *paths, struct error *error)
{
    struct plan plan = {0};
    TRY(plan_read(action->args, &plan, error));
    for (const struct plan_step *step = plan.steps; step < plan.steps + plan.count; step++) {
        AUTO_JSON json_t *args = NULL;
        AUTO_DECISION struct policy_decision own = {0};
        TRY(step->is_known ? decide_step(action, step, &args, &own, error) : STATUS_OK);
        if (own.effect != POLICY_ASK || own.enforcement != POLICY_ENFORCED_BY_SANDBOX) {
            continue;
        }
        const struct policy_action asked = {
            .agent = action->agent, .profile = action->profile, .tool = step->tool, .args = args};
        AUTO_STRINGS struct string_list named = {0};
        /* The diff that is shown of a write holds only while what it replaces is unchanged. */
        TRY(tool_of(step->tool)->is_change_set
                ? string_list_add(&named, json_get_slice(args, "path"), error)
                : policy_named_paths(&asked, workspace, &named, error));
        for (size_t at = 0; at < named.count; at++) {
            TRY(string_list_add(paths, slice_of(named.items[at]), error));
        }
        string_list_sort(paths);
        if (paths->count > POLICY_NAMED_PATH_LIMIT) {
            return fail(error, STATUS_TOO_LARGE, "its steps name more than %d paths",
                        POLICY_NAMED_PATH_LIMIT);
        }
    }
    return STATUS_OK;
}
