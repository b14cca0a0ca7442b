/* The changes, commits and refs of an action, as far as a viewer may see them. */
#pragma once

#include "gateway/render/action.h"

/* Puts `changes`, a plan's `previews`, what goes to git, and their totals into an action's view. */
MUST_CHECK enum status render_put_change_set(const struct viewer *viewer,
                                             const struct action *action, json_t *view,
                                             struct error *error);

/* The same as a marked set, to read patches and files by: see change_list.h. */
MUST_CHECK enum status render_readable_set(const struct viewer *viewer, const struct action *action,
                                           bool has_review, json_t **set, struct error *error);

/*
 * False for an agent that could not read one of the files unasked: a diff quotes what is there now,
 * so merely proposing a write would otherwise read it.
 */
MUST_CHECK enum status render_shows_diffs(const struct viewer *viewer, const struct action *action,
                                          bool *shows, struct error *error);

/* Takes such diffs, in place, from the `changes` in `value` and in the items of its lists. */
MUST_CHECK enum status render_hide_unreadable(const struct policy *policy,
                                              const struct policy_action *asked, json_t *value,
                                              struct error *error);
