/*
 * New TCP sockets of another network namespace, for a process that may no longer enter one. A
 * socket stays in the namespace where it was made, so a thread stays there to make them.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "sandbox/confine/confine.h"

/* Begin with SOCKET_SOURCE_NONE. Once started it must not move, and lasts as long as the process.
 */
struct socket_source {
    int namespace_fd; /* until it has started */
    bool is_started;
    pthread_mutex_t lock;
    sem_t asked;
    sem_t answered;
    int family;
    int result; /* a socket, or minus an errno */
};

#define SOCKET_SOURCE_NONE \
    ((struct socket_source){.namespace_fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER})

/*
 * Does nothing without a namespace. The thread shares the caller's memory, so it has confined
 * itself by the time that this returns. That closes the descriptors which `confinement` does not
 * keep.
 */
MUST_CHECK enum status socket_source_start(struct socket_source *source,
                                           const struct confinement *confinement,
                                           struct error *error);

/* A socket that does not block, or -1 and errno. For any thread. */
int socket_source_take(struct socket_source *source, int family);
