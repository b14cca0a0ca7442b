#include "approvals/approvals.h"

#include "approvals/run/interpreters.h"
#include "approvals/run/plans.h"

static const struct queue_observer *const OBSERVERS[] = {
    &INTERPRETERS_OBSERVER,
    &PLANS_OBSERVER,
    NULL,
};

enum status approvals_open(const struct ledger_options *options, struct ledger **ledger,
                           struct error *error)
{
    return ledger_open(options, OBSERVERS, ledger, error);
}
