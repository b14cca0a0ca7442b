/* Jobs and outcomes, as they travel between the gateway and a supervisor. */
#pragma once

#include "sandbox/sandbox.h"

/* Where the executor finds its control socket. */
#define EXECUTOR_CONTROL_FD 3

/*
 * A packet on the control socket is one of these bytes and a new stream socket, for which the
 * executor forks a supervisor. On that socket:
 *
 *   gateway     the shape of a job to prepare for (PURPOSE_SPARE only)
 *   supervisor  a greeting, with its `pid`: until it arrives, no job has been risked
 *   gateway     the job; later it may shut down its sending side, which cancels the job
 *   supervisor  the outcome
 *
 * The last two repeat for as long as an interpreter is kept. Its calls are cancelled with `null`.
 *
 * With PURPOSE_DRAFT, the gateway sends the shape of the draft's jobs, and then for each job a byte
 * and a socket. On that a worker greets, and goes on as above. Shutting down stops the draft.
 */
enum socket_purpose {
    PURPOSE_JOB = 'J',
    PURPOSE_SPARE = 'S',
    PURPOSE_DRAFT = 'D',
    PURPOSE_ECHO = 'E', /* no supervisor: the executor only closes the socket */
};

/* The cause of a job that did not run, since its draft was stopped first. It is sent again. */
#define CAUSE_DRAFT_STOPPED "Nothing ran, as the draft was just being stopped. Send the call again."

/* A job as the supervisor holds it. `job` and `options` borrow from the other members. */
struct job_message {
    struct sandbox_job job;
    struct sandbox_options options;
    json_t *message;
    struct sandbox_pair *mounts;
    struct sandbox_pair *env;
};

void job_message_release(struct job_message *job_message);
#define AUTO_JOB_MESSAGE CLEANUP(job_message_release)

/* NULL without memory, or if a name or a path is not UTF-8. */
json_t *job_message_to_json(const struct sandbox_job *job, const struct sandbox_options *options);

/* Fills a zeroed `job_message`, which keeps a reference to `message`. */
MUST_CHECK enum status job_message_from_json(json_t *message, struct job_message *job_message,
                                             struct error *error);

/* For a supervisor or a worker: its steps on the socket. */
MUST_CHECK enum status job_socket_greet(int socket_fd, struct error *error);

/* Passes over a cancellation, which may come just as a call ends. */
MUST_CHECK enum status job_socket_receive(int socket_fd, struct job_message *received,
                                          struct error *error);
void job_socket_answer(int socket_fd, const struct sandbox_job *job,
                       const struct tool_result *outcome);

/* Takes no more jobs, as the interpreter has ended. One that is on its way is told so. */
void job_socket_turn_away(int socket_fd);

/* The largest outcome that this job can rightly have, in bytes. */
size_t result_message_limit(const struct sandbox_job *job);

json_t *result_message_to_json(const struct tool_result *outcome);

/* Fills a zeroed outcome. After a failure it is TOOL_LOST, and still to be released. */
MUST_CHECK enum status result_message_from_json(const json_t *message, struct tool_result *outcome,
                                                struct error *error);
