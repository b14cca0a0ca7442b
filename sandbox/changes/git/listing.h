/*
 * An index or a tree as a JSON object, for a phase. It maps each path, which need not be UTF-8, to
 * [lines, flags]. There is one line "MODE ID STAGE" for each stage that the path has.
 */
#pragma once

#include "sandbox/git/index.h"
#include "sandbox/git/run.h"

struct git_flag_name {
    enum git_entry_flag flag;
    const char *name;
};

extern const struct git_flag_name GIT_FLAG_NAMES[3];

/* "" and 0 for a path that it lacks. */
const char *git_listing_lines(const json_t *entries, const char *path);
int git_listing_flags(const json_t *entries, const char *path);

MUST_CHECK enum status git_listing_put(json_t *entries, const char *path, struct slice lines,
                                       int flags, struct error *error);

/* Whether these lines are those of a conflict. */
bool git_listing_are_unmerged(const char *lines);

/* Adds each path that has other lines or flags in the two, once. */
MUST_CHECK enum status git_listing_compare(const json_t *left, const json_t *right,
                                           struct string_list *paths, struct error *error);

/* Makes a git folder with a copy of the index in `git_fd`, or -1, and the objects of `lender`. */
MUST_CHECK enum status git_listing_adopt(const struct git *lender, int git_fd, struct git *git,
                                         struct error *error);

MUST_CHECK enum status git_listing_of_index(const struct git *git, json_t **entries,
                                            struct error *error);

/* A NULL commit has none. */
MUST_CHECK enum status git_listing_of_commit(const struct git *git, const char *commit,
                                             json_t **entries, struct error *error);

/* The tree of a commit, or of none, with other lines for some paths. "" removes a path. */
MUST_CHECK enum status git_listing_make_tree(const struct git *git, const char *commit,
                                             const json_t *entries, struct git_id *tree,
                                             struct error *error);

/*
 * Changes the index by a list of {path, old, new, set, clear}: its lines before and after, and the
 * flags that it gains and loses. STATUS_CONFLICT if a path has other lines than either.
 */
MUST_CHECK enum status git_listing_update(const struct git *git, const json_t *updates,
                                          struct error *error);
