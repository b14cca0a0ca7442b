/*
 * A proxy's line to the gateway, and how the gateway learns whose it is.
 *
 * The proxy is not trusted to say that. Its supervisor keeps the gateway's end of the line, and
 * announces it before each call, on a socket that every supervisor inherits from the executor.
 */
#pragma once

#include <sys/types.h>

#include "sandbox/sandbox.h"

/* Where the executor and its supervisors find that socket. */
#define QUESTION_ANNOUNCEMENTS_FD 4

/* Whether a proxy with these rules can have anything to ask. */
bool question_line_is_needed(const struct sandbox_network *network);

/* Before the proxy is forked. It must keep `proxy_fd` alone. */
MUST_CHECK enum status question_line_open(int *proxy_fd, int *gateway_fd, struct error *error);

/*
 * For a supervisor or a worker, before the call's code runs. Until the first, questions wait. In a
 * draft, `proc_fd` is the sandbox's /proc and `program` the call's process there; else -1 and 0.
 * Does nothing if `gateway_fd` is -1. For a job without an origin, every question is refused.
 */
MUST_CHECK enum status question_line_announce(int gateway_fd, const struct sandbox_job *job,
                                              int proc_fd, pid_t program, struct error *error);

#define ANNOUNCED_NAME_SIZE 256

struct announcement {
    char agent[ANNOUNCED_NAME_SIZE];
    char action[ANNOUNCED_NAME_SIZE];
    char profile[ANNOUNCED_NAME_SIZE];
    int64_t disk_bytes;
    pid_t program;
};

/* For the gateway, from sandbox_executor_announcements(). `proc_fd` may be given -1. */
MUST_CHECK enum status question_line_receive(int announcements_fd,
                                             struct announcement *announcement, int *line_fd,
                                             int *proc_fd, struct error *error);
