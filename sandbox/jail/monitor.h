/* Monitoring a sandbox to its end: its output, its limits, and a request to cancel. */
#pragma once

#include <stdatomic.h>

#include "sandbox/changes/baseline.h"
#include "sandbox/jail/capture.h"
#include "sandbox/jail/jail.h"

enum monitor_limit {
    MONITOR_NO_LIMIT,
    MONITOR_TIMEOUT,
    MONITOR_CPU,
    MONITOR_MEMORY,
    MONITOR_PROCESSES,
    MONITOR_DISK,
    MONITOR_OUTPUT,
};

struct monitor {
    const struct sandbox_job *job;
    int64_t started_ms;
    struct capture out;
    struct capture err;

    /* For a call: what earlier ones have used, and how long an interrupted one may go on. */
    int64_t counts_before[CGROUP_DUTY_COUNT];
    int64_t grace_until_ms;

    /* Unless NULL: while this is not 0, another call holds this one still, and its clock stands. */
    const atomic_int *paused_by;

    /* Whose held requests stop the clock too; NULL: the jail's own. */
    const struct egress_proxy *proxy;
    int64_t held_ms;
    int64_t ticked_ms;

    /* For what the code writes to the host's disk. */
    const char *disk_folder; /* or NULL */
    struct timespec started;
    int64_t disk_used_at_start;
    int64_t next_walk_ms;

    /* Unless NULL, it is extended between the other chores, once the run has lasted a tick. */
    struct baseline *baseline;

    /* How it ended. */
    enum monitor_limit limit;       /* the first that was hit */
    enum monitor_limit stopped_for; /* the first that ended it */
    bool must_die;                  /* for one that an interruption would not help with */
    bool was_cancelled;
    bool never_started; /* then `cause` says why */
    struct error cause;
    int exit_code; /* as a shell gives it: 128 + N after signal N */
    int64_t duration_ms;
};

/* Starts the clock. Call it just before the job's code can run. */
struct monitor monitor_start(const struct sandbox_job *job, const char *disk_folder);
void monitor_release(struct monitor *monitor);
#define AUTO_MONITOR CLEANUP(monitor_release)

/* Returns once no process of the sandbox is left. A readable `cancel_fd` stops it. */
void monitor_until_end(struct monitor *monitor, struct jail *jail, int cancel_fd);

/*
 * Begins a call to a persistent program, and returns once nothing of the sandbox runs: true if the
 * program is paused, false if it has ended. A timeout or a cancellation interrupts before it kills.
 */
bool monitor_call(struct monitor *monitor, struct jail *jail, int cancel_fd);

/* For a sandbox that somebody else has ended at one of its limits. */
void monitor_stop_for(struct monitor *monitor, enum monitor_limit limit);

/* As a profile and a result have it. NULL for no limit. */
const char *monitor_limit_name(enum monitor_limit limit);

/* Whether the program ran its course and exited with 0, with nothing that it wrote lost. */
bool monitor_succeeded(const struct monitor *monitor);

/* Whether the program ran its course, whatever its exit code. If not, `cause` names any limit. */
bool monitor_ended_by_itself(const struct monitor *monitor, struct error *cause);

/* The tool's result, but for its artifacts. */
MUST_CHECK enum status monitor_report(const struct monitor *monitor, json_t **result,
                                      struct error *error);
