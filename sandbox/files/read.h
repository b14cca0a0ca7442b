/* What read_file gives of a file. */
#pragma once

#include "sandbox/sandbox.h"

/*
 * Reads to the end in flat memory, and keeps the lines that `args` asks for. A range of more than
 * `limit` bytes is cut short, and says so; a whole file of more is STATUS_TOO_LARGE.
 */
MUST_CHECK enum status read_lines(int fd, const struct sandbox_job *job, size_t limit,
                                  json_t **result, struct error *error);
