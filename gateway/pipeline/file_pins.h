/* Pins: the fingerprints of the files that a held action names. Each of these blocks. */
#pragma once

#include "gateway/tools/tool.h"

/* Leaves `outcome->result` NULL if the arguments name no path. */
void pins_take(const struct tool_call *call, struct tool_result *outcome);

void pins_take_of(const struct tool_call *call, const struct string_list *paths,
                  struct tool_result *outcome);

/* False, with the outcome filled, unless every file that the action names is as it was. */
bool pins_hold(const struct tool_call *call, struct tool_result *outcome);

/* Where the links in the path lead, as a new string. NULL without any, or if that is not known. */
json_t *pins_find_target(const struct tool_call *call, const char *path);

/*
 * The same just before a run. But a draft's processes could change a file after the check, so there
 * it may instead give `pins` for the call, which the sandbox checks once it has paused them.
 */
bool pins_prepare(const struct tool_call *call, json_t **pins, struct tool_result *outcome);
