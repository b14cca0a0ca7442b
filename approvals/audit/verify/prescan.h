/*
 * A quick first pass over an export, for what later records say about earlier ones. None of it is
 * known to be genuine until the second pass has arrived at the signed root.
 */
#pragma once

#include "approvals/audit/keys.h"
#include "approvals/audit/verify/erasures.h"

struct export_survey {
    struct key_chain keys;
    struct erasures erasures;
    struct audit_range range;
};

void export_survey_release(struct export_survey *survey);

/* Fills a zeroed survey. What it cannot read it leaves for the second pass to name. */
MUST_CHECK enum status export_survey(const char *folder, struct export_survey *survey,
                                     struct error *error);
