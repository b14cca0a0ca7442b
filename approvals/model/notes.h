/* The notes that a rejection carries, each on a line or a file of what was reviewed. */
#pragma once

#include "approvals/model/action.h"

#define NOTES_MOST 200
#define NOTE_TEXT_LIMIT 16384 /* characters */
#define NOTE_QUOTE_LIMIT KIB
#define NOTES_TEXT_LIMIT (64 * KIB) /* of all their texts together */

/*
 * Checks what a voter sent against the action's changes. `notes` becomes a new array of
 * {part?, path, side?, line?, quote?, text}, in which each note that has a line has a side; or
 * stays NULL if none were sent.
 */
MUST_CHECK enum status notes_read(const struct action *action, const json_t *sent, json_t **notes,
                                  struct error *error);

/* The item of `git` that a part such as "commits/0" names, or NULL. */
const json_t *notes_git_item(const struct action *action, struct slice part);
