/* Works out what an update does to one repository's refs. Changes none. */
#pragma once

#include "sandbox/git/draft/sides.h"

/* Where commits are kept that an update took off their ref. These refs never land. */
#define DRAFT_SAVED_REFS "refs/before-update/"

/* With the refs of all three sides read. Gives the note's entry, and adds sentences to `notice`. */
MUST_CHECK enum status draft_merge_refs(const struct draft_sides *sides, json_t **entry,
                                        struct buffer *notice, struct error *error);
