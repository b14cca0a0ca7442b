/* Figures about the actions of a period, from the indexes alone. */
#pragma once

#include "approvals/audit/record.h"
#include "approvals/query/search.h"

#define STATISTICS_MOST_STEPS 100

struct statistics_rule {
    char *id; /* empty: no rule, but the profile's own setting */
    int64_t asked;
    int64_t approved;
    int64_t rejected;
};

struct statistics {
    int64_t step_ms; /* 0 if the caller chose the steps */
    size_t step_count;
    int64_t starts_ms[STATISTICS_MOST_STEPS]; /* rising, from the start of the period */
    int64_t counts[STATISTICS_MOST_STEPS][ACTION_STATUS_COUNT];

    int64_t held;      /* actions that waited for people */
    int64_t asked;     /* their waits, of which one action can have two */
    int64_t *waits_ms; /* until each deciding vote, shortest first */
    size_t wait_count;
    struct statistics_rule *rules; /* those that ask most come first */
    size_t rule_count;
};

void statistics_release(struct statistics *statistics);
#define AUTO_STATISTICS CLEANUP(statistics_release)

/*
 * Fills statistics with what the search finds within the period, which has both its ends. They are
 * zeroed, but may have their steps. The search names no more than an agent and a tool. If it is
 * left incomplete, the figures begin at its `before`.
 */
MUST_CHECK enum status statistics_gather(const struct transaction *transaction,
                                         const struct audit_range *period, struct search *search,
                                         struct statistics *statistics, struct error *error);

/* These need at least one wait. The median of an even number lies between the middle two. */
double statistics_median_ms(const struct statistics *statistics);
double statistics_p90_ms(const struct statistics *statistics);
