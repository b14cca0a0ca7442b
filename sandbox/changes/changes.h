/*
 * Staged changes: from an overlay's upper layer to a change set, and from there to the workspace.
 *
 * Unless it says otherwise, each function is for a job's supervisor: one thread, in the host's
 * namespaces, still the executor's user (root or not), with SIGCHLD not ignored. It opens the
 * job's workspace and spool by their paths, and does the rest in a child that becomes `owner`.
 */
#pragma once

#include "sandbox/changes/baseline.h"
#include "sandbox/confine/owner.h"
#include "sandbox/git/repository.h"
#include "sandbox/sandbox.h"

#define CHANGES_COUNT_LIMIT 10000
#define CHANGES_DEPTH_LIMIT 64
#define CHANGES_PATH_LIMIT 1024              /* bytes */
#define CHANGES_OLD_BYTES_LIMIT (8192 * MIB) /* of the files that a set replaces or deletes */
#define CHANGES_DIFF_LIMIT (256 * KIB)       /* of one entry's excerpt */
#define CHANGES_ALL_DIFFS_LIMIT (4 * MIB)

/*
 * Fills the empty folder `layer_fd` with whiteouts for the job's `hide`; mount it as the topmost
 * lower layer, directly over the workspace. For whichever process mounts the overlay, as the
 * sandbox's user, in any namespace. Forks nothing. Both descriptors may be O_PATH.
 */
MUST_CHECK enum status changes_make_hide_layer(int workspace_fd, const struct sandbox_job *job,
                                               int layer_fd, struct error *error);

struct changes_layer {
    int upper_fd; /* the `upperdir` of a `userxattr` overlay; may be O_PATH */
    struct baseline *baseline;
    bool keeps_scratch; /* its writes stand in for direct ones */

    const struct git_repositories *viewed; /* those of which the run had a view; or NULL */
    int before_fd;                         /* the tree that it found, and the one that it left */
    int after_fd;
    const char *objects; /* the folder of the views' objects, or NULL */
};

/*
 * After a staged run that ended by itself (under umask 022), once none of its processes is left.
 * Sets `outcome->changes` and `git` if anything changed, with the new contents synced in the spool.
 * If the set cannot be accepted, sets `end` to TOOL_REFUSED, TOOL_DRIFTED or TOOL_FAILED, with a
 * `cause`. New contents may add up to the job's `disk_bytes`. Scratch stays out of the set, and is
 * told of in `left_out`, which is added to `outcome->result`.
 *
 * Beyond what sandbox.h lists, an entry has `old_bytes`, `new_bytes` and what describe.h adds,
 * which also writes the review file. A path whose type changes is one `modified` entry.
 */
void changes_collect(const struct sandbox_job *job, struct owner owner,
                     const struct changes_layer *layer, struct tool_result *outcome);

/*
 * For a run whose changes are not kept: sets `outcome->dropped`, unless it changed nothing. No
 * hidden path is named.
 */
void changes_list_dropped(const struct sandbox_job *job, struct owner owner,
                          const struct changes_layer *layer, struct tool_result *outcome);

/* Like changes_collect(), for a set that writes one file, with no overlay. Sets `end` in every
 * case. */
void changes_propose(const struct sandbox_job *job, struct owner owner, const char *path,
                     struct slice content, struct tool_result *outcome);

/* The whole of a SANDBOX_CHECK_CHANGES job. Needs no sandbox. */
void changes_check(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome);

/* Takes away the locks that an apply has left in these when it was cut off, as far as it can. */
void changes_unlock_git(const struct git_repositories *repositories, struct owner owner);

/*
 * The whole of a SANDBOX_APPLY_CHANGES job. Needs the host's user namespace and no sandbox, and
 * should not be cancelled. TOOL_DRIFTED and TOOL_FAILED mean that this attempt changed nothing: a
 * path holds neither its old nor its new state, say, or the disk is full. TOOL_LOST means that it
 * stopped midway.
 */
void changes_apply(const struct sandbox_job *job, struct owner owner, struct tool_result *outcome);
