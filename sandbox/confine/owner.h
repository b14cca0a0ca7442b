/* Whose rights an agent's work is done with. */
#pragma once

#include <sys/types.h>

/* The user that a job's sandbox runs as, by the host's numbers. Never root. */
struct owner {
    uid_t uid;
    gid_t gid;
};
