/* A request by code beside the run that made it, and a run with its requests that wait. */
#pragma once

#include "approvals/ledger/action_header.h"
#include "gateway/render/action.h"

/* Whether it is a run that has begun, and whose code has a network. */
bool render_may_have_requests(const struct action *action);

/*
 * Fills a zeroed header with the run that made the request, or with a later one that has taken it
 * up. For another action it stays zeroed.
 */
MUST_CHECK enum status render_load_parent(const struct transaction *transaction,
                                          const struct action *request,
                                          enum action_header_depth depth,
                                          struct action_header *parent, struct error *error);

/* Adds a request's `made_by` and `approving`, or a run's `held_requests`. */
MUST_CHECK enum status render_put_requests(const struct viewer *viewer,
                                           const struct transaction *transaction,
                                           const struct action *action, json_t *view,
                                           struct error *error);

/* For a list: adds `made_by`, without its arguments, to a request that waits. */
MUST_CHECK enum status render_put_made_by(const struct viewer *viewer,
                                          const struct transaction *transaction,
                                          const struct action *action, json_t *summary,
                                          struct error *error);
