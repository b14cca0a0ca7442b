/*
 * A quick first pass over an export, for what later records say about earlier ones. None of it is
 * known to be genuine until the second pass has arrived at the signed root.
 */
#pragma once

#include "approvals/audit/keys.h"
#include "approvals/audit/verify/erasures.h"

struct export_prescan {
    struct key_chain keys;
    struct erasures erasures;
    struct audit_range range;
};

void export_prescan_release(struct export_prescan *prescan);

/* Fills a zeroed prescan. What it cannot read it leaves for the second pass to name. */
MUST_CHECK enum status export_prescan(const char *folder, struct export_prescan *prescan,
                                      struct error *error);
