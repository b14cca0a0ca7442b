/* Puts commits on top of others, as `git rebase` would, with no working tree. For a phase. */
#pragma once

#include "sandbox/git/refs.h"
#include "sandbox/git/run.h"

#define GIT_REPLAY_LIMIT 1000

struct git_replay {
    const char *base; /* the commits after this one, */
    const char *tip;  /* up to this one, */
    const char *onto; /* go on top of this one */
};

/*
 * Gives the new tip, which is the same each time. A commit keeps its people, dates and message, and
 * loses its signature. A merge keeps its other parents. One whose change is there already is left
 * out. STATUS_CONFLICT, with the reason, if a commit does not fit or `tip` does not follow `base`.
 */
MUST_CHECK enum status git_replay(const struct git *git, const struct git_replay *replay,
                                  struct git_id *result, struct error *error);

/*
 * The oldest commit after `base` among `tip` and its first parents, or none. Two lines that start
 * alike are replayed alike.
 */
MUST_CHECK enum status git_find_line_start(const struct git *git, const char *base, const char *tip,
                                           struct git_id *start, struct error *error);

/* Whether that commit is one that these refs reach, such as a remote's, and so not to be replayed.
 */
MUST_CHECK enum status git_line_is_known(const struct git *git, const char *base, const char *tip,
                                         const struct git_refs *refs, bool *is_known,
                                         struct error *error);

/* A commit counts as its own ancestor. */
MUST_CHECK enum status git_is_ancestor(const struct git *git, const char *ancestor,
                                       const char *commit, bool *is_ancestor, struct error *error);

/* Takes the next header of a commit or tag, with its further lines. False at the message. */
bool git_next_header(struct slice *object, struct slice *name, struct slice *value);
