/*
 * The database and the key that signs its log, and transactions over them.
 *
 * Any number of threads may read at once. Only one at a time may write: in the gateway that is the
 * writer (writer.h), and in a command the main thread.
 */
#pragma once

#include "approvals/audit/checkpoint.h"
#include "approvals/ledger/keyring.h"
#include "approvals/model/run_context.h"
#include "approvals/model/snapshot.h"
#include "approvals/model/states.h"
#include "approvals/store/log.h"

/* Says where an action would run, with run_context_make(). */
typedef enum status ledger_describer(const void *describer, const struct policy_action *action,
                                     struct run_context *context, struct error *error);

/* The ledger only carries these for the queue. */
struct outbox_routes;
struct queue_observer;

struct ledger_options {
    const char *database;
    const char *key_path;
    const char *key_passphrase; /* must outlast the ledger; or NULL */
    const char *new_origin;     /* NULL: the log must exist. Else it is begun if it does not */
    ledger_describer *describe; /* NULL in a process that lets no action go ahead */
    const void *describer;
    const struct outbox_routes *routes; /* must outlast the ledger; or NULL */
    int64_t lease_ms;                   /* of the runs and interpreters that this process starts */
};

struct ledger;

/*
 * Refuses a log whose checkpoint, frontier or newest records are not what this key signed.
 * Call it through approvals_open(), which gives it the observers: a list that ends with NULL.
 */
MUST_CHECK enum status ledger_open(const struct ledger_options *options,
                                   const struct queue_observer *const *observers,
                                   struct ledger **ledger, struct error *error);
void ledger_close(struct ledger *ledger);
DEFINE_CLEANUP(cleanup_ledger, struct ledger, ledger_close)
#define AUTO_LEDGER CLEANUP(cleanup_ledger)

const char *ledger_origin(const struct ledger *ledger);
const struct outbox_routes *ledger_routes(const struct ledger *ledger);
const struct queue_observer *const *ledger_observers(const struct ledger *ledger);
int64_t ledger_lease_ms(const struct ledger *ledger);

/* The snapshot in force, if that is certain without a look at the database; else NULL. */
struct snapshot *ledger_hold_certain_snapshot(struct ledger *ledger);

/*
 * An HMAC that every node computes alike, and that the database alone does not give. Begin the
 * message with its purpose. It changes with the log's key, so it suits only what is short-lived.
 * Only within a transaction that writes.
 */
MUST_CHECK enum status ledger_authenticate(struct ledger *ledger, const struct buffer *message,
                                           struct hash *code, struct error *error);

/* What this process goes by in leases and notices. */
const struct id *ledger_node(const struct ledger *ledger);

/* Whether other nodes may be serving it. */
bool ledger_is_shared(const struct ledger *ledger);

/* Fails for a database that was migrated: extending it too would fork the log. */
MUST_CHECK enum status ledger_check_home(const struct ledger *ledger, struct error *error);

/* For a process that has no writer. After a failure, close the ledger. */
MUST_CHECK enum status ledger_rotate_key(struct ledger *ledger, struct error *error);

/* Calls the describer of the options. */
MUST_CHECK enum status ledger_describe(const struct ledger *ledger,
                                       const struct policy_action *action,
                                       struct run_context *context, struct error *error);

struct transaction {
    struct ledger *ledger;
    struct store *store;
    struct store_head head;
    struct snapshot *snapshot;
    int64_t now_ms; /* on the database's clock */

    /* Only when writing. */
    struct audit_tree *tree;
    int64_t marked_ms; /* see setbacks.h */
    uint64_t writes_before;
    json_t *dedupe_hashes; /* what dedupe.c remembers from one transaction to the next */
    bool head_changed;
    bool outbox_changed;
    bool schedule_changed; /* a deadline, the run queue or the snapshot */
    bool interpreters_changed;
    bool drafts_changed;
    bool wakes_nodes;                       /* the others have work, although no record says so */
    unsigned arrivals[ACTION_STATUS_COUNT]; /* how many actions came to each status */
    struct string_list woken_plans;         /* ids of plans that may be able to go on */
    struct string_list moved_actions;       /* ids of existing actions that got a record */
    struct string_list spent_sets;     /* ids of actions that ended, and may have files staged */
    struct string_list started_drafts; /* ids of those that need a folder on this node */
};

/* Ends a transaction; one that was not committed leaves nothing. Zeroed ones are skipped. */
void transaction_end(struct transaction *transaction);
#define AUTO_TRANSACTION CLEANUP(transaction_end)

/* Each starts a zeroed transaction. */
MUST_CHECK enum status transaction_begin_reading(struct ledger *ledger,
                                                 struct transaction *transaction,
                                                 struct error *error);
MUST_CHECK enum status transaction_begin_writing(struct ledger *ledger,
                                                 struct transaction *transaction,
                                                 struct error *error);

/* Of a lease that is taken or renewed now. */
int64_t transaction_lease_end_ms(const struct transaction *transaction);

/* Makes the commit sign, write and sync, even if nothing has changed. */
MUST_CHECK enum status transaction_force_write(struct transaction *transaction,
                                               struct error *error);

/* Stores one signed checkpoint over all that was appended, and syncs. */
MUST_CHECK enum status transaction_commit(struct transaction *transaction, struct error *error);

/*
 * Appends the entry's record, after adding the fields that every record has, and stores each of its
 * contents as a salted payload. A NULL record or NULL contents is a failed allocation.
 */
MUST_CHECK enum status transaction_append(struct transaction *transaction, const char *type,
                                          const char *actor, struct audit_entry *entry,
                                          struct error *error);

/*
 * After a change of policy, people or freeze: raises the generation and replaces
 * `transaction->snapshot`. Pointers into the old one end with it.
 */
MUST_CHECK enum status transaction_change_snapshot(struct transaction *transaction,
                                                   struct error *error);

/* Signs the log as it stands. The note must not leave the process before the commit. */
MUST_CHECK enum status transaction_sign(const struct transaction *transaction, struct buffer *note,
                                        struct error *error);

/*
 * Work within a write transaction; it must not block. A refusal keeps what was written before it,
 * which is how a refused vote is logged. A fault after any write rolls back the whole transaction.
 */
typedef enum status writer_step(struct transaction *transaction, void *context,
                                struct error *error);

/* For a process that has no writer: one step in a transaction of its own, kept only on success. */
MUST_CHECK enum status ledger_write(struct ledger *ledger, writer_step *apply, void *context,
                                    struct error *error);
