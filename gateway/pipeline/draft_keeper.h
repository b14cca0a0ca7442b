/*
 * This node's drafts between their calls. It makes a new draft's folder, stops the processes of
 * those that may not run, and removes the files of those that have ended.
 */
#pragma once

#include "gateway/pipeline/pipeline.h"

struct draft_keeper;

MUST_CHECK enum status draft_keeper_new(const struct pipeline *pipeline,
                                        struct draft_keeper **keeper, struct error *error);

/* Once the workers have stopped. NULL is skipped. */
void draft_keeper_free(struct draft_keeper *keeper);

/* On the writer of a node that stops: from the next sweep on, it holds no draft. */
void draft_keeper_leave(struct draft_keeper *keeper);

/*
 * These three are for the writer. A transaction may sweep more than once, and nothing is stopped or
 * removed before its commit. `next_ms` is when to sweep again, on the database's clock; or 0.
 */
MUST_CHECK enum status draft_keeper_sweep(struct draft_keeper *keeper,
                                          struct transaction *transaction, bool is_grace,
                                          int64_t *next_ms, struct error *error);
void draft_keeper_note_commit(struct draft_keeper *keeper);
void draft_keeper_note_rollback(struct draft_keeper *keeper);
