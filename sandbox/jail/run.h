/* A Python or shell job, from a new mount namespace to its outcome. For a supervisor. */
#pragma once

#include "sandbox/jail/monitor.h"
#include "sandbox/jail/mount/job_paths.h"
#include "sandbox/jail/mount/rootfs.h"

/*
 * The rootfs but for the workspace and the mounts, for `jail->owner`, and meanwhile the proxy.
 * `lasting` may be NULL.
 */
MUST_CHECK enum status run_build_system(struct jail *jail, const struct sandbox_job *job,
                                        uint16_t gateway_port, const struct masked_paths *masked,
                                        const struct rootfs_lasting *lasting, struct error *error);

/* Makes a spare: a sandbox with Python started, before its workspace or its code is known. */
MUST_CHECK enum status run_prepare(struct jail *jail, const struct sandbox_job *shape,
                                   const struct sandbox_options *options, struct error *error);

/* `jail` is fresh, or was prepared for this job's shape. A readable `cancel_fd` stops the run. */
void run_job(struct jail *jail, const struct sandbox_job *job,
             const struct sandbox_options *options, int cancel_fd, struct tool_result *outcome);

/* Its steps, which a persistent interpreter takes in another order. */
struct run {
    struct jail *jail;
    struct job_paths paths;
    struct upper_layer upper;
    struct baseline baseline; /* of a staged run */
};

static inline struct run run_make(struct jail *jail)
{
    return (struct run){.jail = jail, .upper.fd = -1};
}

void run_release(struct run *run);
#define AUTO_RUN CLEANUP(run_release)

/* All that can be done before any of the agent's code is able to run. */
MUST_CHECK enum status run_set_up(struct run *run, const struct sandbox_job *job,
                                  const struct sandbox_options *options, struct error *error);

/* Starts the clock. */
struct monitor run_start_monitor(struct run *run);

/* Once nothing in the sandbox runs: ends the proxy with the sandbox, and fills the outcome. */
void run_conclude(struct run *run, const struct monitor *monitor, struct tool_result *outcome);
