/*
 * The actions that a hook left waiting, so that the call's next try can tell the model of a
 * rejection or an edit that came in between. The gateway cannot know whether that was ever seen.
 *
 * Each call has a file of actions' ids in the user's cache, named by the call's hash.
 */
#pragma once

#include "base/json.h"
#include "base/list.h"

/* `actions` are those of the `requests`, in the same order. */
MUST_CHECK enum status left_waiting_keep(const json_t *requests, const json_t *actions,
                                         struct error *error);

/* Adds the ids that were kept for these requests, if any. */
MUST_CHECK enum status left_waiting_read(const json_t *requests, struct string_list *ids,
                                         struct error *error);

void left_waiting_forget(const json_t *requests);
