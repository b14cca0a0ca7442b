#include "approvals/run/request_reuse.h"

#include "approvals/queue/dedupe.h"
#include "approvals/queue/recheck.h"
#include "approvals/store/drafts.h"

struct store_request_filter request_reuse_awaiting(const struct transaction *transaction,
                                                   const char *id)
{
    return (struct store_request_filter){
        .states = {REQUEST_PENDING, REQUEST_GOING},
        .action = id,
        /* Where only one node can serve, a node of another name is one that has stopped. */
        .node = store_is_shared(transaction->store) ? NULL : ledger_node(transaction->ledger)->text,
        .awaited_at_ms = transaction->now_ms,
    };
}

static enum status list_more(const struct transaction *transaction,
                             const struct store_request_filter *filter, struct string_list *ids,
                             struct error *error)
{
    AUTO_STRINGS struct string_list more = {0};
    TRY(store_requests_list(transaction->store, filter, &more, error));
    return string_list_merge(ids, &more, error);
}

enum status request_reuse_list_open(const struct transaction *transaction, const struct action *run,
                                    struct string_list *ids, struct error *error)
{
    const struct store_request_filter own = {{REQUEST_OPEN_FOR_RUN, REQUEST_OPEN_FOR_DRAFT},
                                             .run = run->id.text};
    const struct store_request_filter of_draft = {{REQUEST_OPEN_FOR_DRAFT}, .draft = run->draft};
    TRY(store_requests_list(transaction->store, &own, ids, error));
    return run->draft == NULL ? STATUS_OK : list_more(transaction, &of_draft, ids, error);
}

enum status request_reuse_add_barred(const struct transaction *transaction,
                                     const struct action *run, struct string_list *barred,
                                     struct error *error)
{
    AUTO_STRINGS struct string_list of_draft = {0};
    TRY(run->draft == NULL
            ? STATUS_OK
            : store_draft_barred_read(transaction->store, run->draft, &of_draft, error));
    TRY(string_list_merge(barred, &of_draft, error));
    return string_list_merge(barred, &run->barred, error);
}

static enum status passes_recheck(const struct transaction *transaction,
                                  const struct action *action, bool *passes, struct error *error)
{
    enum status status = recheck_action(transaction, action, error);
    *passes = status == STATUS_OK;
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

/*
 * Hosts are content, so no index has them. An open connection counts while its approval stands,
 * without the votes of those who have had a part in the asker's work since.
 */
static enum status find_answer_among(const struct transaction *transaction,
                                     const struct action *run, const struct string_list *ids,
                                     const json_t *args, struct action *found, struct error *error)
{
    for (size_t left = ids->count; left > 0 && found->status == ACTION_NONE; left--) {
        TRY(queue_load(transaction, ids->items[left - 1], found, error));
        bool answers = json_same(found->args, args);
        if (answers && found->status != ACTION_REJECTED) {
            TRY(request_reuse_add_barred(transaction, run, &found->barred, error));
            TRY(passes_recheck(transaction, found, &answers, error));
        }
        if (!answers) {
            action_release(found);
        }
    }
    return STATUS_OK;
}

enum status request_reuse_find_answer(const struct transaction *transaction,
                                      const struct action *run, const json_t *args,
                                      struct action *action, struct error *error)
{
    const struct store_request_filter rejected = {{REQUEST_REJECTED}, .run = run->id.text};
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_requests_list(transaction->store, &rejected, &ids, error));
    TRY(policy_read_connection(args, &(struct host){0}, &(uint16_t){0})
            ? request_reuse_list_open(transaction, run, &ids, error)
            : STATUS_OK);
    return find_answer_among(transaction, run, &ids, args, action, error);
}

/*
 * One approval sends one request, so a client that waits keeps it for itself. A connection is
 * shared by all for whom it would be opened.
 */
static enum status is_free_for(const struct transaction *transaction, const struct action *earlier,
                               const struct action *run, bool *is_free, struct error *error)
{
    struct store_request_filter filter = request_reuse_awaiting(transaction, earlier->id.text);
    AUTO_STRINGS struct string_list waiting = {0};
    AUTO_STRINGS struct string_list sharing = {0};
    TRY(store_requests_list_runs(transaction->store, &filter, &waiting, error));
    if (action_is_connection(earlier)) {
        filter.draft = json_get_boolean(earlier->args, "unlisted") ? run->draft : NULL;
        filter.run = filter.draft == NULL ? run->id.text : NULL;
        TRY(store_requests_list_runs(transaction->store, &filter, &sharing, error));
    }
    *is_free = waiting.count == sharing.count;
    return STATUS_OK;
}

/* Whether the votes on an identical request are all that the new one would need. */
static bool asks_as_much(const struct action *earlier, const struct submission *submission,
                         const struct admission *admission)
{
    bool bars_as_many = true;
    for (size_t at = 0; at < admission->barred.count; at++) {
        bars_as_many &= string_list_has(&earlier->barred, slice_of(admission->barred.items[at]));
    }
    return bars_as_many &&
           slice_equal(slice_of(earlier->on_behalf_of), slice_of(admission->on_behalf_of)) &&
           run_context_difference(&earlier->context, &submission->context) == NULL &&
           requirements_cover(&earlier->gates[GATE_RUN].requirements, &submission->decision);
}

static enum status find_left(const struct transaction *transaction,
                             const struct submission *submission, const struct admission *admission,
                             enum action_status status, struct action *found, struct error *error)
{
    const struct store_request_filter filter = {
        {status == ACTION_PENDING ? REQUEST_PENDING : REQUEST_GOING},
        .agent = submission->agent->id.text};
    AUTO_STRINGS struct string_list open = {0};
    AUTO_STRINGS struct string_list ids = {0};
    TRY(store_requests_list(transaction->store, &filter, &open, error));
    TRY(dedupe_list_identical(transaction, submission, &open, &ids, error));
    for (size_t at = 0; at < ids.count && found->status == ACTION_NONE; at++) {
        TRY(queue_load(transaction, ids.items[at], found, error));
        bool fits = found->status == status && asks_as_much(found, submission, admission);
        TRY(fits ? is_free_for(transaction, found, &admission->parent, &fits, error) : STATUS_OK);
        TRY(fits ? passes_recheck(transaction, found, &fits, error) : STATUS_OK);
        if (!fits) {
            action_release(found);
        }
    }
    return STATUS_OK;
}

enum status request_reuse_find(const struct transaction *transaction, struct submission *submission,
                               const struct admission *admission, struct action *action,
                               struct error *error)
{
    if (submission->request.parent == NULL || submission->decision.effect != POLICY_ASK) {
        return STATUS_OK;
    }
    TRY(request_reuse_find_answer(transaction, &admission->parent, submission->asked.args, action,
                                  error));
    /* An approval that waits is used before a grant is, or it would cover one request more. */
    TRY(action->status == ACTION_NONE
            ? find_left(transaction, submission, admission, ACTION_APPROVED, action, error)
            : STATUS_OK);
    TRY(action->status == ACTION_NONE && admission->status == ACTION_PENDING
            ? find_left(transaction, submission, admission, ACTION_PENDING, action, error)
            : STATUS_OK);
    submission->is_repeat = action->status != ACTION_NONE;
    return STATUS_OK;
}
