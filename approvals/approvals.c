#include "approvals/approvals.h"

#include "approvals/run/drafts.h"
#include "approvals/run/interpreters.h"
#include "approvals/run/plans.h"
#include "approvals/run/requests.h"

static const struct queue_observer *const OBSERVERS[] = {
    &DRAFTS_OBSERVER, /* first: it may log a record, and an interpreter's id is the next index */
    &INTERPRETERS_OBSERVER, &PLANS_OBSERVER, &REQUESTS_OBSERVER, NULL,
};

enum status approvals_open(const struct ledger_options *options, struct ledger **ledger,
                           struct error *error)
{
    return ledger_open(options, OBSERVERS, ledger, error);
}
