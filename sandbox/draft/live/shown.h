/* What show_draft gives is logged, so it keeps to the `output` limit as a command does. */
#pragma once

#include "sandbox/sandbox.h"

/*
 * Keeps of the result's `changes`, `commits` and `refs` what lies at the job's `path`, and fits its
 * limit. Diffs go first, and then the last entries. `truncated` and the notice say so.
 */
MUST_CHECK enum status draft_shown_fit(const struct sandbox_job *job, json_t *result,
                                       struct error *error);
