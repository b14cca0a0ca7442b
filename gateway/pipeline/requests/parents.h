/* The runs that have used one sandbox, and which of them a request comes from. For any thread. */
#pragma once

#include <pthread.h>
#include <sys/types.h>

#include "approvals/model/id.h"

struct parents {
    pthread_mutex_t lock; /* guards the rest */
    int proc_fd;          /* of a draft's sandbox; else -1 */
    struct parent_call {
        struct id run;
        pid_t program; /* in that sandbox */
    } * calls;         /* oldest first */
    size_t count;
};

#define PARENTS_NONE ((struct parents){.lock = PTHREAD_MUTEX_INITIALIZER, .proc_fd = -1})

void parents_release(struct parents *parents);

/* Takes over `proc_fd` if it has none yet. An interpreter's new call replaces its last. */
MUST_CHECK enum status parents_add(struct parents *parents, const char *run, pid_t program,
                                   int *proc_fd, struct error *error);

bool parents_include(struct parents *parents, const char *run);

/* The call whose process has a connection from this port, or else the newest. Reads /proc. */
struct id parents_find(struct parents *parents, uint16_t client_port);
