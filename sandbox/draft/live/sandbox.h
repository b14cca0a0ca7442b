/*
 * A draft that is open: its mounted files, its one jail and its proxy.
 *
 * The draft's supervisor opens and closes it. Each job is done by a worker, a fork of that
 * supervisor, which borrows all of it and releases none.
 */
#pragma once

#include "sandbox/draft/folder.h"
#include "sandbox/egress/egress.h"
#include "sandbox/jail/monitor.h"
#include "sandbox/jail/mount/job_paths.h"

/* In the sandbox, read-only: what background processes print. */
#define DRAFT_OUTPUT "/run/assent/output"

#define DRAFT_OVER_DISK                                                                           \
    "The draft is past its `disk` limit, so no file can be written until some are removed, from " \
    "the workspace, /tmp or the home folder."

enum draft_end {
    DRAFT_LIVES = 0,
    DRAFT_STOPPED, /* by the gateway */
    DRAFT_IDLE,
    DRAFT_AT_LIMIT,
    DRAFT_BROKEN, /* it could not be built, or its first process died */
};

/* In memory that the supervisor shares with its workers, and with nothing in the sandbox. */
struct draft_board {
    _Atomic enum draft_end end;
    _Atomic enum monitor_limit limit; /* set before DRAFT_AT_LIMIT */
    atomic_bool is_over_disk;
    atomic_bool has_processes; /* as last noted on disk */
    atomic_int paused_by;      /* a worker, or 0 */
    atomic_uint runs_begun;
    _Atomic int64_t last_call_ms;
    _Atomic int64_t artifacts_given_ns; /* see artifacts.h */
    struct draft_worker {
        atomic_int pid; /* 0: the place is free */
        atomic_bool is_busy;
        atomic_bool runs_code;
    } workers[INIT_MOST_CALLS];
};

struct draft_sandbox {
    struct draft_board *board;
    struct draft_folder folder;
    struct file_path notes;  /* a folder for what one supervisor leaves to the next */
    struct file_path output; /* DRAFT_OUTPUT on the host */
    struct job_paths paths;  /* with the view for a workspace; all borrowed */
    struct jail jail;
    int *mount_fds; /* of the profile's mounts in the jail */

    bool has_files;
    bool has_jail;
    struct error failure; /* why it lacks either */
};

/*
 * Fills a zeroed `draft`, which borrows from `shape`. Fails only without a board: any other failure
 * is kept for the jobs to report, and file tools work even without a jail.
 */
MUST_CHECK enum status draft_sandbox_open(struct draft_sandbox *draft,
                                          const struct shared_setup *shared,
                                          const struct sandbox_job *shape,
                                          const struct sandbox_options *options, int socket_fd,
                                          struct error *error);

/* As fork(). No other child gets the board. */
pid_t draft_sandbox_fork(const struct draft_sandbox *draft);

/* Has the supervisor end the draft's processes, and then itself. The first reason stands. */
void draft_sandbox_ask_end(const struct draft_sandbox *draft, enum draft_end end,
                           enum monitor_limit limit);

/* Why it has ended, as a clause. */
struct error draft_sandbox_explain_end(const struct draft_sandbox *draft);

/* Keeps a mark on disk for as long as there are processes, so that a crash can be told of. */
void draft_sandbox_note_processes(const struct draft_sandbox *draft);

/* After `chmod -R 644 .` no call could start, not even one that would undo it. */
void draft_sandbox_restore_access(const struct draft_sandbox *draft);

/* Lets the mounts show what has changed on the host since they were last looked at. */
void draft_sandbox_refresh_mounts(const struct draft_sandbox *draft);

/* For the supervisor, in this order. Between the two it waits for its workers. */
void draft_sandbox_end_processes(struct draft_sandbox *draft);
void draft_sandbox_close(struct draft_sandbox *draft);
