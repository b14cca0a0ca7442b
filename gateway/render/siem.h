/* Records as a SIEM takes them. */
#pragma once

#include "approvals/ledger/ledger.h"

enum siem_format {
    SIEM_JSON_LINES,
    SIEM_OCSF,
};

/* One event. Without `has_content` it holds nothing that can be erased but the names of actors. */
MUST_CHECK enum status siem_describe(const struct transaction *transaction, int64_t index,
                                     enum siem_format format, bool has_content, json_t **event,
                                     struct error *error);
