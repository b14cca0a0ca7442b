/*
 * Copies a workspace into layers. For a child of run_as() that overrides modes. No file of the
 * workspace is ever linked to, so nothing that a person does later can reach a layer.
 */
#pragma once

#include "sandbox/draft/tree/walk.h"

#define COPY_BYTES_LIMIT ((int64_t)(32 * KIB * MIB))

struct copy {
    int workspace_fd;
    const char *workspace; /* its name, for messages */
    const struct string_list *passed_over;

    int earlier_fd; /* an earlier whole copy, or -1 */
    const struct stamps *earlier_stamps;
    int target_fd; /* a folder with nothing in it but git's views */

    struct timespec since; /* for copy_differences(): a change from then on disturbs it */
};

/* Links to the earlier copy's files that have not changed. Writes the new stamps. */
MUST_CHECK enum status copy_whole(const struct copy *copy, int stamps_fd, struct error *error);

enum copy_end {
    COPY_DONE,
    COPY_DISTURBED, /* done, but the workspace changed meanwhile */
    COPY_DECLINED,  /* nothing was done, as so much differs that a new whole copy is better */
};

/* Makes a layer that, over the earlier copy, shows the workspace. */
MUST_CHECK enum status copy_differences(const struct copy *copy, bool may_decline,
                                        enum copy_end *end, struct error *error);

/* About what a copy of this takes on a disk. */
int64_t copy_bytes_of(const struct stat *about);

/* Refuses to take the last of the disk that `fd` is on, since the database shares it. */
MUST_CHECK enum status copy_check_room(int fd, int64_t bytes, struct error *error);
