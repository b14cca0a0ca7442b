/* The seccomp filters: compiled once by the executor, loaded by each sandbox and proxy. */
#pragma once

#include "base/buffer.h"

/* A rename with this as its sixth argument does not wait for the listener, and so gains nothing. */
#define SECCOMP_UNWATCHED_RENAME 0x756e7761746368UL

struct seccomp_filters {
    struct buffer sandbox;       /* an allowlist for ordinary programs */
    struct buffer direct_writes; /* added where code writes straight to the host's disk */
    struct buffer renames;       /* added on an overlay: has each rename wait for a listener */
    struct buffer proxy;         /* an allowlist for threads that resolve names and relay bytes */
    struct buffer proxy_with_unix_sockets;
};

MUST_CHECK enum status seccomp_filters_compile(struct seccomp_filters *filters,
                                               struct error *error);
void seccomp_filters_release(struct seccomp_filters *filters);

/* Binds the caller and all that it starts, for good. For confine.c. */
MUST_CHECK enum status seccomp_filter_load(const struct buffer *filter, bool for_all_threads,
                                           struct error *error);

/* The same for a filter that notifies. `listener_fd` is -1 if the caller has a listener already. */
MUST_CHECK enum status seccomp_filter_listen(const struct buffer *filter, int *listener_fd,
                                             struct error *error);
