/* Makes a new draft's layers from its workspace. folder.h says what each is for. */
#pragma once

#include "sandbox/draft/folder.h"
#include "sandbox/draft/tree/workspace.h"

#define LAYERS_OWN "own"
#define LAYERS_VIEW "view"
#define LAYERS_BASE "base"
#define LAYERS_UPPER "/upper"
#define LAYERS_WORK "/work"
#define LAYERS_JOURNAL "journal"
#define LAYERS_OBJECTS "objects"
#define LAYERS_TMP "tmp"
#define LAYERS_HOME "home"

/* Starts afresh, whatever an earlier attempt has left. Does not sync. */
MUST_CHECK enum status layers_make(const struct draft_folder *folder, struct workspace *workspace,
                                   struct error *error);

/* Removes all that layers_make() makes. */
MUST_CHECK enum status layers_remove(const struct draft_folder *folder, struct error *error);

/* Replaces a folder of the draft's with an empty one that is its owner's. */
MUST_CHECK enum status layers_renew(const struct draft_folder *folder, const char *name,
                                    mode_t mode, struct error *error);

/* Opens a folder of the draft's. */
MUST_CHECK enum status layers_open(const struct draft_folder *folder, const char *name, int *fd,
                                   struct error *error);
