/* Which draft a call works in. */
#pragma once

#include "gateway/pipeline/pipeline.h"

/*
 * For a call that has been decided: fills `submission.asked.draft` and `submission.opens_draft`.
 * Reads the database only if the call uses a draft. The writer checks that the answer still holds.
 */
MUST_CHECK enum status draft_choose(struct pipeline_call *call, struct error *error);
