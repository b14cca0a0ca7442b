/* The one path at which all nodes find the default workspaces. */
#pragma once

#include "gateway/config/state_dir.h"

/* Before anything looks for a workspace. On SQLite it does nothing. */
MUST_CHECK enum status cluster_agree_on_workspaces(struct state *state, struct error *error);
