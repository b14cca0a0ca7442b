/*
 * Which changes to the workspace are a plan's step's own, when it writes there directly.
 *
 * No other action writes meanwhile, but a person may, and the kernel does not say who wrote. So a
 * change counts only if the step's text says that it writes that file, and the file was written no
 * more often than the text says. Whatever fails here leaves a change out, so that somebody is
 * asked.
 */
#pragma once

#include "gateway/tools/tool.h"

struct own_writes {
    json_t *declared; /* by path, how many writes are left; NULL if nothing is watched */
    struct string_list paths;
    int *watches; /* of each path's folder; -1 if that is not there yet */
    int inotify_fd;
    struct tool_result before;
};

void own_writes_release(struct own_writes *writes);
#define AUTO_OWN_WRITES CLEANUP(own_writes_release)

/* Just before the run. Blocks. */
struct own_writes own_writes_watch(const struct tool_call *call);

/* Just after it: `wrote`, as approvals/model/plan_files.h has it, or NULL. Blocks. */
json_t *own_writes_collect(struct own_writes *writes, const struct tool_call *call);
