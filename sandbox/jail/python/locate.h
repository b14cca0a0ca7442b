/* A profile's `python`, wherever it is installed. */
#pragma once

#include "sandbox/jail/mount/masked_paths.h"

/* An absolute path, or a name to look for in the sandbox's PATH. */
const char *python_locate(const struct sandbox_job *job);

/*
 * Adds to the rootfs what the interpreter needs outside /usr: its virtual environment, and the
 * installation that this was made from. Nothing else of the folders around them is shown.
 */
MUST_CHECK enum status python_expose(const struct sandbox_job *job,
                                     const struct masked_paths *masked, struct error *error);
