/* A persistent interpreter: one sandbox that takes one call after another. For a supervisor. */
#pragma once

#include "sandbox/jail/run.h"

/* The first call builds the sandbox, which borrows from that job for as long as it lasts. */
void persistent_call(struct run *run, const struct sandbox_job *job,
                     const struct sandbox_options *options, int cancel_fd,
                     struct tool_result *outcome);

/* Tidies up after a call, and waits for the socket. False if the sandbox ends first. */
bool persistent_idle(const struct run *run, int socket_fd);
