/* What a draft's processes use together, during calls and between them. For its supervisor. */
#pragma once

#include "sandbox/draft/live/sandbox.h"

/* All zeros is a draft that has not been looked at yet. */
struct draft_usage {
    unsigned runs_begun;
    int64_t cpu_ms_before; /* the newest of those runs */

    int64_t most_disk_bytes; /* `disk`, or more for a draft that was opened past it */
    int64_t disk_bytes;      /* at the last walk, and all that the file system has grown since */
    int64_t file_system_bytes;
    int64_t next_walk_ms;
};

/* Asks for the draft's end if it is past `memory`, `cpu` or `disk`. Keeps `is_over_disk` true. */
void draft_usage_check(struct draft_usage *usage, const struct draft_sandbox *draft);

/* The same before a job, which finds the room that an earlier one has made. */
void draft_usage_check_for_job(struct draft_usage *usage, const struct draft_sandbox *draft);
