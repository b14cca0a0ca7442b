/*
 * Whether the writer and the executor work. Each check sends them a trial, unless one is still out,
 * and does not wait for it: a part that hangs shows as a trial that is overdue at a later check.
 */
#pragma once

#include "gateway/gateway.h"

MUST_CHECK enum status pulse_new(struct pulse **pulse, struct error *error);

/* Once the writer has stopped. NULL is skipped. */
void pulse_free(struct pulse *pulse);

/* These may block briefly, so they are for workers. */
bool pulse_of_writer(const struct gateway *gateway);
bool pulse_of_executor(const struct gateway *gateway);
