/* Where the entries, patches and contents of one part of a change set are read from. */
#pragma once

#include "gateway/http/request.h"
#include "sandbox/review/reader.h"

/* All zeros is an empty one. Its readers point into it, so it must not move once it is open. */
struct change_source {
    json_t *totals;
    size_t count; /* of its entries, in review order */
    struct review_source review;

    /* Either all of the entries, */
    json_t *ordered;
    /* or their addresses in a listing: see render/change_listing.h. */
    struct review_source listing;
    json_t *addresses;
    json_t *page; /* the last one that was read */
    size_t page_number;
};

void change_source_release(struct change_source *source);

/* `set` is marked: see render/change_list.h. `part` is as the caller wrote it, or NULL. */
MUST_CHECK enum status change_source_open_set(struct change_source *source, const json_t *set,
                                              const char *part, struct error *error);

/* The same from `source->listing`, whose root block has this address. */
MUST_CHECK enum status change_source_open_listing(struct change_source *source, const json_t *root,
                                                  const char *part, struct error *error);

/* Each lends an entry until the next call. A move is found by either name. */
MUST_CHECK enum status change_source_get(struct change_source *source, size_t place,
                                         json_t **change, struct error *error);
MUST_CHECK enum status change_source_find(struct change_source *source, const char *path,
                                          json_t **change, struct error *error);
