/*
 * Changes files of a git folder as git does: each is locked by making NAME.lock, and is replaced by
 * renaming that. So no git that runs meanwhile can lose our work, nor we its.
 *
 * Each of our locks is a hard link to a file in GIT_TEMP_FOLDER. By that, those which a crash has
 * left are told from anybody else's.
 */
#pragma once

#include "sandbox/changes/git.h"
#include "sandbox/git/refs.h"

enum git_fate {
    GIT_KEEP = 0, /* it is only locked */
    GIT_REMOVE,
    GIT_REPLACE,
};

struct git_lock {
    char *path;
    enum git_fate fate;
    bool is_held; /* else a file that is to go stands where its folder will be */
};

struct git_transaction {
    struct git_fds folders; /* borrowed */
    int temp_fd;
    struct git_lock *locks;
    size_t count;
};

#define GIT_NO_TRANSACTION ((struct git_transaction){{-1, -1}, -1, NULL, 0})

/* Takes away what an earlier one has left. Fails if its process is still there. */
MUST_CHECK enum status git_transaction_recover(struct git_fds folders, struct error *error);

MUST_CHECK enum status git_transaction_begin(struct git_transaction *transaction,
                                             struct git_fds folders, struct error *error);

/*
 * Waits a few seconds for another's lock. With a `link_target` the file is to become that link.
 * Its place in `locks` is the last.
 */
MUST_CHECK enum status git_transaction_lock(struct git_transaction *transaction, const char *path,
                                            const char *link_target, struct error *error);

/* Opens a lock for its new content, which the caller syncs. */
MUST_CHECK enum status git_transaction_open(const struct git_transaction *transaction,
                                            struct git_lock *lock, mode_t mode, int *fd,
                                            struct error *error);

/* Removes or replaces the file, and syncs its folder. */
MUST_CHECK enum status git_transaction_commit(const struct git_transaction *transaction,
                                              const struct git_lock *lock, struct error *error);

/* Gives up the locks that are left. */
MUST_CHECK enum status git_transaction_end(struct git_transaction *transaction,
                                           struct error *error);

/* The mode for a new file: in a repository that a group shares, the group may write it. */
mode_t git_transaction_mode(const struct git_transaction *transaction);

/* Opens the folder that holds a path, and makes it if need be. */
MUST_CHECK enum status git_transaction_open_parent(const struct git_transaction *transaction,
                                                   const char *path, int *fd, struct error *error);
