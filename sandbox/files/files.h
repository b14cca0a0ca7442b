/*
 * The file tools, fingerprints and artifacts.
 *
 * For a job's supervisor: one thread, in the host's namespaces, still the executor's user (root or
 * not), with SIGCHLD not ignored.
 */
#pragma once

#include "sandbox/confine/owner.h"
#include "sandbox/sandbox.h"

/* A job in a draft has this and /tmp among its mounts, and may write to both. */
#define FILES_DRAFT_HOME "/home/sandbox"

#define FILES_READ_LIMIT (8 * MIB) /* or the job's `output_bytes`, if that is less */
#define FILES_LIST_LIMIT 10000
#define FILES_ARTIFACT_COUNT_LIMIT 64
#define FILES_ARTIFACT_NAME_LIMIT 128
#define FILES_ARTIFACT_BYTES_LIMIT (64 * MIB) /* each; together, the job's `disk_bytes` */

/*
 * The whole of a job from SANDBOX_READ_FILE to SANDBOX_HASH_FILES, staged or not. Needs no sandbox:
 * it opens the job's workspace and mounts by their paths, and works beneath them in a child that
 * becomes `owner`. So the caller must first have made sure, as for a run, that they do not expose
 * the state folder. Sets `end`, `cause`, `result`, `changes`.
 *
 * No link is followed. A read that meets one fails, and its result has the `target` to ask for.
 * So has that of a SANDBOX_HASH_FILES job with one `path` in place of `paths`, which reads nothing.
 */
void files_run(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome);

/*
 * After any run. `tmp_fd` is the sandbox's /tmp, and may be O_PATH. Copies the files in its
 * `artifacts` folder that have changed after `since` to the spool, synced, and puts `artifacts` in
 * `result`; also `artifacts_skipped`, with reasons, if any was left out. Fails only if the spool
 * cannot be written. Forks nothing.
 */
MUST_CHECK enum status files_collect_artifacts(const struct sandbox_job *job, int tmp_fd,
                                               struct timespec since, json_t *result,
                                               struct error *error);
