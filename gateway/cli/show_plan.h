/* A plan's steps in a terminal, each with what it would change. */
#pragma once

#include "gateway/cli/show_changes.h"

MUST_CHECK enum status show_steps(struct showing *showing, const json_t *plan, struct error *error);

/* Only what its steps would change. */
MUST_CHECK enum status show_previews(struct showing *showing, const json_t *plan,
                                     struct error *error);
