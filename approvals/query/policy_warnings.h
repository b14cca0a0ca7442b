/* What a policy would do on this gateway that neither its text nor past decisions show. */
#pragma once

#include "approvals/ledger/ledger.h"

/* True, with a sentence, if the agent's `owner` names nobody, or misses the agent by its case. */
bool policy_warns_of_owner(const struct snapshot *snapshot, const struct policy *policy,
                           const char *agent, struct error *warning);

/* Adds those of all agents, and one for each budget whose spending stays with a rule's old id. */
MUST_CHECK enum status policy_warnings_find(const struct transaction *transaction,
                                            const struct policy *policy,
                                            struct string_list *warnings, struct error *error);
