/* The one way to open a ledger, for the gateway and for commands alike. */
#pragma once

#include "approvals/ledger/ledger.h"

/* ledger_open(), with every observer of the queue in place. */
MUST_CHECK enum status approvals_open(const struct ledger_options *options, struct ledger **ledger,
                                      struct error *error);
