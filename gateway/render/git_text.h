/* Moved refs, commits and left-out files in words, for terminals, chat cards and models. */
#pragma once

#include "base/json.h"

/*
 * One line, without its end, for an item of the list `part`, which is one of ACTION_GIT_PARTS:
 * "Branch main moves from 1a2b3c4d5e6f to 6f5e4d3c2b1a". Hidden characters are marked.
 */
void git_text_append_title(struct buffer *out, const char *part, const json_t *item);

/* All else about an item but its changes, such as its author and message. Agents wrote this. */
void git_text_append_details(struct buffer *out, const json_t *item);

/* A line for each of the first few commits and refs of `holder`, each starting with `label`. */
void git_text_append_brief(struct buffer *out, const json_t *holder, const char *label);

/* One line that counts what was left out, and names up to `most` paths. Nothing if nothing was. */
void git_text_append_left_out(struct buffer *out, const json_t *left_out, size_t most);

/* Whether all of a commit's diff of one file is also that file's among the set's own `changes`. */
bool git_text_repeats(const json_t *change, const json_t *files);
