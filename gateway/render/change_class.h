/* What a changed file is to a reviewer, by its path and mode alone. Content is never asked. */
#pragma once

#include "base/json.h"

/* Why a file may run outside the sandbox once it is applied, the gravest first. */
enum runs_later {
    RUNS_LATER_CI,
    RUNS_LATER_HOOK,
    RUNS_LATER_CONFIG,
    RUNS_LATER_INSTALL,
    RUNS_LATER_EXECUTABLE,
    RUNS_LATER_LINK,
    RUNS_LATER_DEPENDENCIES,
    RUNS_LATER_NOT,
};

enum change_category {
    CATEGORY_SOURCE,
    CATEGORY_GENERATED,
    CATEGORY_IGNORED
};

extern const char *const RUNS_LATER_NAMES[RUNS_LATER_NOT];
extern const char *const CHANGE_CATEGORY_NAMES[3];

struct change_class {
    enum runs_later runs_later;
    /* Source for whatever runs later, but for lock files and installed packages, which are bulk. */
    enum change_category category;
};

/* For an entry of a change set, as sandbox/tool_result.h has it. */
struct change_class change_class_of(const json_t *change);
