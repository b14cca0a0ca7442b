/*
 * What a reviewer reads of a set besides the log: its review file, and for a large set a listing.
 * They lie with the action's staged files while it is open, and then join its artifacts.
 */
#pragma once

#include "approvals/model/kept_review.h"
#include "gateway/cluster/blob_store.h"
#include "sandbox/tool_result.h"

#define REVIEW_FILES_SET KEPT_REVIEW_MARK "review"
#define REVIEW_FILES_LISTING KEPT_REVIEW_MARK "listing"

struct review_file_name {
    char text[sizeof KEPT_REVIEW_MARK "preview-" + 2 * HASH_SIZE];
};

/* The file that holds a part, which may be NULL: each preview of a plan has its own. */
struct review_file_name review_file_of_part(const char *part);

/*
 * After a run that staged a set: names its review file, and lists the set if it is large. Then
 * `outline` is what to log beside it, and else NULL. A set that `is_unattended` gets no review file
 * that would be dropped at its end.
 */
MUST_CHECK enum status review_files_take(const struct state *state, const char *action,
                                         struct tool_result *staged, bool is_unattended,
                                         json_t **outline, struct error *error);

/*
 * The same for a plan's preview, which was staged in the folder of `scratch`. `bytes_left` is how
 * much the plan may still keep; a larger one has only its excerpt.
 */
MUST_CHECK enum status review_files_take_preview(const struct state *state, const char *scratch,
                                                 const char *plan, const char *step,
                                                 json_t *changes, int64_t *bytes_left,
                                                 struct error *error);

/* Whether the file is stored, and not cut short of `bytes`. That is 0 where the log does not say.
 */
MUST_CHECK enum status review_files_find(const struct blob *file, int64_t bytes, bool *is_there,
                                         struct error *error);
