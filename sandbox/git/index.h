/* Reads git's index, in the format of gitformat-index(5), as hostile input. Starts no process. */
#pragma once

#include <limits.h>

#include "base/buffer.h"
#include "base/list.h"

#define GIT_INDEX_LIMIT (256 * MIB)

/* An entry's two words of flags, with the second above the first. */
enum git_entry_flag {
    GIT_ASSUME_UNCHANGED = 0x8000,
    GIT_INTENT_TO_ADD = 0x20000000,
    GIT_SKIP_WORKTREE = 0x40000000,
};

struct git_index {
    struct slice rest; /* after the last entry: the extensions and the checksum */
    size_t left;       /* entries; above 0 at the end if it is damaged */
    size_t version;
    size_t id_bytes;

    /* The entry that was read last. */
    struct slice bytes;
    unsigned mode;
    struct slice id; /* not in hex */
    int stage;
    int flags;
    size_t path_length;
    char path[PATH_MAX];
};

struct git_index git_index_start(struct slice bytes, bool is_sha256);
bool git_index_next(struct git_index *index);

/* After the last entry. STATUS_INVALID unless all have been read. */
MUST_CHECK enum status git_index_check_end(const struct git_index *index, struct error *error);

/* Whether it is split or sparse, so that its entries alone do not tell what it holds. */
bool git_index_is_partial(struct slice bytes, bool is_sha256);

/*
 * A digest of the entries, without their cached times and inodes, which even `git status` rewrites.
 * 0 for anything that it cannot read in full.
 */
uint64_t git_index_digest(struct slice bytes);

/*
 * The paths that a git folder's index tracks, sorted. A sparse index gives a folder, with a slash
 * at its end, for all that lies in it. A split one may give paths that it has lately lost.
 */
MUST_CHECK enum status git_index_list(int git_fd, struct string_list *paths, struct error *error);
