#include "gateway/pipeline/draft_keeper.h"

#include <errno.h>

#include "approvals/run/draft_leases.h"
#include "approvals/store/pin_requests.h"
#include "base/log.h"
#include "base/path.h"
#include "base/thread.h"
#include "gateway/pipeline/draft_last_hosts.h"
#include "gateway/pipeline/draft_questions.h"

#define REMOVAL_TIMEOUT_MS HOUR_MS
#define REMOVAL_RETRY_MS MINUTE_MS

struct draft_keeper {
    const struct pipeline *pipeline;
    struct file_path folder;

    /* The writer's. */
    struct string_list held;    /* as of the last commit */
    struct string_list unknown; /* folders that have been warned of */
    bool is_leaving;
    bool has_swept; /* in the transaction that is open; and then it has found these: */
    struct draft_sweep sweep;
    struct string_list ended;
    json_t *questions; /* of other nodes, as store_pin_requests_take() gives them */

    pthread_mutex_t lock;
    json_t *removals; /* by draft: no other begins before this time, on clock_steady_ms() */
};

enum status draft_keeper_new(const struct pipeline *pipeline, struct draft_keeper **keeper,
                             struct error *error)
{
    struct draft_keeper *made = *keeper = malloc(sizeof *made);
    if (made == NULL) {
        return fail_memory(error);
    }
    *made = (struct draft_keeper){.pipeline = pipeline, .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(file_path_resolve(&made->folder, pipeline->state->config->folder, STATE_DRAFTS, error));
    TRY(json_yield(&made->questions, json_object(), error));
    return json_yield(&made->removals, json_object(), error);
}

void draft_keeper_free(struct draft_keeper *keeper)
{
    if (keeper != NULL) {
        draft_keeper_note_rollback(keeper);
        string_list_release(&keeper->held);
        string_list_release(&keeper->unknown);
        json_decref(keeper->questions);
        json_decref(keeper->removals);
        free(keeper);
    }
}

void draft_keeper_leave(struct draft_keeper *keeper)
{
    keeper->is_leaving = true;
}

/*
 * Folders are made and listed under the log's lock, so no node sees one before its draft. Trouble
 * with them fails the calls of their drafts, and not the transaction.
 */
static void make_and_list_folders(const struct draft_keeper *keeper,
                                  const struct string_list *started, struct string_list *names)
{
    struct error error;
    for (size_t at = 0; at < started->count; at++) {
        struct file_path path;
        if (file_path_resolve(&path, keeper->folder.text, started->items[at], &error) !=
                STATUS_OK ||
            file_make_folders(path.text, 0700, &error) != STATUS_OK) {
            log_error("a draft cannot be opened: %s", error.message);
        }
    }
    if (file_list_folder(keeper->folder.text, names, &error) != STATUS_OK) {
        log_error("the drafts on this node cannot be listed: %s", error.message);
    }
}

/*
 * After a restore, or with another database, a folder may be the only copy of work that this log
 * knows nothing of. An empty one was made in a transaction that was rolled back.
 */
static enum status leave_unknown(struct draft_keeper *keeper, const char *id, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, keeper->folder.text, id, error));
    if (rmdir(path.text) == 0 || errno == ENOENT) {
        return STATUS_OK;
    }
    log_warning("%s is of a draft that this log does not know; it stays until you remove it",
                path.text);
    return string_list_add(&keeper->unknown, slice_of(id), error);
}

static enum status add_ended(struct draft_keeper *keeper, struct store *store,
                             const struct string_list *ids, struct error *error)
{
    for (size_t at = 0; at < ids->count; at++) {
        struct slice id = slice_of(ids->items[at]);
        if (!id_is_valid(ID_DRAFT, id) || string_list_has(&keeper->sweep.open, id) ||
            string_list_has(&keeper->unknown, id)) {
            continue;
        }
        struct id agent;
        TRY(store_draft_find_ended(store, id.data, &agent, error));
        TRY(agent.text[0] != '\0' ? string_list_include(&keeper->ended, id, error)
                                  : leave_unknown(keeper, id.data, error));
    }
    return STATUS_OK;
}

enum status draft_keeper_sweep(struct draft_keeper *keeper, struct transaction *transaction,
                               bool is_grace, int64_t *next_ms, struct error *error)
{
    AUTO_STRINGS struct string_list folders = {0};
    const char *node = ledger_node(transaction->ledger)->text;
    if (keeper->is_leaving) {
        TRY(store_drafts_release_node(transaction->store, node, error));
    } else {
        make_and_list_folders(keeper, &transaction->started_drafts, &folders);
    }
    TRY(draft_leases_sweep(transaction, node, &folders, is_grace, &keeper->sweep, error));
    *next_ms = keeper->sweep.next_ms;
    transaction->drafts_changed = false;
    keeper->has_swept = true;
    if (keeper->sweep.held.count > 0 && store_is_shared(transaction->store)) {
        TRY(store_pin_requests_take(transaction->store, node, keeper->questions, error));
    }
    string_list_release(&keeper->ended);
    TRY(add_ended(keeper, transaction->store, &folders, error));
    /* An erasure by another process has removed the folder, and left the rest to this one. */
    return add_ended(keeper, transaction->store, &keeper->held, error);
}

struct removal {
    struct worker_task task;
    struct draft_keeper *keeper;
    struct id draft;
};

static void remove_files(void *context)
{
    AUTO_FREE struct removal *removal = context;
    struct draft_keeper *keeper = removal->keeper;
    const struct pipeline *pipeline = keeper->pipeline;
    struct file_path folder;
    AUTO_TOOL_RESULT struct tool_result outcome = {0};
    AUTO_JSON json_t *args = json_object();
    if (file_path_resolve(&folder, keeper->folder.text, removal->draft.text, &outcome.cause) ==
            STATUS_OK &&
        draft_last_hosts_record(pipeline->state, pipeline->writer, folder.text, &outcome.cause) ==
            STATUS_OK) {
        const struct sandbox_job job = {.task = SANDBOX_REMOVE_DRAFT,
                                        .args = args,
                                        .draft = folder.text,
                                        .limits.timeout_ms = REMOVAL_TIMEOUT_MS};
        sandbox_run(pipeline->tools->executor, &job, -1, &outcome);
    }
    HOLD_LOCK(&keeper->lock);
    if (outcome.end == TOOL_SUCCEEDED) {
        json_object_del(keeper->removals, removal->draft.text);
        return;
    }
    log_warning("the files of %s cannot be removed now: %s", removal->draft.text,
                outcome.cause.message);
    json_integer_set(json_object_get(keeper->removals, removal->draft.text),
                     clock_steady_ms() + REMOVAL_RETRY_MS);
}

/* What cannot be begun now is found again by a later sweep. */
static void remove_later(struct draft_keeper *keeper, const char *draft)
{
    struct error ignored;
    HOLD_LOCK(&keeper->lock);
    struct removal *removal = json_get_integer(keeper->removals, draft) > clock_steady_ms()
                                  ? NULL
                                  : malloc(sizeof *removal);
    if (removal == NULL) {
        return;
    }
    *removal =
        (struct removal){{.run = remove_files, .context = removal, .owner = id_from(ACTOR_GATEWAY)},
                         keeper,
                         id_from(draft)};
    if (json_object_set_new(keeper->removals, draft, json_integer(INT64_MAX)) != 0 ||
        workers_send(keeper->pipeline->workers, &removal->task, &ignored) != STATUS_OK) {
        json_object_del(keeper->removals, draft);
        free(removal);
    }
}

static void stop_processes(const struct draft_keeper *keeper)
{
    struct sandbox_executor *executor = keeper->pipeline->tools->executor;
    struct error error;
    AUTO_STRINGS struct string_list running = {0};
    if (sandbox_draft_list(executor, &running, &error) != STATUS_OK) {
        log_error("drafts that may have to stop cannot be listed: %s", error.message);
    }
    for (size_t at = 0; at < running.count; at++) {
        struct slice id = path_base_name(slice_of(running.items[at]));
        if (!string_list_has(&keeper->sweep.held, id) ||
            string_list_has(&keeper->sweep.stopped, id)) {
            sandbox_draft_stop(executor, running.items[at]);
        }
    }
}

void draft_keeper_note_commit(struct draft_keeper *keeper)
{
    if (!keeper->has_swept) {
        return;
    }
    /* A node that leaves is about to stop its executor, which lets drafts write their notes. */
    if (!keeper->is_leaving) {
        stop_processes(keeper);
    }
    draft_questions_answer_later(keeper->pipeline, keeper->questions);
    for (size_t at = 0; at < keeper->ended.count; at++) {
        remove_later(keeper, keeper->ended.items[at]);
    }
    struct string_list former = keeper->held;
    keeper->held = keeper->sweep.held;
    keeper->sweep.held = former;
    draft_keeper_note_rollback(keeper);
}

void draft_keeper_note_rollback(struct draft_keeper *keeper)
{
    draft_sweep_release(&keeper->sweep);
    string_list_release(&keeper->ended);
    json_object_clear(keeper->questions);
    keeper->has_swept = false;
}
