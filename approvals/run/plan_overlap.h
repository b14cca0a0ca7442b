/* Which steps of a plan may change the files that another step counts on, going by their text. */
#pragma once

#include "policy/plan/plan.h"

/* What a step may write. Zeroed, that is nothing. */
struct step_writes {
    json_t *named;    /* or NULL. Its keys are the paths that the step says it changes */
    bool has_unnamed; /* it may change others too */
};

/* `asked` has the step's arguments if it is known, and else none. */
MUST_CHECK enum status plan_overlap_read_writes(const struct plan_step *step,
                                                const struct policy_action *asked,
                                                const char *workspace, struct step_writes *writes,
                                                struct error *error);

/* A change that would end the cover of the plan's votes. */
struct plan_overlap {
    const char *step; /* the id of the one that makes it, or NULL if none does */
    const char *path; /* borrowed from `paths` */
    bool is_certain;  /* that step comes first, and says that it writes the file */
};

/* For the step at `place`, which counts on `paths`. `writes` has those of every step. */
struct plan_overlap plan_overlap_find(const struct plan *plan, size_t place,
                                      const struct policy_profile *profile,
                                      const struct string_list *paths,
                                      const struct step_writes *writes);
