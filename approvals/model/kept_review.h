/* For how long an action's review files are kept. The log alone says so. */
#pragma once

#include "approvals/model/action.h"

/*
 * The largest that outlast their action: if people were asked about its changes; if not, but a diff
 * in the log is cut; and else. So small edits of a large file do not each leave two copies of it.
 */
#define KEPT_REVIEW_ASKED_BYTES ((int64_t)(256 * MIB))
#define KEPT_REVIEW_CUT_BYTES ((int64_t)(16 * MIB))
#define KEPT_REVIEW_UNASKED_BYTES ((int64_t)(256 * KIB))

int64_t kept_review_limit(bool was_asked, bool is_cut);

/* What their names start with, and no artifact's can. */
#define KEPT_REVIEW_MARK "+"

/*
 * Whether it is to have them now. A set without an outline is small enough. The stored body of a
 * request by code counts as one, if people were asked.
 */
bool kept_review_holds(const struct action *action);
