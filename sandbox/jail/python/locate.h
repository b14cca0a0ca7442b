/* A profile's `python`, wherever it is installed. */
#pragma once

#include "sandbox/jail/mount/masked_paths.h"

const char *interpreter_of(const struct sandbox_job *job);

/*
 * Adds to the view what the interpreter needs outside /usr: its virtual environment, and the
 * installation that this was made from. Nothing else of the folders around them is shown.
 */
MUST_CHECK enum status interpreter_expose(const struct sandbox_job *job,
                                          const struct unseen *unseen, struct error *error);
