/* A repository's refs, read from its files as hostile input. Starts no process. */
#pragma once

#include "sandbox/paths/beneath.h"

#define GIT_REFS_MOST 1000000
#define GIT_REF_LIST_LIMIT (256 * MIB) /* packed-refs, or the stash's log */
#define GIT_PACKED_REFS "packed-refs"
#define GIT_HEAD "HEAD"
#define GIT_BRANCHES "refs/heads/"
#define GIT_TAGS "refs/tags/"
#define GIT_STASH "refs/stash"

struct git_ref {
    char *name;
    char *value; /* an id in hex, or the name of another ref */
};

/* Sorted by name. The stash's older entries are there as "refs/stash@{1}" and so on. */
struct git_refs {
    struct git_ref *items;
    size_t count;
};

void git_refs_release(struct git_refs *refs);
#define AUTO_GIT_REFS CLEANUP(git_refs_release)

/* A worktree's own git folder, and the one that it shares with the others. Often they are one. */
struct git_fds {
    int own_fd;
    int common_fd;
};

/*
 * HEAD and all under refs/. A descriptor of -1 has none. STATUS_FORBIDDEN, naming the ref, for
 * what git could not read. A file under refs/ that names nothing is no ref.
 */
MUST_CHECK enum status git_refs_read(struct git_fds folders, struct git_refs *refs,
                                     struct error *error);

/* Appends packed-refs without these refs, and sets `has_any` if one of them was there. */
MUST_CHECK enum status git_packed_refs_without(int common_fd, const struct string_list *names,
                                               struct buffer *kept, bool *has_any,
                                               struct error *error);

/* NULL if there is no such ref. */
const char *git_refs_value(const struct git_refs *refs, const char *name);

/* The id that a value leads to, or NULL, as for a branch with no commit yet. */
const char *git_refs_resolve(const struct git_refs *refs, const char *value);

/* Whether two values, which may be NULL, are the same. */
bool git_same(const char *left, const char *right);

bool git_is_id(struct slice text);
bool git_is_ref_name(const char *name);
bool git_is_stash(const char *name);

/* Whether each worktree has a ref of this name to itself. */
bool git_is_worktrees_own(const char *name);

/* Appends a file of a git folder, if there is one. STATUS_FORBIDDEN for a link or the like. */
MUST_CHECK enum status git_read_file(int folder_fd, const char *path, struct buffer *out,
                                     struct error *error);
