/* A change set in a terminal: what runs later, its list of files, its diffs and its commits. */
#pragma once

#include "gateway/cli/show_fetch.h"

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
