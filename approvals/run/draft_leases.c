#include "approvals/run/draft_leases.h"

#include "approvals/queue/transition.h"
#include "approvals/run/runs.h"

static enum status hash_settings(const struct snapshot *snapshot, const struct store_draft *draft,
                                 struct hash_text *settings, struct error *error)
{
    return run_context_hash_sandbox(
        snapshot_profile_of(snapshot, snapshot_find(snapshot, draft->agent.text)), settings, error);
}

enum status draft_leases_start_call(struct transaction *transaction, const char *node,
                                    struct action *action, json_t *record, struct error *error)
{
    if (!drafts_action_needs_files(action)) {
        return STATUS_OK;
    }
    struct store_draft draft;
    TRY(store_draft_read(transaction->store, action->draft, &draft, error));
    if (drafts_is_out_of_reach(&draft)) {
        struct error cause;
        drafts_tell_out_of_reach(&draft, &cause);
        return transition_end(transaction, action, ACTION_STALE, cause.message, error);
    }
    if (draft.untold_stop != 0) {
        TRY(json_put(record, "after_stop", json_integer(draft.untold_stop), error));
        draft.untold_stop = 0;
        TRY(store_draft_set_stop(transaction->store, &draft, error));
        /* The processes from before the Stop must end before this call begins, and not under it. */
        transaction->drafts_changed |= draft.is_stopping;
    }
    if (draft.is_started) {
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list untold = {0};
    TRY(store_draft_take_untold(transaction->store, &draft, &untold, error));
    TRY(untold.count == 0 ? STATUS_OK
                          : json_put(record, "anew", json_string(untold.items[0]), error));
    draft.node = id_from(node);
    draft.lease_ms = runs_lasting_lease_end_ms(transaction);
    TRY(hash_settings(transaction->snapshot, &draft, &draft.settings, error));
    transaction->drafts_changed = true;
    TRY(string_list_add(&transaction->started_drafts, slice_of(draft.id.text), error));
    return store_draft_place(transaction->store, &draft, error);
}

void draft_sweep_release(struct draft_sweep *sweep)
{
    string_list_release(&sweep->open);
    string_list_release(&sweep->held);
    string_list_release(&sweep->stopped);
}

/* For one that has files, and that another node holds or none. */
static enum status settle_holder(const struct transaction *transaction, const char *node,
                                 const struct string_list *folders, bool is_grace,
                                 struct store_draft *draft, struct error *error)
{
    /* Where only one node can serve, a node of another name is one that has stopped. */
    bool has_lapsed = draft->lease_ms == 0 || !store_is_shared(transaction->store) ||
                      (!is_grace && draft->lease_ms <= transaction->now_ms);
    bool is_at_hand = string_list_has(folders, slice_of(draft->id.text));
    if (!has_lapsed || (!is_at_hand && drafts_is_out_of_reach(draft))) {
        return STATUS_OK;
    }
    draft->node = id_from(is_at_hand ? node : NULL);
    draft->lease_ms = is_at_hand ? runs_lasting_lease_end_ms(transaction) : 0;
    return store_draft_place(transaction->store, draft, error);
}

/* For one that the node holds. Processes that were started under other settings must end. */
static enum status note_held(const struct transaction *transaction, struct draft_sweep *sweep,
                             struct store_draft *draft, struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    TRY(string_list_add(&sweep->held, slice_of(draft->id.text), error));
    struct hash_text settings;
    TRY(hash_settings(snapshot, draft, &settings, error));
    bool has_changed = strcmp(settings.text, draft->settings.text) != 0;
    draft->settings = settings;
    TRY(has_changed ? store_draft_place(transaction->store, draft, error) : STATUS_OK);
    bool was_stopped = draft->is_stopping;
    draft->is_stopping = false;
    TRY(was_stopped ? store_draft_set_stop(transaction->store, draft, error) : STATUS_OK);
    bool is_halted = snapshot_is_frozen(snapshot, draft->agent.text) ||
                     !principal_has_role(snapshot_find(snapshot, draft->agent.text), ROLE_AGENT);
    return has_changed || was_stopped || is_halted
               ? string_list_add(&sweep->stopped, slice_of(draft->id.text), error)
               : STATUS_OK;
}

enum status draft_leases_sweep(struct transaction *transaction, const char *node,
                               const struct string_list *folders, bool is_grace,
                               struct draft_sweep *sweep, struct error *error)
{
    AUTO_DRAFTS struct store_drafts drafts = {0};
    TRY(store_drafts_list(transaction->store, NULL, &drafts, error));
    int64_t renewal_ms = runs_renewal_ms(transaction->ledger);
    int64_t lease_end_ms = runs_lasting_lease_end_ms(transaction);
    bool renews = false;
    string_list_release(&sweep->open);
    string_list_release(&sweep->held);
    sweep->next_ms = 0;
    for (size_t at = 0; at < drafts.count; at++) {
        struct store_draft *draft = &drafts.items[at];
        TRY(string_list_add(&sweep->open, slice_of(draft->id.text), error));
        if (draft->is_started && !id_is(&draft->node, node)) {
            TRY(settle_holder(transaction, node, folders, is_grace, draft, error));
        }
        bool is_held = id_is(&draft->node, node);
        TRY(is_held ? note_held(transaction, sweep, draft, error) : STATUS_OK);
        renews |= is_held && draft->lease_ms + renewal_ms / 2 < lease_end_ms && lease_end_ms != 0;
        int64_t due_ms = is_held ? transaction->now_ms + renewal_ms : draft->lease_ms;
        if (draft->lease_ms != 0 && (sweep->next_ms == 0 || due_ms < sweep->next_ms)) {
            sweep->next_ms = due_ms;
        }
    }
    return renews ? store_drafts_renew(transaction->store, node, lease_end_ms, error) : STATUS_OK;
}
