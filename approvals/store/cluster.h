/* What only a store that several nodes share has: notices, files, and the place of workspaces. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/store/store.h"
#include "base/buffer.h"

#define STORE_NOTICE_LIMIT 7900

typedef void store_notice_reader(void *context, struct slice notice);

/* It reaches every listener if and when its transaction commits. */
MUST_CHECK enum status store_notify(struct store *store, struct slice notice, struct error *error);

/* For a connection that does nothing else. After a failure notices may be lost: open another. */
MUST_CHECK enum status store_listen(struct store *store, struct error *error);

/* Returns once notices were read, `stop_fd` can be read, or the span is over. */
MUST_CHECK enum status store_await_notices(struct store *store, int stop_fd, int span_ms,
                                           store_notice_reader *reader, void *context,
                                           struct error *error);

struct store_file {
    struct id action;
    bool is_artifact; /* else it is staged, and goes when its action ends */
    char name[256];
};

MUST_CHECK enum status store_file_put(struct store *store, const struct store_file *file,
                                      int64_t part, struct slice data, struct error *error);

/* Writes the part to `fd`. STATUS_NOT_FOUND if there is none. */
MUST_CHECK enum status store_file_get(struct store *store, const struct store_file *file,
                                      int64_t part, int fd, struct error *error);

/* Appends a range of the part, of a file of either kind. STATUS_NOT_FOUND if there is none. */
MUST_CHECK enum status store_file_read(struct store *store, const struct store_file *file,
                                       int64_t part, int64_t offset, int64_t length,
                                       struct buffer *out, struct error *error);

/* Makes artifacts of the action's review files. */
MUST_CHECK enum status store_files_keep_reviews(struct store *store, const char *action,
                                                struct error *error);

/* Moves on to the next file of its kind, from one without names to the first. STATUS_NOT_FOUND past
 * the last. */
MUST_CHECK enum status store_file_next(struct store *store, struct store_file *file,
                                       struct error *error);

MUST_CHECK enum status store_files_remove(struct store *store, const char *action,
                                          bool with_artifacts, struct error *error);

/* Removes what was staged for older actions that were never recorded and, but for review files, for
 * those that are not open. */
MUST_CHECK enum status store_files_sweep(struct store *store, const char *before_id,
                                         struct error *error);

/* Adds nothing to the list if none was written. */
MUST_CHECK enum status store_workspaces_read(struct store *store, struct string_list *folder,
                                             struct error *error);
MUST_CHECK enum status store_workspaces_write(struct store *store, const char *folder,
                                              struct error *error);
