/* Keeps a draft in step with the profile's `hide`. */
#pragma once

#include "sandbox/draft/tree/layers.h"

#define HIDING_FILE "hidden"

/* Durably notes what the draft lacks. */
MUST_CHECK enum status hiding_record(const struct draft_folder *folder, const struct hidden *hidden,
                                     struct error *error);
MUST_CHECK enum status hiding_read_record(const struct draft_folder *folder, struct hidden *hidden,
                                          struct error *error);

/*
 * For a draft that is mounted, and that no process uses yet: takes out of it what is hidden now and
 * was not before, and says so in its `notice`. `workspace` is NULL if that is gone.
 */
MUST_CHECK enum status hiding_follow(struct draft_folder *folder, const struct sandbox_job *job,
                                     const struct workspace *workspace, struct error *error);
