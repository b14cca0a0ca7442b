#include "gateway/admin/erase.h"

#include "approvals/store/erasure.h"
#include "approvals/store/marks.h"
#include "gateway/pipeline/draft_last_hosts.h"
#include "sandbox/draft/tree/shared.h"

#define LEFTOVERS_PER_BATCH 1000

static enum status write_step(const struct eraser *eraser, writer_step *apply, void *context,
                              struct error *error)
{
    return eraser->writer != NULL ? writer_call(eraser->writer, apply, context, error)
                                  : ledger_write(eraser->state->ledger, apply, context, error);
}

enum status erase_step(const struct eraser *eraser, struct erasure *erasure, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(eraser->state->ledger, &transaction, error));
    TRY(erasure_find(&transaction, erasure, error));
    transaction_end(&transaction);
    return write_step(eraser, erasure_apply, erasure, error);
}

static enum status forget_leftovers(struct transaction *transaction, void *context,
                                    struct error *error)
{
    const struct string_list *actions = context;
    for (size_t at = 0; at < actions->count; at++) {
        TRY(store_leftover_remove(transaction->store, actions->items[at], error));
    }
    return STATUS_OK;
}

/* A gateway removes a draft by itself, once it has ended the draft's processes. */
static enum status remove_draft(const struct eraser *eraser, const char *draft, struct error *error)
{
    if (eraser->writer != NULL) {
        return STATUS_OK;
    }
    const char *state_folder = eraser->state->config->folder;
    struct file_path drafts;
    struct file_path path;
    TRY(file_path_resolve(&drafts, state_folder, STATE_DRAFTS, error));
    TRY(file_path_resolve(&path, drafts.text, draft, error));
    TRY(draft_last_hosts_record(eraser->state, NULL, path.text, error));
    TRY(file_remove_tree(path.text, error));
    shared_collect(state_folder, drafts.text);
    return STATUS_OK;
}

static enum status remove_files(const struct config *config, const char *action,
                                struct error *error)
{
    /* In the order in which a review file moves. */
    static const char *const folders[] = {STATE_STAGED, STATE_ARTIFACTS};
    if (!id_is_valid(ID_ACTION, slice_of(action))) {
        return fail(error, STATUS_CORRUPT, "the index of erased actions holds something else");
    }
    for (size_t at = 0; at < COUNT_OF(folders); at++) {
        struct file_path path;
        TRY(file_path_format(&path, error, "%s/%s/%s", config->folder, folders[at], action));
        TRY(file_remove_tree(path.text, error));
    }
    return STATUS_OK;
}

/* Gives the newest erasure that has not been finished, or 0. */
static enum status read_leftovers(const struct eraser *eraser, struct string_list *actions,
                                  int64_t *unscrubbed, struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(eraser->state->ledger, &transaction, error));
    TRY(store_mark_read(transaction.store, MARK_UNSCRUBBED, unscrubbed, error));
    return store_leftovers_read(transaction.store, LEFTOVERS_PER_BATCH, actions, error);
}

static enum status mark_scrubbed(struct transaction *transaction, void *scrubbed,
                                 struct error *error)
{
    int64_t newest = 0;
    TRY(store_mark_read(transaction->store, MARK_UNSCRUBBED, &newest, error));
    return newest == *(int64_t *)scrubbed
               ? store_mark_write(transaction->store, MARK_UNSCRUBBED, 0, error)
               : STATUS_OK;
}

enum status erase_finish(const struct eraser *eraser, struct error *error)
{
    const struct config *config = eraser->state->config;
    int64_t unscrubbed = 0;
    for (size_t count = LEFTOVERS_PER_BATCH; count == LEFTOVERS_PER_BATCH;) {
        AUTO_STRINGS struct string_list actions = {0};
        TRY(read_leftovers(eraser, &actions, &unscrubbed, error));
        for (count = 0; count < actions.count; count++) {
            const char *id = actions.items[count];
            TRY(id_is_valid(ID_DRAFT, slice_of(id)) ? remove_draft(eraser, id, error)
                                                    : remove_files(config, id, error));
        }
        TRY(count == 0 ? STATUS_OK : write_step(eraser, forget_leftovers, &actions, error));
    }
    if (unscrubbed == 0) {
        return STATUS_OK;
    }
    CLEANUP(cleanup_store) struct store *store = NULL;
    TRY(store_open(config->database, STORE_WRITE, &store, error));
    enum status status = store_scrub(store, error);
    return status == STATUS_OK ? write_step(eraser, mark_scrubbed, &unscrubbed, error)
                               : fail_within(error, status,
                                             "erased bytes are still in the database's files, "
                                             "until the next erasure or start");
}
