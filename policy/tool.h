/* Names of tools, and sets of them. Private to policy/. */
#pragma once

#include "base/json.h"

#define TOOL_LONGEST_NAME 128

enum tool_kind {
    TOOL_OTHER = -1,
    TOOL_EXECUTE_PYTHON,
    TOOL_SHELL,
    TOOL_READ_FILE,
    TOOL_LIST_FILES,
    TOOL_WRITE_FILE,
    TOOL_HTTP_REQUEST,
    TOOL_BUILT_IN_COUNT,
};

extern const char *const TOOL_NAMES[TOOL_BUILT_IN_COUNT];

enum tool_kind tool_kind_of(const char *name);

/* SERVER__TOOL. */
bool tool_is_upstream(const char *name);

bool tool_matches_any(const struct string_list *globs, const char *name);

/* Names and globs. All zeros is the empty set. */
struct tool_set {
    json_t *names; /* its keys */
    struct string_list globs;
};

MUST_CHECK enum status tool_set_add(struct tool_set *set, const char *glob, struct error *error);
bool tool_set_has(const struct tool_set *set, const char *name);
void tool_set_release(struct tool_set *set);
