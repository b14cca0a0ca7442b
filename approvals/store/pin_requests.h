/* One node's questions about the files in another node's draft. Only a shared store has these. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/json.h"

#define ID_PIN_REQUEST "pin_"

MUST_CHECK enum status store_pin_request_add(struct store *store, const char *id, const char *draft,
                                             const char *question, struct error *error);

/* Adds to `questions`, by id, the text of each new one for this node's drafts. Gives each once. */
MUST_CHECK enum status store_pin_requests_take(struct store *store, const char *node,
                                               json_t *questions, struct error *error);

MUST_CHECK enum status store_pin_request_answer(struct store *store, const char *id,
                                                const char *answer, struct error *error);

/* Adds nothing to the list while it has no answer. */
MUST_CHECK enum status store_pin_request_read(struct store *store, const char *id,
                                              struct string_list *answer, struct error *error);

/* Also removes all before `before_id`, whose askers have died. */
MUST_CHECK enum status store_pin_request_remove(struct store *store, const char *id,
                                                const char *before_id, struct error *error);
