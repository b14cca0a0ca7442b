/* Scope-bound ownership. Initialise every such variable where it is declared. */
#pragma once

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CLEANUP(function) __attribute__((cleanup(function)))

/* Defines `name`, a cleanup function for a `type *` that `release` frees. NULL is skipped. */
#define DEFINE_CLEANUP(name, type, release)           \
    static inline void name(__typeof__(type) **owned) \
    {                                                 \
        if (*owned != NULL) {                         \
            release(*owned);                          \
        }                                             \
    }

static inline void cleanup_memory(void *address_of_pointer)
{
    void *pointer = NULL;
    memcpy(&pointer, address_of_pointer, sizeof pointer);
    free(pointer);
}

/* Closes the descriptor, if it is open, and marks it closed. */
static inline void fd_close(int *fd)
{
    if (*fd >= 0) {
        close(*fd);
        *fd = -1;
    }
}

#define AUTO_FREE CLEANUP(cleanup_memory)
#define AUTO_CLOSE CLEANUP(fd_close)

/* Moves ownership out of a pointer variable, leaving NULL. */
#define TAKE(pointer)                           \
    __extension__({                             \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

static inline int fd_take(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}
