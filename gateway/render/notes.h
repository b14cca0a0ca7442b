/* A rejection's notes, as JSON and in words. */
#pragma once

#include "gateway/render/action.h"

/* A new array, or NULL if the vote has none. An agent gets no quote from a diff that it may not
 * see. */
MUST_CHECK enum status render_notes(const struct viewer *viewer, const struct action *action,
                                    const struct vote *vote, json_t **notes, struct error *error);

/*
 * What follows "alice rejected it". An agent gets every note, on lines of its own, since an
 * action's `error` is what each front end passes on. People get their number.
 */
MUST_CHECK enum status render_append_notes(struct buffer *out, const struct viewer *viewer,
                                           const struct action *action, const struct vote *vote,
                                           struct error *error);
