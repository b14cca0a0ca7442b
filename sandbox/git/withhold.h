/* Finds what the hidden paths of a repository have ever held, and packs the rest. For a phase. */
#pragma once

#include "sandbox/git/entries.h"
#include "sandbox/git/ids.h"
#include "sandbox/paths/path_map.h"

/* The hidden paths that lie in a repository's folder, as git names them. */
MUST_CHECK enum status git_hidden_within(const struct hidden *hidden, const char *folder,
                                         struct hidden *within, struct error *error);

struct git_search {
    const struct hidden *hidden;     /* from git_hidden_within() */
    const struct string_list *tips;  /* ids of any type */
    const struct string_list *known; /* what these reach has been searched before */
    struct slice entries;            /* from git_list_entries() */
    int tree_fd;                     /* the working tree */
    bool is_sha256;
};

struct git_withheld {
    struct string_list blobs;
    struct string_list harmless; /* of those, the ones that code can read anyway */
    bool is_tracked;             /* there are blobs, or a hidden path is a submodule */
};

void git_withheld_release(struct git_withheld *withheld);
#define AUTO_GIT_WITHHELD CLEANUP(git_withheld_release)

/* Adds the blobs that any commit, tree or entry has at a hidden path. */
MUST_CHECK enum status git_withheld_find(const struct git *git, const struct git_search *search,
                                         struct git_withheld *withheld, struct error *error);

/*
 * Packs the objects whose ids are the lines of `objects`, but for the withheld ones, into the
 * folder `packs`. Then it removes the files in there that `replaced` names, and syncs.
 */
MUST_CHECK enum status git_pack_allowed(const struct git *git, struct slice objects,
                                        const struct git_withheld *withheld, const char *packs,
                                        const struct string_list *replaced, struct error *error);
