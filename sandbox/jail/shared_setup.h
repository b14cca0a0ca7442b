/* What the executor prepares once, and every supervisor inherits. */
#pragma once

#include "sandbox/confine/seccomp.h"
#include "sandbox/jail/limits/cgroup.h"
#include "sandbox/jail/python/bytecode.h"

struct shared_setup {
    struct bytecode bytecode;
    pid_t executor;
    struct seccomp_filters filters;
    struct cgroup_tree cgroups;
};
