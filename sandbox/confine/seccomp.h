/* The seccomp filters: compiled once by the executor, loaded by each sandbox and proxy. */
#pragma once

#include "base/buffer.h"

struct seccomp_filters {
    struct buffer sandbox;       /* an allowlist for ordinary programs */
    struct buffer direct_writes; /* added where code writes straight to the host's disk */
    struct buffer proxy;         /* an allowlist for threads that resolve names and relay bytes */
    struct buffer proxy_with_unix_sockets;
};

MUST_CHECK enum status seccomp_filters_compile(struct seccomp_filters *filters,
                                               struct error *error);
void seccomp_filters_release(struct seccomp_filters *filters);

/* Binds the caller and all that it starts, for good. For confine.c. */
MUST_CHECK enum status seccomp_filter_load(const struct buffer *filter, struct error *error);
