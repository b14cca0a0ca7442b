/* What only the writer can know about a submission, and what follows from it. */
#pragma once

#include "approvals/model/budgets.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/queue.h"

struct admission {
    struct action parent;     /* of a request by code */
    const char *conversation; /* these two are the submission's, or else that parent's */
    const char *on_behalf_of;
    struct budget_facts spent;
    struct string_list barred;
    struct grant_search grants;
    bool is_forecast;   /* nothing will be recorded, and no file was read */
    struct error lapse; /* not empty if earlier votes would cover it, but for a file */
    bool is_covered;    /* by the votes on its plan */
    bool is_frozen;
    struct error loss; /* not empty if it counts on a state that is gone */
    enum action_status status;
};

void admission_release(struct admission *admission);

/* Settles freezes, budgets, verdicts and earlier votes, which may change the submission's decision.
 */
MUST_CHECK enum status admission_decide(const struct transaction *transaction,
                                        struct submission *submission, struct admission *admission,
                                        struct error *error);

/* Fills `loss` if the submission counts on a state that is gone. */
MUST_CHECK enum status admission_find_loss(const struct transaction *transaction,
                                           struct submission *submission, struct error *loss,
                                           struct error *error);
