/*
 * What a plan's pinned files hold if nobody but its own steps has touched them. Pure, and shared
 * with `audit verify`.
 *
 * A write_file leaves its content. A staged run's changes say what each file held before and after.
 * A run that writes directly says the same in `wrote`, as [{path, old_hash, new_hash}], for the
 * changes that are known to be its own.
 */
#pragma once

#include "approvals/model/action.h"

/* The steps that a plan has taken so far. */
struct plan_history {
    int64_t records[PLAN_MOST_STEPS]; /* by place, the newest of each; or 0 */
    enum status (*load)(void *source, int64_t record, struct action *step, struct error *error);
    void *source;
};

/*
 * The plan's pins, as the steps that come before this one have left them. A path is missing if no
 * file should be there, and false if a step changed what somebody else had put there.
 */
MUST_CHECK enum status plan_files_expected(const struct action *plan, const struct plan *graph,
                                           size_t place, const struct plan_history *history,
                                           json_t **expected, struct error *error);

/* Whether the change starts from the file that `pins` has for its path, or from none like it. */
bool plan_files_change_starts_from(const json_t *change, const json_t *pins);

/* Whether `pins` has the content of a write_file at its path already. */
MUST_CHECK enum status plan_files_hold_content(const json_t *pins, const json_t *args, bool *holds,
                                               struct error *error);
