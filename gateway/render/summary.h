/* The light form in which lists and events show an action. */
#pragma once

#include "approvals/ledger/action_header.h"
#include "approvals/query/inbox.h"
#include "gateway/render/action.h"

MUST_CHECK enum status render_summary(const struct viewer *viewer,
                                      const struct transaction *transaction,
                                      const struct action_header *header, json_t **summary,
                                      struct error *error);

/* The same for the action as this record of it left it. */
MUST_CHECK enum status render_summary_at(const struct viewer *viewer,
                                         const struct transaction *transaction, int64_t record,
                                         json_t **summary, struct error *error);

static inline struct inbox_reader viewer_as_reader(const struct viewer *viewer)
{
    return (struct inbox_reader){viewer->principal, viewer->is_in_dashboard, viewer->issued_record};
}
