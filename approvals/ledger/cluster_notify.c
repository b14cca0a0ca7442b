/* A notice is its sender, a word of flags, and ids, with a space after each. */
#include "approvals/ledger/cluster_notify.h"

#include "approvals/store/cluster.h"

#define IDS_PER_NOTICE (STORE_NOTICE_LIMIT / (ID_LENGTH + 1) - 2)

enum status cluster_notify_send(const struct transaction *transaction, const struct id *sender,
                                struct error *error)
{
    if (!store_is_shared(transaction->store) ||
        (!transaction->head_changed && !transaction->outbox_changed && !transaction->wakes_nodes)) {
        return STATUS_OK;
    }
    const struct string_list *moved = &transaction->moved_actions;
    size_t at = 0;
    do {
        AUTO_BUFFER struct buffer text = buffer_make(STORE_NOTICE_LIMIT);
        buffer_printf(&text, "%s %c%c ", sender->text, transaction->outbox_changed ? 'o' : '-',
                      transaction->schedule_changed || transaction->wakes_nodes ? 's' : '-');
        for (size_t count = 0; count < IDS_PER_NOTICE && at < moved->count; count++, at++) {
            buffer_printf(&text, "%s ", moved->items[at]);
        }
        TRY(buffer_check(&text, error));
        TRY(store_notify(transaction->store, buffer_slice(&text), error));
    } while (at < moved->count);
    return STATUS_OK;
}

bool cluster_notify_read(struct slice text, const struct id *own, struct cluster_notice *notice)
{
    struct slice sender;
    struct slice flags;
    if (!slice_cut(&text, ' ', &sender) || !slice_cut(&text, ' ', &flags)) {
        return false;
    }
    *notice =
        (struct cluster_notice){slice_starts_with(flags, "o"), slice_ends_with(flags, "s"), text};
    return !slice_is(sender, own->text);
}
