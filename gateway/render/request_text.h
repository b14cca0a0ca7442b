/* What code sends from a sandbox, in the words that people and models read wherever it is shown. */
#pragma once

#include "approvals/model/action.h"

/*
 * Says what an approval of this request or connection does, in whole sentences. `run` is its
 * parent. With `has_left`, no program waits for it any more.
 */
void request_text_append_approving(struct buffer *out, const struct action *request,
                                   const struct action *run, bool has_left);

/* A line for each of a push's refs, deletions first: "deletes refs/heads/old (was 1a2b3c4d5e6f)".
 */
void request_text_append_refs(struct buffer *out, const json_t *refs);

/* For a model, a few lines on each of a view's `held_requests`. Each begins with a line break. */
void request_text_append_held(struct buffer *out, const json_t *view);

/* For a model: how a request or a connection stands. NULL where the usual words are right. */
const char *request_text_opening(const json_t *view);
