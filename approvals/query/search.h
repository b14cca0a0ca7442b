/* Goes through the actions that match, newest first, and stops when its allowance is used up. */
#pragma once

#include "approvals/ledger/ledger.h"
#include "approvals/model/id.h"
#include "approvals/model/states.h"

#define SEARCH_BATCH 256

/* What a look at many actions at once has told of `text`. */
enum search_glance {
    GLANCE_NOT_YET,
    GLANCE_UNSURE, /* it may be there */
    GLANCE_ABSENT,
    GLANCE_ERASED,
};

struct search_match {
    struct id id;
    int64_t record; /* its newest */
    enum action_status status;
    enum search_glance glance;
};

/* Holds nothing to release, and may go on in a later transaction. */
struct search {
    /* What is empty, ACTION_NONE or NULL matches anything. */
    struct id agent;
    struct id parent; /* a run: the requests that it made or joined */
    struct id person;
    struct id approver; /* these two as voters.h has them */
    struct id rejecter;
    bool needs_approval; /* only what people let through */
    const char *text;    /* in the arguments; borrowed */
    enum action_status status;
    const char *tool; /* borrowed */
    struct id from;   /* inclusive */
    struct id before; /* exclusive; moves back past each action that was looked at */

    int64_t allowance; /* in rows of an index; reading an action takes that of many */
    bool is_complete;  /* none is left to look at; set it beforehand to match nothing */
    int64_t erased;    /* how many had no arguments left to look for `text` in */

    struct search_match batch[SEARCH_BATCH];
    size_t batch_count;
    size_t batch_place;
};

/* `match` lasts until the next call. NULL once the search is complete or has no allowance left. */
MUST_CHECK enum status search_next(const struct transaction *transaction, struct search *search,
                                   const struct search_match **match, struct error *error);
