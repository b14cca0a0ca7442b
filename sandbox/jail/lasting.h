/* A lasting sandbox, as the workers of its draft use it. */
#pragma once

#include "sandbox/jail/jail.h"
#include "sandbox/jail/lasting_init.h"

/*
 * Starts the job's program in `sandbox`, and fills the fresh `call` so that it can be monitored as
 * a sandbox of its own would be. No file can be written past `file_bytes`. After a failure none of
 * the job's code has run; STATUS_THROTTLED says that there is no room for another process.
 */
MUST_CHECK enum status lasting_start(const struct jail *sandbox, const struct sandbox_job *job,
                                     int64_t file_bytes, struct jail *call, struct error *error);

/* STATUS_UNAVAILABLE if the sandbox has ended, and every process with it. */
MUST_CHECK enum status lasting_take_census(const struct jail *sandbox,
                                           struct lasting_census *census, struct error *error);

/* Whether any process lives but the first. */
bool lasting_has_processes(const struct jail *sandbox);

/* A new array of {pid, command}. */
MUST_CHECK enum status lasting_list_processes(const struct jail *sandbox,
                                              const struct scrubber *scrubber, json_t **processes,
                                              struct error *error);
