/* The workspaces that a draft may be on: its profile's own, or a folder directly in a root. */
#pragma once

#include "gateway/config/state_dir.h"

/*
 * The real path for a new draft. `named` is what the agent sent, or NULL: a path, or the name of a
 * folder that exactly one of the profile's `workspace_roots` has.
 */
MUST_CHECK enum status draft_workspace_choose(const struct state *state,
                                              const struct policy_action *asked, const char *named,
                                              struct file_path *path, struct error *error);

/* STATUS_INVALID unless the profile still allows the workspace of `asked->draft`. It may be gone.
 */
MUST_CHECK enum status draft_workspace_check(const struct state *state,
                                             const struct policy_action *asked,
                                             struct error *error);
