/*
 * The new contents of a set, in one file of the spool, so that one sync makes them all durable.
 *
 * The file starts with the line "assent contents 1". For each file or link, in the order in which
 * the run wrote them, there follow the sizes of its path and of its content (64 bits each, big
 * endian), the path, and the content.
 *
 * Records whose path starts with a slash may follow. What comes after the slash is a folder of the
 * set, or a second slash for this file itself, and the content is its beneath_identity(). Or it is
 * a git index that the set replaces, and the content is the old one's git_index_digest().
 * The record "//git" holds what goes to git, as git/stored.h has it.
 */
#pragma once

#include "sandbox/changes/set.h"

/* Writes everything from the upper layer, and sets each `stored_at`. */
MUST_CHECK enum status contents_store_layer(int contents_fd, struct change_set *set, int upper_fd,
                                            struct error *error);

/* The same from another file, in which each `stored_at` lies until then. */
MUST_CHECK enum status contents_store_from(int contents_fd, struct change_set *set, int from_fd,
                                           struct error *error);

/* The same for a set of one file, from memory. */
MUST_CHECK enum status contents_store_one(int contents_fd, struct change *change,
                                          struct slice content, struct error *error);

/* Adds the folders and git indexes that the set relies on. */
MUST_CHECK enum status contents_store_folders(int contents_fd, const struct change_set *set,
                                              int workspace_fd, struct error *error);

/* Adds the `stored_fd` of a git_landing, after all else. */
MUST_CHECK enum status contents_store_git(int contents_fd, int stored_fd, struct error *error);

/* Sets `stored_at`, `new.bytes`, `old_index`, the folders and `git` in a set read from JSON. */
MUST_CHECK enum status contents_locate(int contents_fd, struct change_set *set,
                                       struct error *error);

static inline struct extent contents_of(int contents_fd, const struct change *change)
{
    return (struct extent){contents_fd, change->stored_at, change->new.bytes};
}
