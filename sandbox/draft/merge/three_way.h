/* Merges what the draft and the workspace have each made of one file, link or folder. */
#pragma once

#include "sandbox/draft/merge/journal.h"

/* A larger file is not merged line by line. */
#define THREE_WAY_TEXT_LIMIT (16 * MIB)

enum three_way_end {
    THREE_WAY_CLEAN,
    THREE_WAY_MARKED,   /* the result holds conflict markers */
    THREE_WAY_CONFLICT, /* there is no result */
};

struct three_way {
    /* The base's content is read only if it is needed. */
    int base_fd;
    const char *base_path;
    struct change_state base;

    struct version view;
    struct version workspace;

    enum three_way_end end;
    struct version result;
};

/* For a phase of git_confine(). It does not look into folders. */
MUST_CHECK enum status three_way_merge(struct journal *journal, struct three_way *merge,
                                       struct error *error);

/* Whether the file holds a marker of ours. */
MUST_CHECK enum status three_way_is_marked(int root_fd, const char *path, bool *is_marked,
                                           struct error *error);
