/*
 * How drafts, plans, interpreters and requests by code take part in the queue's commands, without
 * the queue calling them by name. approvals/approvals.c lists the observers that every ledger has.
 */
#pragma once

#include "approvals/queue/queue.h"

struct admission;

/*
 * Each member may be NULL. Each is called for every action, and passes over those that are not its
 * concern. They stand in the order in which an action meets them.
 */
struct queue_observer {
    /* Sets `is_outdated` if what the submission was decided with is no longer so. */
    enum status (*check_current)(const struct transaction *transaction,
                                 struct submission *submission, struct error *error);

    /* Refuses a submission that must not even be recorded. */
    enum status (*check)(const struct transaction *transaction, const struct submission *submission,
                         struct error *error);

    /*
     * Once its effect is settled: adds to the admission what the submission takes over from another
     * action, or refuses it. May be called in a read transaction too.
     */
    enum status (*inherit)(const struct transaction *transaction,
                           const struct submission *submission, struct admission *admission,
                           struct error *error);

    /*
     * For one that is not denied; may be called in a read transaction too. Fills `loss` if the
     * action counts on a state that is gone, and so must be recorded as failed. With
     * STATUS_THROTTLED, sets `retry_after_ms`.
     */
    enum status (*admit)(const struct transaction *transaction, struct submission *submission,
                         struct error *loss, struct error *error);

    /* For a step of a plan: clears `*may_cover` if the plan's voters did not see all that bears on
     * it. */
    enum status (*limit_coverage)(const struct transaction *transaction,
                                  const struct submission *submission, bool *may_cover,
                                  struct error *error);

    /* Once it is decided: sets `is_repeat` and fills `action` if that one takes its place. */
    enum status (*rejoin)(const struct transaction *transaction, struct submission *submission,
                          const struct admission *admission, struct action *action,
                          struct error *error);

    /* Before an edit ends its original. */
    enum status (*supersede)(struct transaction *transaction, const struct action *original,
                             struct error *error);

    /* Before a submission is recorded as failed, because `admit` found a loss. */
    enum status (*forget)(struct transaction *transaction, const struct submission *submission,
                          struct error *error);

    /* Adds to the record that is about to submit an open action. */
    enum status (*join)(struct transaction *transaction, const struct submission *submission,
                        json_t *record, struct error *error);

    /* After each transition, the first included. */
    enum status (*follow)(struct transaction *transaction, const struct action *action,
                          struct error *error);

    /* Last of all for a submission, with the action that it became or that `rejoin` found. */
    enum status (*proceed)(struct transaction *transaction, const struct submission *submission,
                           struct action *action, struct error *error);

    /* After its agent or a person has cancelled it. */
    enum status (*cancel)(struct transaction *transaction, const struct action *action,
                          const char *actor, struct error *error);

    /* After a freeze of this agent, or with NULL of all. */
    enum status (*freeze)(struct transaction *transaction, const char *agent, struct error *error);
};

/* Calls one member of each observer that has it. Like TRY, it returns from the function at a
 * failure. */
#define TRY_OBSERVERS(member, transaction, ...)                                                  \
    do {                                                                                         \
        for (const struct queue_observer *const *each = ledger_observers((transaction)->ledger); \
             *each != NULL; each++) {                                                            \
            TRY((*each)->member == NULL ? STATUS_OK                                              \
                                        : (*each)->member((transaction), __VA_ARGS__));          \
        }                                                                                        \
    } while (0)
