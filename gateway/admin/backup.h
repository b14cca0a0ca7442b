/*
 * A backup is a folder: the files of backup_contents.h, the artifacts, the database as an SQLite
 * file whichever kind it is, and last of all its checkpoint.
 */
#pragma once

#include "approvals/retention/restore.h"
#include "approvals/store/location.h"
#include "gateway/config/state_dir.h"

/* What the operator is told. All zeros is empty. */
struct backup_report {
    struct string_list lacking; /* what the gateway needs besides, a line for each */
    int64_t size;               /* of a backup's log */

    /* Of a restore. */
    struct restore_tally tally;
    struct store_name database;
    struct string_list kept; /* files that were there already */
};

void backup_report_release(struct backup_report *report);
#define AUTO_BACKUP_REPORT CLEANUP(backup_report_release)

/* While the gateway serves, or not. A failure leaves the folder empty. */
MUST_CHECK enum status backup_make(const struct state *state, const char *folder,
                                   struct backup_report *report, struct error *error);

/*
 * Into a state folder that has no log. Files that are there already stay as they are, and a failure
 * takes the others away again.
 */
MUST_CHECK enum status backup_restore(const char *backup, const char *state_folder,
                                      struct backup_report *report, struct error *error);

/* From SQLite to a PostgreSQL database that holds no log. The old one is left, closed to writing.
 */
MUST_CHECK enum status backup_migrate(struct state *state, const char *url, struct store_head *head,
                                      struct error *error);
