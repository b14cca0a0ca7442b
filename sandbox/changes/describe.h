/* A change set as people will see it. */
#pragma once

#include "sandbox/changes/set.h"

/* How much of each side of a file is compared. */
#define DESCRIBE_COMPARED_LIMIT (8 * MIB)

/* The outcome's `changes`, for a set whose contents are stored. */
MUST_CHECK enum status describe_set(const struct change_set *set, int workspace_fd, int contents_fd,
                                    json_t **entries, struct error *error);
