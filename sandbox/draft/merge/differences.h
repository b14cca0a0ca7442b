/* What code has changed in a draft: its view against its base. For a child that overrides modes. */
#pragma once

#include "sandbox/changes/set.h"
#include "sandbox/draft/merge/trees.h"
#include "sandbox/git/ignore.h"

struct differences {
    /* What is asked. Each may be left out. */
    struct string_list selected;  /* only at and under these paths */
    const json_t *excluded;       /* nothing under these folders */
    struct string_list committed; /* these are not ignored; sorted, with the folders above them */
    bool is_for_git;              /* only `git_folders` */

    struct change_set set; /* `old` is the base's, `new` the view's; with every folder */
    json_t *left_out;
    struct string_list shelters; /* sorted: the folders in which something was left out */
    struct string_list git_folders;
};

void differences_release(struct differences *differences);
#define AUTO_DIFFERENCES CLEANUP(differences_release)

/* It enters no folder that code has left alone, and none that is left out. */
MUST_CHECK enum status differences_find(const struct trees *trees, struct differences *differences,
                                        struct error *error);

/* Outside a phase: each folder named `.git` that code has written to. */
MUST_CHECK enum status differences_list_git_folders(struct trees *trees, struct string_list *paths,
                                                    struct error *error);

/* Why a path that has either of these modes never lands, or NULL. */
MUST_CHECK enum status differences_reason(const struct trees *trees, struct git_ignore *ignore,
                                          const char *path, mode_t one, mode_t other,
                                          const char **reason, struct error *error);

/* For a file that the draft has deleted: the new one that it has clearly become, or NULL. */
const struct change *differences_renamed(const struct change_set *set, const struct change *gone);
