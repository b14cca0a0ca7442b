/* Files that runs leave in the state folder: staged change sets, uploads and artifacts. */
#pragma once

#include "gateway/config/state_dir.h"
#include "gateway/runtime/workers.h"
#include "sandbox/sandbox.h"

/* What was staged this long ago, for an action that was never recorded, is nobody's. */
#define SPOOL_ORPHAN_MS HOUR_MS

/*
 * At start: makes the folders, and removes what a crash left of actions that are not open, and the
 * locks that direct writes have left in git.
 */
MUST_CHECK enum status spool_prepare(const struct state *state, struct sandbox_executor *executor,
                                     struct error *error);

/* Moves a run's artifacts, if it left any, to where they are kept, and syncs. */
MUST_CHECK enum status spool_keep_artifacts(const struct config *config, const char *action,
                                            struct error *error);

/* Where to receive an upload. Remove the file afterwards, whatever becomes of it. */
MUST_CHECK enum status spool_name_upload(const struct config *config, struct file_path *path,
                                         struct error *error);

/* Links that file to where the action's run will look, and syncs. */
MUST_CHECK enum status spool_keep_upload(const struct config *config, const char *upload,
                                         const char *action, struct error *error);

/* Removes what is staged for the action. A failure is only logged: the next start tries again. */
void spool_remove(const struct config *config, const char *action);

/* The same, on a worker. */
void spool_remove_later(const struct state *state, struct workers *workers, const char *action);

/* The same once the action has ended. Review files that are to be kept join its artifacts first. */
void spool_close_later(const struct state *state, struct workers *workers, const char *action);
