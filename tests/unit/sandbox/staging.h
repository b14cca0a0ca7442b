/* A workspace under a real overlay, in a user namespace with a /tmp of its own. */
#pragma once

#include "sandbox/changes/changes.h"

#define STAGING_WORKSPACE "/tmp/stage/workspace"
#define STAGING_MERGED "/tmp/stage/merged"
#define STAGING_UPPER "/tmp/stage/upper"
#define STAGING_OUTSIDE "/tmp/stage/outside"
#define STAGING_SPOOL "/tmp/stage/state/spool/job"

/* Once, from main(). Root becomes `nobody` first. */
void staging_enter(void);

/* Starts afresh, with an empty workspace, and gives a staged job for it. */
struct sandbox_job staging_reset(void);

struct owner staging_owner(void);

/* Runs a shell script in a folder; it must succeed. */
void staging_shell(const char *folder, const char *script);

/* Adds to a file, or makes it, without starting a process. */
void staging_append(const char *path, const char *text);

/* Mounts the overlay at STAGING_MERGED. */
void staging_mount(const struct sandbox_job *job);

/* Does what a supervisor does beside a run that lasts long enough. */
void staging_linger(void);

/* Unmounts it, and collects what was done to it. */
void staging_collect(const struct sandbox_job *job, struct tool_result *outcome);

/* Mounts, runs a script and collects. */
void staging_run(const struct sandbox_job *job, const char *script, struct tool_result *outcome);

typedef void staging_step(const struct sandbox_job *job, struct owner owner,
                          struct tool_result *outcome);

/* Calls changes_check() or changes_apply() on a set, with the `git` that was last collected.
 * `cause` may be NULL. */
enum tool_end staging_call(staging_step *step, const struct sandbox_job *job, json_t *changes,
                           struct error *cause);

/* Every path in a tree, with its mode and content, as text to free. */
char *staging_snapshot(const char *folder);
