/*
 * Plans: steps that use each other's results. A plan is itself an action, whose tool is PLAN_TOOL
 * and whose arguments are {steps: [{id, tool, args, after?, reason?}]}.
 */
#pragma once

#include "policy/policy.h"

#define PLAN_TOOL "assent:plan"
#define PLAN_MOST_STEPS 100

/* Of steps, by their place in the plan. */
struct plan_set {
    uint64_t bits[(PLAN_MOST_STEPS + 63) / 64];
};

static inline bool plan_set_has(const struct plan_set *set, size_t place)
{
    return (set->bits[place / 64] >> place % 64 & 1) != 0;
}

static inline void plan_set_add(struct plan_set *set, size_t place)
{
    set->bits[place / 64] |= (uint64_t)1 << place % 64;
}

/* Borrows from the plan's arguments. */
struct plan_step {
    const char *id;
    const char *tool;
    const char *reason; /* or NULL */
    json_t *args;
    bool is_known;             /* it holds no `$ref` */
    bool is_plain;             /* nor any other placeholder */
    struct plan_set sources;   /* whose results it uses */
    struct plan_set checked;   /* those of them whose `status` it is given */
    struct plan_set parents;   /* its sources, and the ones that it comes `after` */
    struct plan_set ancestors; /* those, and theirs */
};

struct plan {
    struct plan_step steps[PLAN_MOST_STEPS];
    size_t count;
};

static inline bool plan_is_tool(const char *tool)
{
    return slice_is(slice_of(tool), PLAN_TOOL);
}

/* Fills a zeroed plan. STATUS_INVALID names the step with a cycle or an unknown reference. */
MUST_CHECK enum status plan_read(json_t *args, struct plan *plan, struct error *error);

/*
 * The step's arguments with their real values, not yet normalised. `results` has those of its
 * sources by id, and may be NULL for a step that is known.
 */
MUST_CHECK enum status plan_fill(const struct plan_step *step, const json_t *results, json_t **args,
                                 struct error *error);

/* For the logs of version 0.1.0, which rounded a long decimal that it took from a text. */
MUST_CHECK enum status plan_fill_rounding(const struct plan_step *step, const json_t *results,
                                          json_t **args, struct error *error);

/* As plan_fill(), for a step that is known, and normalised. */
MUST_CHECK enum status plan_known_args(const struct policy_profile *profile,
                                       const struct plan_step *step, json_t **args,
                                       struct error *error);

/* What policy_normalize(), policy_decide() and policy_named_paths() do for a plan. */
MUST_CHECK enum status plan_normalize(const struct policy_profile *profile, json_t *args,
                                      json_t **normalized, struct error *error);
MUST_CHECK enum status plan_decide(const struct policy_action *action,
                                   struct policy_decision *decision, struct error *error);
MUST_CHECK enum status plan_named_paths(const struct policy_action *action, const char *workspace,
                                        struct string_list *paths, struct error *error);

/* Whether the step comes after the other, in what is or may turn out to be the same interpreter. */
bool plan_may_inherit_state(const struct plan *plan, size_t place, size_t other);

/* Refuses two steps in one interpreter whose order is open, as is then what each inherits. */
MUST_CHECK enum status plan_check_order(const struct plan *plan, size_t place, struct error *error);
