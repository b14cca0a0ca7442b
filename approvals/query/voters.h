/* Whose word an action rests on: votes on it, on the grant that it used, or on its plan. */
#pragma once

#include "approvals/model/action.h"
#include "approvals/model/snapshot.h"
#include "approvals/store/store.h"

enum voter_way {
    VOTER_BY_VOTE,
    VOTER_BY_GRANT,
    VOTER_BY_PLAN,
};

extern const char *const VOTER_WAY_NAMES[3];

struct voter {
    struct id user;
    bool approves;
    enum voter_way how;
    struct id through; /* the plan, or the action whose approval made the grant; else empty */
};

struct voters {
    struct voter *items;
    size_t count;
};

void voters_release(struct voters *voters);
#define AUTO_VOTERS CLEANUP(voters_release)

/*
 * Fills a zeroed list, oldest first, with each person once for a verdict and a way. The action
 * needs no content.
 */
MUST_CHECK enum status voters_find(struct store *store, const struct snapshot *snapshot,
                                   const struct action *action, struct voters *voters,
                                   struct error *error);

bool voters_include(const struct voters *voters, const struct id *user, bool approves);

/* Whether people let it through, and did so at the last gate at which they were asked. */
bool voters_let_through(const struct action *action);
