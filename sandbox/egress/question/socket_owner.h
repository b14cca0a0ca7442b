/* Which process of a sandbox has made a connection. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#define LINEAGE_LIMIT 128

/* A process and its group's leader, then the same of its parent, and so on. */
struct lineage {
    pid_t pids[LINEAGE_LIMIT];
    size_t count;
};

/* By the sandbox's own /proc, and the port there that it came from. Empty if none is found. */
struct lineage socket_owner_find(int proc_fd, uint16_t port);
