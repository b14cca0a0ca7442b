/* Sends stdout through $PAGER, or less, if it is a terminal. */
#pragma once

#include "base/error.h"

/* Does nothing in a pipe, or if PAGER is empty, or if it is unset and less is not installed. */
MUST_CHECK enum status pager_start(struct error *error);

/*
 * Waits until the reader has closed the pager, and gives stdout back. `shown` is how the printing
 * went. This fails if that did, or if the pager or a write did. Leaving the pager before the end is
 * no failure: it sets `was_left`, which may be NULL.
 */
MUST_CHECK enum status pager_finish(enum status shown, bool *was_left, struct error *error);

/* True once nothing more can be printed. Whoever prints then stops, without an error. */
bool pager_is_closed(void);
