/* A fork of a draft's supervisor that does one job, or one interpreter's calls. */
#pragma once

#include "sandbox/draft/live/sandbox.h"

/* Stays after its answer for as long as the job's processes can print. */
void draft_worker_serve(const struct draft_sandbox *draft, struct draft_worker *self,
                        int socket_fd);
