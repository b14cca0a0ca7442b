/* What a call's processes print once it has ended: a file that keeps the latest of it. */
#pragma once

#include "base/file.h"
#include "base/scrub.h"

#define DRAFT_OUTPUT_BYTES MIB
#define DRAFT_OUTPUT_FILES 100

struct draft_output {
    const char *folder; /* on the host; borrowed */
    int fd;             /* -1 until the file is made */
    char name[32];
    size_t length;
};

/* Makes the file, unless it is there, and removes the oldest past the limit. False on failure. */
bool draft_output_open(struct draft_output *output);

/* Reads once from the pipe, which it closes at its end. What cannot be kept is dropped. Each pipe
 * has a stream of its own. */
void draft_output_read(struct draft_output *output, int *pipe_fd, struct scrub_stream *stream);
