/*
 * A large set's ordered entries in pages, so that one page or one entry is read without the rest.
 *
 * A listing is a run of blocks, each of them JSON. A block's address is `{at, bytes, hash}`. The
 * root block has, by part, its `totals`, the addresses of its `pages`, and those of its `places`,
 * which say by path where an entry stands. The log holds the root's address, and so fixes it all.
 */
#pragma once

#include "base/json.h"
#include "sandbox/review/reader.h"

#define CHANGE_LISTING_PAGE 50 /* entries */
#define CHANGE_LISTING_LIMIT (1024 * MIB)

/* Appends the listing of a marked set to an empty buffer. The entries lose their `diff`. */
MUST_CHECK enum status change_listing_make(const json_t *set, struct buffer *out, json_t **root,
                                           struct error *error);

/* STATUS_CORRUPT unless the block is the one that the address names. */
MUST_CHECK enum status change_listing_read(struct review_source listing, const json_t *address,
                                           json_t **block, struct error *error);

/* Which of a part's `places` has this path, if any does. */
json_t *change_listing_places_of(const json_t *places, const char *path);
