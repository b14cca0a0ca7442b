/* A change set as people will see it: in its entries, and whole in its review file. */
#pragma once

#include "sandbox/changes/set.h"
#include "sandbox/review/writer.h"

/* The outcome's `changes`, for a set whose contents are stored. Fails as describe_items() does. */
MUST_CHECK enum status describe_set(const struct sandbox_job *job, const struct change_set *set,
                                    int workspace_fd, int contents_fd, struct review_file review,
                                    json_t **entries, struct error *error);

/* Shares the room for excerpts, and the time for comparing, among a known number of entries. */
struct describer {
    const struct sandbox_job *job;
    struct review_file review;
    size_t bytes_left;
    size_t entries_left;
    size_t reserved_bytes; /* for each entry still to come */
    int64_t comparing_steps;
    int64_t pairing_steps;
};

struct describer describer_make(const struct sandbox_job *job, struct review_file review,
                                size_t entry_count, size_t bytes);

enum describe_place {
    DESCRIBE_IN_MEMORY = 0, /* `text` */
    DESCRIBE_IN_FILE,       /* `extent` */
    DESCRIBE_IN_FOLDER,     /* at the entry's path, beneath `extent.fd` */
    DESCRIBE_ONLY_COUNTED,  /* there too, but too large to compare where no copy is kept */
    DESCRIBE_AS_GITLINK,    /* the commit `id` */
    DESCRIBE_WITHHELD,      /* nobody is to see it */
    DESCRIBE_UNREAD,        /* there was too much to read, for a set that is unattended */
};

/* What was or will be at an entry's path. All zeros is nothing. */
struct describe_side {
    struct change_state state;
    enum describe_place place;
    struct slice text;
    struct extent extent;
    const char *id; /* git's, if it comes from there */
};

struct describe_item {
    json_t *entry;
    const char *path;
    const json_t *list; /* renames are found among neighbours that have the same */
    struct describe_side old;
    struct describe_side new;
    bool is_there_already; /* its new side comes from the workspace's own history */

    /* Set while it is described. */
    struct describe_item *twin;
    int similarity;
};

/*
 * Adds `diff`, the counts and all that goes with them to each entry. STATUS_FORBIDDEN if one of the
 * job's secrets would land. Where one is only shown, it is scrubbed.
 */
MUST_CHECK enum status describe_items(struct describer *describer, struct describe_item *items,
                                      size_t count, struct error *error);
