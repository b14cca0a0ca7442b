/* Codex's apply_patch, cut up by file. */
#pragma once

#include "base/json.h"
#include "gateway/cli/hook/project.h"

#define PATCH_MOST_WRITES 200

/*
 * Adds the arguments of a write_file to the array `writes` for each path that the patch changes.
 * Stricter than Codex: a line that could be read in two ways is refused.
 */
MUST_CHECK enum status patch_split(const struct project *project, struct slice patch,
                                   json_t *writes, struct error *error);
