/* A change set's entries as a reviewer gets them: classed, counted and in order. */
#pragma once

#include "base/json.h"

/*
 * A "set" here is an object with any of `changes`, the git lists (`refs`, `commits`, `staged`) and
 * `previews`. Each list of entries in it is a part.
 */

/* Makes a set that shares its entries with these. `git` may be NULL. */
MUST_CHECK enum status change_list_gather(json_t *changes, const json_t *git, json_t **set,
                                          struct error *error);

/* For `visit`: `name` is "" for the set's own files, else as in "commits/0" or "previews/STEP". */
struct change_part {
    const char *name;
    json_t *entries;
    json_t *totals; /* NULL until the set is marked */
};

typedef enum status change_part_visitor(void *context, const struct change_part *part,
                                        struct error *error);

MUST_CHECK enum status change_list_visit(const json_t *set, change_part_visitor *visit,
                                         void *context, struct error *error);

/*
 * Gives each entry its `category`, `runs_later` and `hidden_characters`, and each part its totals:
 * `change_totals` beside `changes`, and `preview_totals` beside `previews`. Only `set` itself is
 * changed: what it held is copied. Without `has_review`, no entry points into a review file.
 */
MUST_CHECK enum status change_list_mark(json_t *set, bool has_review, struct error *error);

/* Takes from a set, in place, what only the gateway needs, and with `outlines` all of its entries.
 */
MUST_CHECK enum status change_list_publish(json_t *set, bool outlines, struct error *error);

/*
 * A marked part's entries in review order. A move is one entry: the added one, with the `old_`
 * members of its twin.
 */
MUST_CHECK enum status change_list_order(const json_t *entries, json_t **ordered,
                                         struct error *error);

/* Of such a move that has only excerpts: its twin's `diff`. */
#define CHANGE_TWIN_DIFF "twin_diff"

/* Whether its patch and contents can be read from the review file. */
bool change_is_whole(const json_t *change);

/* Whether all but its path and kind was taken from it, since the viewer may not read the file. */
bool change_is_concealed(const json_t *change);

/* Whether it is a move that changes neither content nor mode. For an ordered entry. */
bool change_is_plain_move(const json_t *change);
