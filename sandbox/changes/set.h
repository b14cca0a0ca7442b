/* A change set in memory, and its JSON form. */
#pragma once

#include "sandbox/changes/changes.h"
#include "sandbox/paths/path_map.h"

/* While a set is applied, its new files wait in this folder at the top of the workspace. */
#define CHANGES_TEMP_FOLDER ".assent-apply"

/* What is at a path. */
struct change_state {
    mode_t mode;      /* with the type; 0: nothing */
    struct hash hash; /* of a file's bytes or a link's target */
    int64_t bytes;    /* their number; not known in a set that was read from JSON */
};

struct change {
    char *path;
    struct change_state old;
    struct change_state new;
    struct timespec written; /* when the run wrote the new content */
    int64_t stored_at;       /* where that starts in the stored contents */

    uint64_t old_index; /* git_index_digest() of the old file, from the stored contents; or 0 */

    /* For a file: the entry whose old file it replaces, or else was moved from; or NULL. */
    const struct change *source;

    /* What an apply found at the path, when it checked it. */
    ino_t checked_inode;
    mode_t checked_mode;
    struct timespec checked_time;
};

/* A folder that a set changes something in, and leaves in place. */
struct change_folder {
    char *path;
    uint64_t identity;
};

/* Sorted by path once it is complete, so a folder comes before what is in it. */
struct change_set {
    struct change *items;
    size_t count;

    /* From the stored contents. The workspace itself comes first. */
    struct change_folder *folders;
    size_t folder_count;
    bool is_copy; /* the contents are no longer in the file that they were written to */
    struct extent git;
};

void change_set_release(struct change_set *set);
#define AUTO_CHANGE_SET CLEANUP(change_set_release)

/* Adds a copy of the change and of its path. */
MUST_CHECK enum status change_set_add(struct change_set *set, const struct change *change,
                                      struct error *error);

/* Sorts the entries, and gives each its `source`. */
MUST_CHECK enum status change_set_complete(struct change_set *set, struct error *error);

struct change *change_set_find(const struct change_set *set, const char *path);

/* STATUS_FORBIDDEN or STATUS_TOO_LARGE, with the reason, for what no set may hold. */
MUST_CHECK enum status change_check_path(const char *path, struct error *error);
MUST_CHECK enum status change_check(const struct change *change, const struct hidden *hidden,
                                    struct error *error);

static inline bool change_has_content(const struct change_state *state)
{
    return S_ISREG(state->mode) || S_ISLNK(state->mode);
}

bool change_state_equal(const struct change_state *left, const struct change_state *right);

/* Reads what is at a path, and gives its `about` as it was afterwards. */
MUST_CHECK enum status change_state_read(int folder_fd, const char *path,
                                         struct change_state *state, struct stat *about,
                                         struct error *error);

/* The members that a digest covers, and the sizes. NULL without memory. */
json_t *change_to_json(const struct change *change);

/* Reads the modes and hashes back. False if they are damaged. */
MUST_CHECK bool change_states_from_json(const json_t *entry, struct change *change);

MUST_CHECK enum status change_set_from_json(const json_t *entries, struct change_set *set,
                                            struct error *error);
