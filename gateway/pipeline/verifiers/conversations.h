/*
 * Finds the earlier actions of a conversation.
 *
 * Nothing is stored for this: a conversation's name is content, and a hash of it in the database
 * would outlive its erasure. The candidates are the agent's newest actions, and a short hash of
 * each one's conversation is remembered so that it is read from the log only once. That memory is a
 * filter; the log has the last word.
 */
#pragma once

#include "gateway/pipeline/verifiers/request.h"

/* Any thread may use it. NULL without memory; free() releases it. */
struct conversations *conversations_new(void);

/* Fills the array, oldest first. Clears `is_whole` if a limit left out any that it found. */
MUST_CHECK enum status conversations_recall(struct conversations *conversations,
                                            struct store *store,
                                            const struct verifier_request *request, json_t *earlier,
                                            bool *is_whole, struct error *error);
