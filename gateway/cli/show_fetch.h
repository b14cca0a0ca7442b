/* Gets an action's lists of changes, and their diffs, from the gateway. */
#pragma once

#include "gateway/cli/client.h"

/* What to show of an action, and where from. */
struct showing {
    struct client *client; /* NULL: the entries have their diffs with them */
    const char *id;
    const char *base; /* in place of the action's address: that of a look at a draft; or NULL */
    const struct string_list *paths; /* only these files and folders, if there are any; or NULL */
    bool unfolds;
    bool only_lists;
    bool has_files;        /* the gateway has kept whole files, and not only excerpts */
    bool has_cut;          /* set once a diff was shown that is only an excerpt */
    struct buffer patches; /* those that were fetched whole */
};

static inline void showing_release(struct showing *showing)
{
    buffer_release(&showing->patches);
}
#define AUTO_SHOWING CLEANUP(showing_release)

static inline bool showing_has_paths(const struct showing *showing)
{
    return showing->paths != NULL && showing->paths->count > 0;
}

/* Fills an outline's empty lists with their entries, in review order, as far as `paths` lets. */
MUST_CHECK enum status show_load_changes(const struct showing *showing, json_t *action,
                                         struct error *error);

/* "/v1/actions/ID/ROUTE?part=...&path=...", ready for a further "&name=value". */
struct buffer show_address_of(const struct showing *showing, const char *route, const char *part,
                              const json_t *change);

/* Where that is worth it, gets the diffs of all these entries ahead of show_fetch_piece(). */
MUST_CHECK enum status show_fetch_whole_patch(struct showing *showing, const char *part,
                                              const json_t *changes, struct error *error);

/* Part of an entry's diff. `bytes` lasts until the next request. */
MUST_CHECK enum status show_fetch_piece(const struct showing *showing, const char *part,
                                        const json_t *change, size_t offset, size_t length,
                                        struct slice *bytes, struct error *error);
