/*
 * The copies of workspaces that drafts share, in STATE/bases/KEY/NUMBER/. KEY stands for a
 * workspace, its user and what is passed over. A copy never changes, and goes with its last draft.
 */
#pragma once

#include "sandbox/confine/owner.h"
#include "sandbox/draft/tree/copy.h"

#define SHARED_FOLDER "bases"
#define SHARED_FILES "files" /* in a copy's folder, beside its stamps */
#define SHARED_LINK "shared" /* in a draft's folder: leads to the folder of its copy */

/* The copies of one KEY. */
struct shared {
    int fd; /* holds their lock */
    struct file_path path;
    struct owner owner;

    uint64_t newest; /* 0: there is none */
    int files_fd;    /* of the newest */
    struct stamps stamps;
};

#define SHARED_NONE ((struct shared){.fd = -1, .files_fd = -1})

void shared_release(struct shared *shared);
#define AUTO_SHARED CLEANUP(shared_release)

/* Waits for the lock. */
MUST_CHECK enum status shared_open(struct shared *shared, const char *state_folder,
                                   const char *workspace, struct owner owner,
                                   const struct string_list *passed_over, struct error *error);

/* Makes a newer copy, and syncs it. Of `copy`, only what describes the workspace is read. */
MUST_CHECK enum status shared_renew(struct shared *shared, struct copy copy, struct error *error);

/* Makes the newest one that of a draft. */
MUST_CHECK enum status shared_lend(const struct shared *shared, int draft_fd, struct error *error);

/* Removes the copies that no draft in `drafts_folder` uses, unless they are locked. */
void shared_collect(const char *state_folder, const char *drafts_folder);

/* Opens and locks a folder that its holder may remove. STATUS_NOT_FOUND if it is not there. */
MUST_CHECK enum status shared_lock_folder(const char *path, int how, int *fd, struct error *error);
