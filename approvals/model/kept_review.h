/* For how long an action's review files are kept. The log alone says so. */
#pragma once

#include "approvals/model/action.h"

/* The largest that outlast their action, if people were asked about its changes and if not. */
#define KEPT_REVIEW_ASKED_BYTES ((int64_t)(256 * MIB))
#define KEPT_REVIEW_UNASKED_BYTES ((int64_t)(16 * MIB))

/* What their names start with, and no artifact's can. */
#define KEPT_REVIEW_MARK "+"

/* Whether it is to have them now. A set without an outline is small enough. */
bool kept_review_holds(const struct action *action);
