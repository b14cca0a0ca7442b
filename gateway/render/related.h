/* The other actions that one cannot be understood without. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "gateway/render/action.h"

/*
 * Adds a plan's `steps`, a call's `earlier_calls` and `waits_for`, and what requests.h has. Only
 * then does it read.
 */
MUST_CHECK enum status render_put_related(const struct viewer *viewer, struct ledger *ledger,
                                          const struct action *action, json_t *view,
                                          struct error *error);
