/*
 * A draft's files on disk.
 *
 *   STATE/drafts/ID/
 *     hidden       the paths that are not in it. Without this file, the draft is not made yet
 *     shared       a link to the copy of the workspace that drafts share, under STATE/bases/
 *     own/         a layer over that: git's view, and what differed when the draft was opened
 *     view/upper/  over both: what code wrote. Together they are the view, which code sees
 *     base/upper/  over both too: what has landed or been taken in since. Together, the base
 *     journal/     submissions that may yet be applied, and an update that is under way
 *     objects/, tmp/, home/
 *     looks/       the gateway's: what people have been shown of it
 *
 * Other names in the folder are free for the draft's supervisor. Each function is for that
 * supervisor or a fork of it: one thread, still the executor's user, with SIGCHLD not ignored.
 */
#pragma once

#include "base/file.h"
#include "sandbox/confine/namespace.h"
#include "sandbox/sandbox.h"

/* Where the two overlays are mounted. */
#define DRAFT_VIEW NAMESPACE_ROOT "/draft/view"
#define DRAFT_BASE NAMESPACE_ROOT "/draft/base"

struct draft_folder {
    int fd; /* holds the lock, also in a fork that keeps it */
    bool is_mounted;
    struct owner owner; /* of all that code sees */
    struct file_path path;
    struct file_path state_folder;

    struct file_path upper; /* with `tmp` and `home`, all that code can fill */
    struct file_path tmp;
    struct file_path home;
    struct file_path objects; /* git's, to be shown read-only */

    struct error notice; /* what the agent must be told about this opening, or empty */
};

#define DRAFT_NO_FOLDER ((struct draft_folder){.fd = -1})

/*
 * Locks `job->draft`, makes it from the workspace if it is new, which may take minutes, and mounts
 * DRAFT_VIEW, after namespace_enter(). Nothing hidden is in the view. A draft that exists opens
 * even if its workspace is gone. It stops waiting for the lock once the gateway shuts `socket_fd`.
 * Here and below, `job` is as the gateway sent it.
 */
MUST_CHECK enum status draft_folder_open(struct draft_folder *folder, const struct sandbox_job *job,
                                         const char *state_folder, int socket_fd,
                                         struct error *error);

/* Makes all that was written durable. It waits for the whole file system. */
MUST_CHECK enum status draft_folder_sync(const struct draft_folder *folder, struct error *error);

/* Unmounts and unlocks, once no process uses the view. Not in a fork. Does not sync. */
void draft_folder_close(struct draft_folder *folder);

/* Waits until the draft is closed. Removes it, and the copies that no draft uses any more. */
MUST_CHECK enum status draft_folder_remove(const char *path, const char *state_folder,
                                           struct error *error);

/*
 * The whole of a SANDBOX_SHOW_DRAFT job but for `processes`, and of the two others, for which the
 * draft's processes must be paused. One at a time; each may be killed at any point.
 */
void draft_show(const struct draft_folder *folder, const struct sandbox_job *job,
                struct tool_result *outcome);
void draft_submit(const struct draft_folder *folder, const struct sandbox_job *job,
                  struct tool_result *outcome);
void draft_update(const struct draft_folder *folder, const struct sandbox_job *job,
                  struct tool_result *outcome);

/* For folder.c: finishes an update that a crash has cut off, before any code sees half of it. */
MUST_CHECK enum status draft_finish_update(const struct draft_folder *folder,
                                           const struct sandbox_job *job, struct error *error);
