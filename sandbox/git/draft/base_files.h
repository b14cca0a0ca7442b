/*
 * When a branch lands without files, no journal moves the base's. They would then make the work
 * that has landed look new, and conflict with it.
 */
#pragma once

#include "sandbox/git/draft/sides.h"

/* Gives the base what has changed from one commit to another. Either may be NULL. */
MUST_CHECK enum status draft_check_out_base(const struct git_draft *draft,
                                            const struct draft_sides *sides, const char *from,
                                            const char *to, struct error *error);
