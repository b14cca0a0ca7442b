/* Code that runs in a draft: a command, a script, or an interpreter's calls. For a worker. */
#pragma once

#include "sandbox/draft/live/output.h"
#include "sandbox/draft/live/sandbox.h"

struct draft_call {
    const struct draft_sandbox *draft;
    struct jail jail; /* stands for the program */
    struct draft_output output;
    struct scrub_stream streams[2]; /* from stdout and stderr to that */
    size_t told_length;             /* of that output, when a result last named it */
    int64_t artifacts_since_ns;
};

struct draft_call draft_call_make(const struct draft_sandbox *draft);

/* Returns when the program has ended, or an interpreter's call has. */
void draft_call_run(struct draft_call *call, const struct sandbox_job *job, int cancel_fd,
                    struct tool_result *outcome);

/* Between an interpreter's calls: waits for the socket. False if the interpreter ends first. */
bool draft_call_idle(struct draft_call *call, int socket_fd);

/* Ends an interpreter, and keeps what the processes that are left print, until the last is gone. */
void draft_call_finish(struct draft_call *call);
