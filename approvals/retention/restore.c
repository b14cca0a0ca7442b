#include "approvals/retention/restore.h"

#include "approvals/queue/admin.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/transition.h"
#include "approvals/run/interpreters.h"
#include "approvals/store/actions.h"
#include "approvals/store/credentials.h"
#include "approvals/store/marks.h"

static enum status end_open_actions(struct transaction *transaction, struct restore_tally *tally,
                                    struct error *error)
{
    for (enum action_status open = ACTION_PENDING; open <= ACTION_RUNNING; open++) {
        const struct store_action_filter filter = {
            .status = ACTION_STATUS_NAMES[open], .limit = INT64_MAX, .is_oldest_first = true};
        AUTO_STRINGS struct string_list ids = {0};
        TRY(store_actions_list(transaction->store, &filter, &ids, error));
        for (size_t at = 0; at < ids.count; at++) {
            AUTO_ACTION struct action action = {0};
            TRY(queue_load(transaction, ids.items[at], &action, error));
            TRY(transition_end(
                transaction, &action, ACTION_UNKNOWN,
                action.gate == GATE_CHANGES
                    ? "The gateway was restored from a backup, which holds no staged "
                      "changes. Unless these were applied since, they are dropped."
                    : "The gateway was restored from a backup, made while this was "
                      "open. It may have run since.",
                error));
            tally->ended_actions++;
        }
    }
    return STATUS_OK;
}

static enum status end_what_lasts(struct transaction *transaction, struct restore_tally *tally,
                                  struct error *error)
{
    AUTO_STRINGS struct string_list grants = {0};
    TRY(store_grants_usable_ids(transaction->store, transaction->now_ms, &grants, error));
    for (size_t at = 0; at < grants.count; at++) {
        TRY(grants_withdraw(transaction, grants.items[at], ACTOR_OPERATOR, error));
        tally->revoked_grants++;
    }
    AUTO_INTERPRETERS struct store_interpreters alive = {0};
    TRY(store_interpreters_alive(transaction->store, NULL, &alive, error));
    for (size_t at = 0; at < alive.count; at++) {
        TRY(interpreters_end(transaction, alive.items[at].interpreter_id, ACTOR_OPERATOR,
                             INTERPRETER_RESTART, error));
    }
    return store_credentials_revoke(transaction->store, NULL, error);
}

enum status restore_settle(struct transaction *transaction, void *context, struct error *error)
{
    struct restore_tally *tally = context;
    AUTO_ENTRY struct audit_entry last = {0};
    TRY(record_load_bare(transaction->store, transaction->head.size - 1, &last, error));
    tally->backup_ms = audit_time_of(last.record, "time");
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_object()};
    TRY(store_mark_write(transaction->store, MARK_RESTORED, transaction->head.size, error));
    TRY(transaction_append(transaction, RECORD_LOG_RESTORED, ACTOR_OPERATOR, &entry, error));
    /* First, as the freeze would call requests cancelled that may have been sent since. */
    TRY(end_open_actions(transaction, tally, error));
    TRY(admin_set_freeze(transaction, ACTOR_OPERATOR, NULL, true, "Restored from a backup.",
                         error));
    return end_what_lasts(transaction, tally, error);
}

enum status restore_awaits_thaw(const struct transaction *transaction, bool *awaits,
                                struct error *error)
{
    int64_t restored = 0;
    int64_t thawed = 0;
    TRY(store_mark_read(transaction->store, MARK_RESTORED, &restored, error));
    TRY(store_mark_read(transaction->store, MARK_THAWED, &thawed, error));
    /* A database may have been thawed before thaws were marked. */
    *awaits = restored > thawed && snapshot_is_frozen(transaction->snapshot, FREEZE_ALL);
    return STATUS_OK;
}
