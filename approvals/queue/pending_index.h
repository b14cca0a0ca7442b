/* Keeps up the index that the inbox, statistics and searches by person read. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/store/store.h"

/* Call once the action has absorbed a new record. Writes nothing for one that nobody was asked. */
MUST_CHECK enum status pending_index_follow(struct store *store, const struct action *action,
                                            struct error *error);
