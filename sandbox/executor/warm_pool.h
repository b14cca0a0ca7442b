/*
 * The gateway's list of spare sandboxes: built, with Python started, and waiting for one job.
 *
 * A spare serves only a job of the shape that it was built for, which is all of the job but its
 * code and its spool. The caller keeps threads apart.
 */
#pragma once

#include "sandbox/sandbox.h"

#define WARM_POOL_LIMIT 8

/* All zeros is the empty list. The oldest comes first. */
struct warm_pool {
    struct spare {
        json_t *shape;
        int socket_fd;
    } items[WARM_POOL_LIMIT];
    size_t count;
};

/* A new job message without arguments; NULL if the program cannot start before its folders. */
json_t *warm_pool_shape_of(const struct sandbox_job *job, const struct sandbox_options *options);

/* Takes over the socket, and dismisses the oldest spare if the list is full. */
void warm_pool_keep(struct warm_pool *pool, json_t *shape, int socket_fd);

/* The socket of a spare of this shape, now the caller's; or -1. */
int warm_pool_take(struct warm_pool *pool, const json_t *shape);

void warm_pool_clear(struct warm_pool *pool);
