/* What is legal in a policy, but is probably a mistake. Private to policy/. */
#pragma once

#include "policy/profile.h"

/* `lineages` go with the policy's profiles. Adds lines in the order of the file. */
MUST_CHECK enum status warnings_find(const struct policy *policy, const struct lineage *lineages,
                                     struct string_list *warnings, struct error *error);
