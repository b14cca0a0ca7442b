/* The new commits and tags of a plan, between history.c and history_moves.c. */
#pragma once

#include "sandbox/changes/git/plan.h"

struct history {
    struct plan *plan;
    const struct git *git;
    json_t *commits; /* by id, oldest first: {parents, ref?} */
    json_t *tags;    /* by the id of a tag: what to show of it, and its `commit` */

    struct buffer kept;    /* a line for what each ref will lead to */
    json_int_t lost_count; /* of the commits that none will; -1 until both are needed */
};

static inline const char *history_first_parent(const json_t *commit)
{
    return json_string_value(json_array_get(json_object_get(commit, "parents"), 0));
}

static inline const char *history_peel(const struct history *history, const char *id)
{
    const json_t *tag = id == NULL ? NULL : json_object_get(history->tags, id);
    return tag == NULL ? id : json_get_text(tag, "commit");
}

/* Shows a move, and what it does beyond bringing in the new commits. */
MUST_CHECK enum status history_show_move(struct history *history, const char *name, json_t *move,
                                         struct error *error);
