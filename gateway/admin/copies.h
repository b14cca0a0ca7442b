/* Copying files without replacing any, in a way that can be taken back. */
#pragma once

#include "base/file.h"

/* All zeros is none yet. */
struct copies {
    struct string_list made; /* files and folders, oldest first */
    struct string_list kept; /* files that were there already */
};

/* Removes all that was made, unless copies_commit() came first. */
void copies_release(struct copies *copies);
#define AUTO_COPIES CLEANUP(copies_release)

void copies_commit(struct copies *copies);

/* Makes the folder and any missing parents, for their owner alone. */
MUST_CHECK enum status copies_make_folder(struct copies *copies, const char *path,
                                          struct error *error);

/* The same for the folder that this path lies in. */
MUST_CHECK enum status copies_make_parent(struct copies *copies, const char *path,
                                          struct error *error);

/*
 * Copies FROM/NAME to TO/NAME, a folder with all that is in it. Links are followed, and a copy has
 * the owner's part of the mode. What is missing, or neither a file nor a folder, is passed over.
 */
MUST_CHECK enum status copies_add(struct copies *copies, const char *from, const char *to,
                                  const char *name, struct error *error);

/* Adds every name in a folder, also those that start with a dot. */
MUST_CHECK enum status copies_list(const char *folder, struct string_list *names,
                                   struct error *error);

MUST_CHECK enum status copies_sync(const char *folder, struct error *error);
