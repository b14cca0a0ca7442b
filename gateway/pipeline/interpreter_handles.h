/* This node's interpreters between their calls, each by its id. */
#pragma once

#include "approvals/store/interpreters.h"
#include "sandbox/sandbox.h"

struct interpreter_handles;

MUST_CHECK enum status interpreter_handles_new(struct interpreter_handles **handles,
                                               struct error *error);

/* Ends them all. NULL is skipped. */
void interpreter_handles_free(struct interpreter_handles *handles);

/* Hands one over for a call; SANDBOX_NO_HANDLE if there is none. */
struct sandbox_handle interpreter_handles_take(struct interpreter_handles *handles,
                                               int64_t interpreter_id);

/* Takes it back. False, and it is ended, if it is gone or cannot be kept. */
bool interpreter_handles_keep(struct interpreter_handles *handles, int64_t interpreter_id,
                              struct sandbox_handle handle);

/* Ends those that are not among these. */
void interpreter_handles_end_others(struct interpreter_handles *handles,
                                    const struct store_interpreters *alive);
