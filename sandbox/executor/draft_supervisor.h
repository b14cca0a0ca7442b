/* The process that holds a draft open, keeps its limits, and forks a worker for each job. */
#pragma once

#include "sandbox/jail/shared_setup.h"

/*
 * Returns once the draft's processes have ended, for whatever reason, and its files are synced. The
 * draft's next job starts another supervisor.
 */
void draft_supervisor_serve(const struct shared_setup *shared, int socket_fd);
