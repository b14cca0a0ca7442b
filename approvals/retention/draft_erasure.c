#include "approvals/retention/draft_erasure.h"

#include "approvals/ledger/action_header.h"
#include "approvals/retention/legal_holds.h"
#include "approvals/run/drafts.h"
#include "approvals/store/actions.h"
#include "approvals/store/erasure.h"

static enum status is_action_in(struct store *store, const char *action,
                                const struct store_draft *draft, bool *is, struct error *error)
{
    int64_t record = 0;
    AUTO_ACTION_HEADER struct action_header header = {0};
    TRY(store_action_find(store, action, &record, error));
    TRY(record == 0 ? STATUS_OK
                    : action_header_load(store, record, ACTION_HEADER_RECORDS, &header, error));
    *is = id_is(&draft->id, header.action.draft);
    return STATUS_OK;
}

/* STATUS_CONFLICT, saying why, if the draft must be kept. */
static enum status check_erasable(struct store *store, const struct store_legal_holds *holds,
                                  const struct store_draft *draft, struct error *error)
{
    if (draft->open_actions > 0) {
        return fail(error, STATUS_CONFLICT, "it has open actions");
    }
    for (size_t at = 0; at < holds->count; at++) {
        const struct store_legal_hold *hold = &holds->items[at];
        bool applies =
            id_is(&hold->subject, LEGAL_HOLD_ALL) || id_is(&hold->subject, draft->agent.text);
        if (id_is_valid(ID_ACTION, slice_of(hold->subject.text))) {
            TRY(is_action_in(store, hold->subject.text, draft, &applies, error));
        }
        if (applies) {
            return fail(error, STATUS_CONFLICT, "it is under the legal hold %s", hold->id.text);
        }
    }
    return STATUS_OK;
}

enum status draft_erasure_select(const struct transaction *transaction,
                                 const struct erasure *erasure,
                                 const struct store_legal_holds *holds, const struct action *action,
                                 struct string_list *drafts, struct error *error)
{
    if (action->draft == NULL) {
        return STATUS_OK;
    }
    struct store_draft draft;
    TRY(store_draft_read(transaction->store, action->draft, &draft, error));
    if (draft.id.text[0] == '\0') {
        return STATUS_OK;
    }
    const char *agent = snapshot_name_of(transaction->snapshot, draft.agent.text);
    enum status status = check_erasable(transaction->store, holds, &draft, error);
    if (status == STATUS_CONFLICT) {
        return fail_within(error, status,
                           "nothing is erased, as %s worked in draft \"%s\" of %s, which must be "
                           "kept",
                           action->id.text, draft.name, agent);
    }
    TRY(status);
    return erasure->takes_drafts
               ? string_list_include(drafts, slice_of(draft.id.text), error)
               : fail(error, STATUS_CONFLICT,
                      "nothing is erased, as %s worked in draft \"%s\" of %s, which may still hold "
                      "its content; add --drafts to discard that too, with all its work that has "
                      "not been applied",
                      action->id.text, draft.name, agent);
}

enum status draft_erasure_select_old(const struct transaction *transaction, struct erasure *erasure,
                                     const struct store_legal_holds *holds,
                                     struct string_list *drafts, struct error *error)
{
    AUTO_DRAFTS struct store_drafts open = {0};
    TRY(store_drafts_list(transaction->store, NULL, &open, error));
    erasure->kept_drafts = 0;
    for (size_t at = 0; at < open.count; at++) {
        const struct store_draft *draft = &open.items[at];
        /* One that was last used by a clock that was behind is younger than it seems. */
        bool is_unused =
            draft->used_ms < erasure->before_ms && draft->used_ms >= erasure->pass.earliest_ms;
        enum status status = is_unused && erasure->takes_drafts
                                 ? check_erasable(transaction->store, holds, draft, error)
                                 : STATUS_CONFLICT;
        if (status == STATUS_CONFLICT) {
            erasure->kept_drafts += draft->opened_ms < erasure->before_ms;
        } else {
            TRY(status);
            TRY(string_list_add(drafts, slice_of(draft->id.text), error));
        }
    }
    return STATUS_OK;
}

enum status draft_erasure_apply(struct transaction *transaction, struct erasure *erasure,
                                const struct string_list *drafts, struct error *error)
{
    for (size_t at = 0; at < drafts->count; at++) {
        struct store_draft draft;
        TRY(store_draft_read(transaction->store, drafts->items[at], &draft, error));
        TRY(drafts_end(transaction, &draft, erasure->actor, DRAFT_ERASED, error));
        TRY(store_leftover_add(transaction->store, draft.id.text, error));
        erasure->erased_drafts++;
    }
    return STATUS_OK;
}
