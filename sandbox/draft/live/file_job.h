/* The file tools and fingerprints, on a draft's view. For a worker. */
#pragma once

#include "sandbox/draft/live/turn.h"

void draft_file_job(const struct draft_sandbox *draft, const struct sandbox_job *job, int cancel_fd,
                    struct tool_result *outcome);

/*
 * Takes the turn that a job needs to begin. With `pins` it has that alone, and they are checked.
 * False, with the outcome filled, if the job is not to be done.
 */
bool draft_begin_job(struct draft_turn *turn, const struct sandbox_job *job, pid_t spared,
                     int cancel_fd, struct tool_result *outcome);
