/* Goes through the actions that match, newest first, and stops when its allowance is used up. */
#pragma once

#include "approvals/model/id.h"
#include "approvals/model/states.h"
#include "approvals/store/store.h"

#define SEARCH_BATCH 256

struct search_match {
    struct id id;
    int64_t record; /* its newest */
    enum action_status status;
};

/* Holds nothing to release, and may go on in a later transaction. */
struct search {
    /* What is empty, ACTION_NONE or NULL matches anything. */
    struct id agent;
    struct id person;
    enum action_status status;
    const char *tool; /* borrowed */
    struct id from;   /* inclusive */
    struct id before; /* exclusive; moves back past each action that was looked at */

    int64_t allowance; /* how many more actions it may look at */
    bool is_complete;  /* none is left to look at; set it beforehand to match nothing */

    struct search_match batch[SEARCH_BATCH];
    size_t batch_count;
    size_t batch_place;
};

/* `match` lasts until the next call. NULL once the search is complete or has no allowance left. */
MUST_CHECK enum status search_next(struct store *store, struct search *search,
                                   const struct search_match **match, struct error *error);
