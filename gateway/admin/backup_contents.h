/* Which of the things that assent.yaml and policy.yaml name a backup holds, and which it cannot. */
#pragma once

#include "gateway/admin/copies.h"
#include "gateway/config/state_dir.h"

/* A backup's own files. */
#define BACKUP_DATABASE "assent.db"
#define BACKUP_CHECKPOINT "checkpoint"

/*
 * Copies the files at the top of the state folder, and those within it that the settings name. In
 * the copy of assent.yaml a path into the state folder is relative, so that it leads into whichever
 * folder the backup is restored to.
 */
MUST_CHECK enum status backup_contents_copy(const struct config *config, const char *backup,
                                            struct copies *copies, struct error *error);

/* Adds a line for each thing that the gateway needs and a backup lacks, and says if it is missing.
 */
MUST_CHECK enum status backup_contents_list_lacking(const struct config *config,
                                                    struct string_list *lines, struct error *error);
