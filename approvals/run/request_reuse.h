/* Finds the earlier request that answers a new one, or whose place it can take. For requests.c. */
#pragma once

#include "approvals/queue/admission.h"
#include "approvals/store/requests.h"

/* Matches the rows of the runs whose clients wait for this action. */
struct store_request_filter request_reuse_awaiting(const struct transaction *transaction,
                                                   const char *id);

/* The ids of the connections that were opened for the run, or for its draft. A header will do. */
MUST_CHECK enum status request_reuse_list_open(const struct transaction *transaction,
                                               const struct action *run, struct string_list *ids,
                                               struct error *error);

/* As requests_find_answer(). */
MUST_CHECK enum status request_reuse_find_answer(const struct transaction *transaction,
                                                 const struct action *run, const json_t *args,
                                                 struct action *action, struct error *error);

/* The observer's `rejoin`. An action that it gives as approved has passed its recheck. */
MUST_CHECK enum status request_reuse_find(const struct transaction *transaction,
                                          struct submission *submission,
                                          const struct admission *admission, struct action *action,
                                          struct error *error);

/* Adds whoever had a part in the run, or in its draft. A header will do. */
MUST_CHECK enum status request_reuse_add_barred(const struct transaction *transaction,
                                                const struct action *run,
                                                struct string_list *barred, struct error *error);
