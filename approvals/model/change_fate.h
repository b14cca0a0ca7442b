/* What has become of the changes that an action staged, by its records. */
#pragma once

#include "approvals/model/action.h"

enum change_fate {
    FATE_NONE, /* it made none, or wrote directly, or has not ended */
    FATE_APPLIED,
    FATE_DROPPED,   /* nothing reached the workspace */
    FATE_UNCERTAIN, /* any part may have */
};

enum change_fate change_fate_of(const struct action *action);

/* Whether it is code that has yet to report, and whose writes go to a layer. */
bool change_fate_is_staging(const struct action *action);

/*
 * A set in brief, as the payload `dropped` has it: {count, at_least?, paths}, with the first few
 * paths that are not git's bookkeeping. That payload is {} where nobody knows whether anything
 * changed. NULL without memory.
 */
json_t *change_fate_brief(const json_t *changes);

/* The same for the action's set, or for what it dropped. NULL if it has neither. */
json_t *change_fate_brief_of(const struct action *action);
