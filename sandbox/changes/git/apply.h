/*
 * Git's part of checking and applying a set. As with files, no journal is needed to roll forward:
 * each ref, file and entry of the index shows by itself whether it is old or new.
 */
#pragma once

#include "sandbox/changes/git/transaction.h"
#include "sandbox/changes/set.h"

/* One repository. */
struct git_target {
    const json_t *stored; /* as stored.h has it */
    json_t *moves;        /* by name */
    struct git_fds folders;

    struct extent index;       /* the new one, if it changes */
    struct change_state basis; /* the one that it was made from */
    uint64_t basis_digest;

    struct git_transaction transaction;
    bool is_being_made; /* `folders` are in the set's temporary folder for now */
};

/* Gives `status` back, and unless that is success puts the repository's name before the message. */
MUST_CHECK enum status git_target_blame(const struct git_target *target, enum status status,
                                        struct error *error);

struct git_application {
    struct git_target *targets;
    size_t count;
    struct extent record;
    int indexes_fd;
    json_t *other_changes; /* the entries of `changes` that are not git's to apply */
};

#define GIT_NO_APPLICATION ((struct git_application){.indexes_fd = -1})

void git_application_release(struct git_application *application);

/*
 * For a supervisor, with a job whose `args` have the set. Opens the repositories, sees that they
 * have what the set builds on, and makes their new indexes. Changes nothing.
 */
MUST_CHECK enum status git_application_open(const struct sandbox_job *job, struct owner owner,
                                            int contents_fd, struct git_application *application,
                                            struct error *error);

/* The rest is for the child that applies the files, and starts no process. */

/* STATUS_CONFLICT unless all is as it was when the set was made. */
MUST_CHECK enum status git_application_check(const struct git_application *application,
                                             struct error *error);

/* The same for one repository. With `accepts_done`, any part may be in its new state already. */
MUST_CHECK enum status git_target_check(const struct git_target *target, bool accepts_done,
                                        struct error *error);

/* Takes away the locks of an attempt that was cut off. Safe after any git_application_open(). */
MUST_CHECK enum status git_application_recover(const struct git_application *application,
                                               struct error *error);

/* Locks, checks and writes out all that is not yet done. */
MUST_CHECK enum status git_application_lock(struct git_application *application, int temp_files_fd,
                                            struct error *error);

/* Puts it in place, which needs next to no room on the disk. */
MUST_CHECK enum status git_application_commit(struct git_application *application, int workspace_fd,
                                              int temp_files_fd, struct error *error);

/* After git_application_lock(), however it went. */
MUST_CHECK enum status git_application_unlock(struct git_application *application,
                                              struct error *error);
