/* Writes out an export whose record has been committed. */
#pragma once

#include "approvals/query/export.h"
#include "gateway/config/state_dir.h"

/* Into a folder that exists and is empty. */
MUST_CHECK enum status export_to_folder(const struct state *state,
                                        const struct audit_export *extract, const char *folder,
                                        struct error *error);

/* As a tar archive, in a file without a name in the state folder. */
MUST_CHECK enum status export_to_archive(const struct state *state,
                                         const struct audit_export *extract, int *fd,
                                         struct error *error);
