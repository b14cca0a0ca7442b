/*
 * The one thread that writes. It takes every command that is waiting, applies them in one
 * transaction under one signed checkpoint, syncs once, and only then tells their senders.
 */
#pragma once

#include "approvals/ledger/ledger.h"

/* Owned by the sender, who leaves it alone until `done` is called. */
struct writer_command {
    writer_step *apply;
    void (*done)(
        struct writer_command *command); /* on the writer, after the commit or its failure */
    void *context;
    enum status status;
    struct error error;
    struct writer_command *next;
};

/* The work that no caller asks for: deadlines, leases, starting runs. */
struct writer_hooks {
    /* Last in every transaction. `timer_fired` if the time that `committed` gave has come. */
    enum status (*settle)(struct transaction *transaction, void *context, bool timer_fired,
                          struct error *error);

    /* Returns the clock_steady_ms() at which to settle again unasked, or INT64_MAX. */
    int64_t (*committed)(const struct transaction *transaction, void *context);

    void (*rolled_back)(void *context);
    void *context;
};

struct writer;

MUST_CHECK enum status writer_start(struct ledger *ledger, const struct writer_hooks *hooks,
                                    struct writer **writer, struct error *error);

/* Finishes the commands that are waiting. None may be sent from here on. */
void writer_stop(struct writer *writer);

/* `done` is always called: by the sender's own thread, with a fault, if the queue is full. */
void writer_send(struct writer *writer, struct writer_command *command);

/* A step for those who need only a commit, with all that is settled in it. */
MUST_CHECK enum status writer_step_nothing(struct transaction *transaction, void *context,
                                           struct error *error);

/* Sends one step and waits for its commit. Not for HTTP threads. */
MUST_CHECK enum status writer_call(struct writer *writer, writer_step *apply, void *context,
                                   struct error *error);

/*
 * For whoever must not give up on the database: whether the failure may pass, after a pause if so.
 * A want of memory gets only so many tries, as the work may be what is too large.
 */
bool writer_pause_to_retry(enum status status, int tries, const atomic_bool *is_abandoned);

/* False from a failed transaction until one that writes succeeds. */
bool writer_is_healthy(struct writer *writer);
