/* Earlier votes may cover an action: those on its plan, or those that made a grant. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"

enum coverage_files {
    COVERAGE_FILES_PINNED = 0,
    COVERAGE_FILES_UNREADABLE,
    COVERAGE_FILES_UNCHECKED, /* a forecast, or a record without `files_checked` */
};

/* An action that the policy asks about. All is borrowed. */
struct coverage_query {
    size_t place; /* in its plan, if it is a step */
    const struct policy_action *asked;
    const struct policy_decision *decision;
    const struct run_context *context;
    const struct string_list *barred;

    enum coverage_files files;
    const json_t *pins;     /* or NULL */
    const json_t *expected; /* for a step: see plan_files.h */
};

struct coverage {
    bool holds;
    struct error lapse; /* a sentence, if only the state of a file stands in the way */
    bool ends_grant;    /* that file is a script which the grant's voters approved */
};
