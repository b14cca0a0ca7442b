/* Sets of tools, by name or glob. Private to policy/. */
#pragma once

#include "policy/tool.h"

bool tool_matches_any(const struct string_list *globs, const char *name);

/* Names and globs. All zeros is the empty set. */
struct tool_set {
    json_t *names; /* its keys */
    struct string_list globs;
};

MUST_CHECK enum status tool_set_add(struct tool_set *set, const char *glob, struct error *error);
bool tool_set_has(const struct tool_set *set, const char *name);
void tool_set_release(struct tool_set *set);
