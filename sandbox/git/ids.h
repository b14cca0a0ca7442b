/* Sets of objects' ids, as sorted lists, and what git says about them. For a phase. */
#pragma once

#include "sandbox/git/refs.h"
#include "sandbox/git/run.h"

/* For what git prints about all of a repository: about 25 million objects. */
#define GIT_LISTING_LIMIT (1024 * MIB)

/* Adds each word of a text that is an id. The list is not sorted afterwards. */
MUST_CHECK enum status git_ids_scan(struct slice text, struct string_list *ids,
                                    struct error *error);

bool git_ids_have(const struct string_list *ids, struct slice id);

/* Appends a line for each id, unless `except`, which may be NULL, has it. */
void git_ids_print(const struct string_list *ids, const struct string_list *except,
                   const char *prefix, const char *suffix, struct buffer *out);

/* Appends a line "^ID" for each ref that holds an id. */
void git_ids_exclude(const struct git_refs *refs, struct buffer *out);

/*
 * Looks up each line of `names`, and adds the ids of those that exist and have this type, or any if
 * it is NULL.
 */
MUST_CHECK enum status git_ids_find(const struct git *git, const struct buffer *names,
                                    const char *type, struct string_list *found,
                                    struct error *error);
