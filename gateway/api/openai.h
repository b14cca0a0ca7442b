/* Function calling, in the shapes of OpenAI's Chat Completions and Responses APIs. */
#pragma once

#include "policy/policy.h"

/* Replaces a body that is a tool call with the submission that it means. Leaves any other alone. */
MUST_CHECK enum status openai_read_call(const struct policy_profile *profile, json_t **body,
                                        struct error *error);
