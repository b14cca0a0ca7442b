/* Decides a logged action again, from what the log says was in force. */
#pragma once

#include "approvals/action.h"
#include "approvals/authority.h"

/*
 * For an action with only its submission absorbed, and all of that record's payloads.
 * STATUS_CONFLICT, with the difference, if its digest or its decision does not follow.
 */
MUST_CHECK enum status redecide_submission(const struct authority *authority, const char *origin,
                                           const struct action *action, struct error *error);
