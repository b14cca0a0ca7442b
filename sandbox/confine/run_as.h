/* Work on an agent's files, done in a short-lived child that has only their owner's rights. */
#pragma once

#include "base/json.h"
#include "sandbox/confine/isolate.h"
#include "sandbox/confine/owner.h"

/* Runs in the child. What it leaves in `answer` is copied to the parent. */
typedef enum status run_as_function(void *context, json_t **answer, struct error *error);

struct run_as_task {
    struct owner owner;
    run_as_function *function;
    void *context;
    const int *kept_fds; /* the child closes all others but the standard three */
    size_t kept_count;
    bool overrides_modes; /* a mode such as 000 does not stop it, on the owner's own files only */
    unsigned seconds;     /* then it is killed; 0: no limit */

    /* Unless NULL, the child sees only this, and may start other programs. */
    const struct isolation *isolation;

    /*
     * Unless NULL, the parent calls this meanwhile, to answer the child until it closes its end of
     * a packet socket. The child finds that end in `*socket_fd`.
     */
    void (*serve)(int socket_fd);
    int *socket_fd;
};

/* Forks, waits, and returns what the function did. The caller must have a single thread. */
MUST_CHECK enum status run_as(const struct run_as_task *task, json_t **answer, struct error *error);
