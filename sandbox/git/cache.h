/*
 * Our own copy of a repository's objects, in the state folder: those that a view's refs, logs and
 * index reach, but for the blobs of hidden paths. Runs and drafts with the same workspace, `hide`
 * and user share one. It grows by a pack whenever the repository has moved on.
 */
#pragma once

#include "sandbox/git/repository.h"

#define GIT_CACHE_FOLDER "git-objects"

/* In a cache. The last two are there only if they are needed. */
#define GIT_CACHE_TIPS "tips" /* the ids whose history it has; without it, it is filled afresh */
#define GIT_CACHE_OBJECTS "objects"
#define GIT_CACHE_PACKS GIT_CACHE_OBJECTS "/pack"
#define GIT_CACHE_INDEX "index" /* with the next, the `struct git_marks` of the view */
#define GIT_CACHE_SPARSE "sparse"

struct git_cache_request {
    const struct sandbox_job *job;
    struct owner owner;
    const char *state_folder;
    const struct git_repository *repository;
    const struct hidden *hidden; /* from git_hidden_within() */
    int git_fd;                  /* the view */
    struct hash digest;          /* of its files */
    bool is_for_draft;
};

/*
 * For a supervisor. Opens the cache and brings it up to date, which starts no process if the digest
 * is the last one. It stays locked until `cache_fd` is closed.
 */
MUST_CHECK enum status git_cache_open(const struct git_cache_request *request, int *cache_fd,
                                      struct error *error);

/*
 * Removes the caches that only drafts have used, once no draft has links to their packs, and any
 * that nothing has opened for a week.
 */
void git_cache_remove_unused(const char *state_folder);

/* For cache.c: brings it up to date, in a phase. */
MUST_CHECK enum status git_cache_fill(const struct git_cache_request *request, int cache_fd,
                                      struct error *error);
