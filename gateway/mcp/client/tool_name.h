/* The name under which another server's tool is offered, and by which rules know it. */
#pragma once

#include "base/buffer.h"
#include "policy/tool.h"

struct tool_name {
    char text[TOOL_LONGEST_NAME + 1];
};

/*
 * What follows SERVER__. A valid name stays as it is. Any other keeps its start and its end, for
 * the sake of wildcards, around a mark with a hash of the whole. So does a valid name that has such
 * a mark already. The result thus depends on no other tool, and is no other tool's.
 */
struct tool_name tool_name_offered(const char *server, struct slice own_name);
