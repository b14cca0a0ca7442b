/* Files that runs leave in the state folder: staged change sets, and artifacts. */
#pragma once

#include "gateway/state.h"
#include "gateway/workers.h"

/* At start: makes the folders, and removes what a crash left of actions that are not open. */
MUST_CHECK enum status staging_prepare(const struct state *state, struct error *error);

/* Moves a run's artifacts, if it left any, to where they are kept, and syncs. */
MUST_CHECK enum status staging_keep_artifacts(const struct config *config, const char *action,
                                              struct error *error);

/* Removes what is staged for the action. A failure is only logged: the next start tries again. */
void staging_discard(const struct config *config, const char *action);

/* The same, on a worker. */
void staging_discard_later(const struct config *config, struct workers *workers,
                           const char *action);
