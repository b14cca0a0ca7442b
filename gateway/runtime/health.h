/*
 * Whether the writer and the executor work. Each check sends them a trial, unless one is still out,
 * and does not wait for it: a part that hangs shows as a trial that is overdue at a later check.
 */
#pragma once

#include "approvals/ledger/writer.h"
#include "sandbox/sandbox.h"

struct health;

MUST_CHECK enum status health_new(struct writer *writer, struct sandbox_executor *executor,
                                  struct health **health, struct error *error);

/* Once the writer has stopped. NULL is skipped. */
void health_free(struct health *health);

/* These may block briefly, so they are for workers. */
bool health_of_writer(struct health *health);
bool health_of_executor(struct health *health);
