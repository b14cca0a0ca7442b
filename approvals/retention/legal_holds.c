#include "approvals/retention/legal_holds.h"

enum status legal_hold_set(struct transaction *transaction, void *context, struct error *error)
{
    struct legal_hold_change *change = context;
    AUTO_LEGAL_HOLDS struct store_legal_holds holds = {0};
    TRY(store_legal_holds_read(transaction->store, &holds, error));
    struct store_legal_hold hold = {.subject = id_from(change->subject),
                                    .record = transaction->head.size};
    bool is_placed = change->subject != NULL;
    for (size_t at = 0; at < holds.count && !is_placed; at++) {
        hold = id_is(&holds.items[at].id, change->id.text) ? holds.items[at] : hold;
    }
    if (is_placed && holds.count >= LEGAL_HOLDS_MOST) {
        return fail(error, STATUS_CONFLICT, "there are %d legal holds already", LEGAL_HOLDS_MOST);
    }
    if (!is_placed && hold.id.text[0] == '\0') {
        return fail(error, STATUS_NOT_FOUND,
                    "there is no such legal hold; `assent audit holds` lists them");
    }
    TRY(is_placed ? id_generate(ID_LEGAL_HOLD, &hold.id, error) : STATUS_OK);
    change->id = hold.id;
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss sb}", "hold", hold.id.text, "subject", hold.subject.text, "held",
                  is_placed),
        json_pack("{ss*}", "comment", change->comment),
    };
    TRY(transaction_append(transaction, RECORD_LEGAL_HOLD_SET, ACTOR_OPERATOR, &entry, error));
    return is_placed ? store_legal_hold_add(transaction->store, &hold, error)
                     : store_legal_hold_remove(transaction->store, hold.id.text, error);
}
