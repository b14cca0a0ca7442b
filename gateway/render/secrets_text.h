/* What an agent is told of the secrets that its code can use: names and variables, never values. */
#pragma once

#include "gateway/config/code_secrets.h"

/* A new array of {name, variable, hosts?}. One with `hosts` is a placeholder. */
MUST_CHECK enum status secrets_text_list(const struct secrets *secrets,
                                         const struct policy_profile *profile, json_t **list,
                                         struct error *error);

/* The same in sentences, for the description of a tool that runs code. */
void secrets_text_append(struct buffer *out, const struct secrets *secrets,
                         const struct policy_profile *profile);
