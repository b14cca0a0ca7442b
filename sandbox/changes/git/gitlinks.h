/* A commit names a submodule's commit by its id, which a replay in the submodule changes. */
#pragma once

#include "sandbox/changes/git/collect.h"

/*
 * For a supervisor. STATUS_CONFLICT, with `conflicts` set, if the new commits would leave a
 * submodule at a commit that only the draft has.
 */
MUST_CHECK enum status gitlinks_check(const struct git_work *work, struct git_landing *landing,
                                      struct error *error);
