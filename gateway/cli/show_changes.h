/* A change set in a terminal: what runs later, its list of files, its diffs and its commits. */
#pragma once

#include "gateway/cli/client.h"

/* What to show of an action, and where from. */
struct showing {
    struct client *client; /* NULL: the entries have their diffs with them */
    const char *id;
    const char *base; /* in place of the action's address: that of a look at a draft; or NULL */
    const struct string_list *paths; /* only these files and folders, if there are any; or NULL */
    bool unfolds;
    bool only_lists;
    bool has_files; /* the gateway has kept whole files, and not only excerpts */
    bool has_cut;   /* set once a diff was shown that is only an excerpt */
};

static inline bool showing_has_paths(const struct showing *showing)
{
    return showing->paths != NULL && showing->paths->count > 0;
}

/* Fills an outline's empty lists with their entries, in review order, as far as `paths` lets. */
MUST_CHECK enum status show_load_changes(const struct showing *showing, json_t *action,
                                         struct error *error);

/* The files that may run outside the sandbox, and those with hidden characters. */
MUST_CHECK enum status show_risks(const json_t *action, struct error *error);

/* A line for each of its own files, and what was left out. */
void show_file_list(const json_t *holder);

/* The diffs of one list. `part` names it as the API does, and is "" for the set's own files. */
MUST_CHECK enum status show_diffs(struct showing *showing, const char *part, const json_t *changes,
                                  struct error *error);

/* Its refs, then its own diffs, then its commits and git's index with theirs. */
MUST_CHECK enum status show_diffs_and_git(struct showing *showing, const json_t *holder,
                                          struct error *error);

/* The list, the diffs and the commits of show_draft's result. */
MUST_CHECK enum status show_change_set(const json_t *holder, struct error *error);

/* The set's own files as git applies them. The bytes are raw, unless stdout is a terminal. */
MUST_CHECK enum status show_patch(const struct showing *showing, const json_t *action,
                                  struct error *error);
