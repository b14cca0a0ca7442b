/* Reads an upper layer, as hostile input, against the workspace beneath it. */
#pragma once

#include "sandbox/changes/set.h"

/* Of the upper layer, changed or not. */
#define SCAN_VISIT_LIMIT 100000

struct scan_input {
    struct changes_layer layer;
    int workspace_fd;
    const struct hidden *hidden;
    const struct string_list *scratch; /* the job's globs */
    json_t **left_out;                 /* unless NULL, is told of the scratch that the run wrote */
    struct string_list *git_folders;   /* gets each `.git` that is left to git_collect() */
    int64_t new_bytes_limit;
    size_t *refusals; /* unless NULL, a path that would fail the scan is only counted here */
};

/*
 * Fills a complete set, looking at no part of the workspace that the run left alone.
 * STATUS_FORBIDDEN or STATUS_TOO_LARGE if it cannot be accepted; STATUS_CONFLICT if what the run
 * removed was moved or deleted from outside too.
 */
MUST_CHECK enum status scan_layer(const struct scan_input *input, struct change_set *set,
                                  struct error *error);

/* Whether the run had a view in the place of this `.git`. */
bool changes_layer_views(const struct changes_layer *layer, const char *git_path);
