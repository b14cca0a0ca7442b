/* What the handlers for drafts share. */
#pragma once

#include "approvals/store/drafts.h"
#include "gateway/http/request.h"

/* The open draft that the route names: by its id, or by its name and the query's `agent`. */
MUST_CHECK enum status api_find_draft(const struct request *request,
                                      const struct transaction *transaction,
                                      struct store_draft *draft, struct error *error);
