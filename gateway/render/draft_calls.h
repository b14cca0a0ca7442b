/* What was done in a draft, as people are shown it: its calls, its hosts and its Stop. */
#pragma once

#include "approvals/store/draft_calls.h"
#include "gateway/render/action.h"

/* One row of a list. Adds to `read_bytes` about how much of the log that took. */
MUST_CHECK enum status render_draft_call(const struct viewer *viewer, struct store *store,
                                         const struct store_draft_call *call, json_t **view,
                                         size_t *read_bytes, struct error *error);

/* {contacted, refused, incomplete}, each list sorted. */
MUST_CHECK enum status render_draft_hosts(struct store *store, const struct store_draft_span *span,
                                          json_t **view, struct error *error);

/* {by, at, comment?}, from the record of a Stop. */
MUST_CHECK enum status render_draft_stop(const struct viewer *viewer, struct store *store,
                                         int64_t record, json_t **view, struct error *error);

/*
 * For the first call after a Stop: adds who stopped the draft, and why, to its `notice`. That is
 * not stored with the call, where the erasure of that person would miss it.
 */
MUST_CHECK enum status render_put_stop_notice(const struct viewer *viewer, struct store *store,
                                              const struct action *action, json_t *view,
                                              struct error *error);
