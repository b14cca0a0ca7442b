/* The seccomp filters: compiled once by the executor, loaded by each sandbox. */
#pragma once

#include "base/buffer.h"

struct seccomp_filters {
    struct buffer allowlist;
    struct buffer direct_writes; /* added where code writes straight to the host's disk */
};

MUST_CHECK enum status seccomp_filters_compile(struct seccomp_filters *filters,
                                               struct error *error);
void seccomp_filters_release(struct seccomp_filters *filters);

/* Binds the caller and all that it starts, for good. Needs no_new_privs. */
MUST_CHECK enum status seccomp_filter_load(const struct buffer *filter, struct error *error);
