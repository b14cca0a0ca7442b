/* Finds where a tree may differ from a base, one folder at a time, and reads no file to do so. */
#pragma once

#include "sandbox/draft/tree/stamps.h"

/* Of a workspace that a draft is opened on, and of any one folder. */
#define WALK_NAME_LIMIT 2000000

/* A mode of 0 means that nothing is there. */
struct walk_entry {
    const char *path;
    struct stat found; /* in the tree */
    struct stat base;
};

struct walk {
    int tree_fd;
    int base_fd; /* or -1 */

    /* Or -1. A name that both sides have, and neither of these, comes from the layers below. */
    int layer_fds[2];

    /*
     * NULL if the tree lies on those layers too. Else it is the workspace, and these tell what they
     * hold of it. What code could not read there counts as absent, as do sockets and devices.
     */
    const struct stamps *stamps;
    const struct string_list *passed_over; /* paths, or NULL */

    enum status (*visit)(void *context, const struct walk_entry *entry, struct error *error);
    void *context;

    struct timespec start;
    bool saw_change; /* of the workspace, since the start */
};

/* Visits each name in the folder that may differ, in order. */
MUST_CHECK enum status walk_folder(struct walk *walk, const char *folder, struct error *error);

/* Visits all that may differ, a folder before what is in it. */
MUST_CHECK enum status walk_all(struct walk *walk, struct error *error);

/* The mode that a copy of this gets. */
mode_t walk_copied_mode(mode_t mode);

/* Whether this errno makes a path of the workspace count as absent. */
bool walk_is_out_of_reach(int number);
