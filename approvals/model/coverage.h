/* Earlier votes may cover an action: those on its plan, or those that made a grant. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

/* An action that the policy asks about. All is borrowed. */
struct coverage_query {
    size_t place; /* in its plan, if it is a step */
    const struct policy_action *asked;
    const struct policy_decision *decision;
    const struct run_context *context;
    const json_t *pins; /* or NULL */
    const struct string_list *barred;
};
