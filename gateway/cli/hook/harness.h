/* The programs whose hooks Assent answers. */
#pragma once

#include <stdbool.h>

struct harness {
    const char *name;             /* as in `assent hook NAME` */
    const char *settings;         /* within a project */
    const char *project_variable; /* in which it names the project; or NULL */
    const char *permission;       /* what to print to let a call through */
    bool knows_on_failure;        /* whether a hook may have "onFailure" */
    const char *after_install;    /* what is left for the user to do */
};

/* NULL if there is none of that name. */
const struct harness *harness_find(const char *name);
