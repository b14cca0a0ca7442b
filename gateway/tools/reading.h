/*
 * read_file, list_files and search_files. They come upon paths that the action does not name, and
 * the executor knows no policy, so it hands each of them back to be decided.
 */
#pragma once

#include "gateway/tools/tool.h"

#define READING_MOST_MATCHES 200

/* `task` is SANDBOX_READ_FILE, SANDBOX_LIST_FILES or, for a search, SANDBOX_FIND_FILES. */
void reading_run(const struct tool_call *call, enum sandbox_task task, struct tool_result *outcome);

/* A new copy of the arguments, with this one set. NULL without memory, or without a value. */
json_t *reading_args_with(json_t *args, const char *key, json_t *value);
