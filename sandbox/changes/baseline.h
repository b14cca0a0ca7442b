/*
 * The workspace as it was when a run started, to tell afterwards what others did to it meanwhile.
 *
 * Change times tell most of it: whatever is written, moved or given a mode gets a new one, and so
 * does a folder that gains or loses a name. They cannot tell which name that was, so the folders
 * are listed too: the first ones before the run, and the rest beside it, for as long as it lasts.
 * No run waits for that, and a listing is consulted only where the times leave a doubt.
 */
#pragma once

#include <dirent.h>
#include <time.h>

#include "sandbox/paths/path_map.h"

/* Before the run, so many names are listed; or more, to finish the folders that the run names. */
#define BASELINE_EARLY_NAMES 1000
#define BASELINE_EARLY_NAMED_LIMIT 50000
#define BASELINE_NAME_LIMIT 2000000
#define BASELINE_INDEX_LIMIT 32

/* Git replaces an index by renaming, so the one that is held open stays as it was. */
struct baseline_index {
    uint64_t key;
    int fd;
    struct stat about;
};

/* All zeros is one that has not been started. */
struct baseline {
    struct timespec start; /* a later change time is that of a change during the run */
    const char *host_workspace;
    uint64_t identity; /* of the workspace's folder */

    struct baseline_record *records;
    size_t count;
    bool is_sorted;
    struct string_list early; /* the paths that the run names, and the first of the others */
    struct baseline_index indexes[BASELINE_INDEX_LIMIT];
    size_t index_count;

    /* The walk. */
    DIR *top;
    DIR *listing; /* of the folder before `next`, or NULL */
    struct string_list folders;
    size_t named_count; /* of the first `folders`, which were not found by the walk */
    size_t next;
    bool is_running;
};

void baseline_release(struct baseline *baseline);

/* Before the overlay is mounted. Borrows the job's `host_workspace`. */
MUST_CHECK enum status baseline_start(struct baseline *baseline, const struct sandbox_job *job,
                                      struct error *error);

/* Lists a few hundred more names. False once there is nothing left to do. */
bool baseline_extend(struct baseline *baseline);

bool baseline_is_unchanged(const struct baseline *baseline, const struct stat *about);

/* The mode of a folder when the run started, or 0 if none is known to have been there. */
mode_t baseline_folder_mode(struct baseline *baseline, const char *path);

/* The git_index_digest() that the path had at the start. 0 if unknown, or it had another mode. */
uint64_t baseline_index_digest(const struct baseline *baseline, const char *path, mode_t mode);

/* STATUS_CONFLICT if the workspace's path no longer leads to the same folder. */
MUST_CHECK enum status baseline_check_workspace(const struct baseline *baseline,
                                                struct error *error);

/*
 * STATUS_CONFLICT, naming the path or a folder on the way, unless it leads to what it led to at the
 * start, unchanged. A folder that `stays` may have gained or lost names, and git may have
 * refreshed an index.
 */
MUST_CHECK enum status baseline_check(struct baseline *baseline, int workspace_fd, const char *path,
                                      bool stays, struct error *error);
