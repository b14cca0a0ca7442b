#include "gateway/admin/backup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "approvals/approvals.h"
#include "approvals/store/copy.h"
#include "approvals/store/location.h"
#include "approvals/store/marks.h"
#include "gateway/cluster/blob_store.h"

#define DATABASE "assent.db"
#define CHECKPOINT "checkpoint"
#define WORKING_COPY "restoring"

DEFINE_CLEANUP(cleanup_folder, DIR, closedir)

/* Leaves one that is there. One that has gone meanwhile was erased. */
static enum status copy_file(const char *from, const char *to, struct error *error)
{
    struct file_path partial;
    AUTO_CLOSE int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0 || access(to, F_OK) == 0) {
        return source >= 0 || errno == ENOENT ? STATUS_OK
                                              : fail_errno(error, "cannot read %s", from);
    }
    TRY(file_path_format(&partial, error, "%s~", to));
    AUTO_CLOSE int copy = open(partial.text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    ssize_t count = copy < 0 ? -1 : 1;
    while (count > 0) {
        count = sendfile(copy, source, NULL, 64 * MIB);
    }
    return count == 0 && rename(partial.text, to) == 0 ? STATUS_OK
                                                       : fail_errno(error, "cannot write %s", to);
}

struct copying {
    const char *database; /* its files, and the others that start with its name, are left out */
    int depth;            /* of the folders that are entered */
};

static enum status copy_files(const char *from, const char *to, struct copying how,
                              struct error *error)
{
    CLEANUP(cleanup_folder) DIR *folder = opendir(from);
    if (folder == NULL) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot read %s", from);
    }
    TRY(file_make_folders(to, 0700, error));
    for (const struct dirent *entry = readdir(folder); entry != NULL; entry = readdir(folder)) {
        struct file_path source;
        struct file_path target;
        struct stat about;
        TRY(file_path_resolve(&source, from, entry->d_name, error));
        TRY(file_path_resolve(&target, to, entry->d_name, error));
        bool is_left_out =
            how.database != NULL && (slice_starts_with(slice_of(source.text), how.database) ||
                                     slice_starts_with(slice_of(entry->d_name), DATABASE) ||
                                     strcmp(entry->d_name, CHECKPOINT) == 0);
        if (is_left_out || stat(source.text, &about) != 0) {
            continue;
        }
        if (S_ISREG(about.st_mode)) {
            TRY(copy_file(source.text, target.text, error));
        } else if (S_ISDIR(about.st_mode) && how.depth > 0 && entry->d_name[0] != '.') {
            TRY(copy_files(source.text, target.text, (struct copying){NULL, how.depth - 1}, error));
        }
    }
    return STATUS_OK;
}

static enum status copy_state_files(const char *from, const char *to, const char *database,
                                    bool with_artifacts, struct error *error)
{
    struct file_path source;
    struct file_path target;
    TRY(copy_files(from, to, (struct copying){database, 0}, error));
    TRY(file_path_resolve(&source, from, STATE_ARTIFACTS, error));
    TRY(file_path_resolve(&target, to, STATE_ARTIFACTS, error));
    TRY(with_artifacts ? copy_files(source.text, target.text, (struct copying){NULL, 1}, error)
                       : STATUS_OK);
    AUTO_CLOSE int folder = open(to, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder >= 0 && syncfs(folder) == 0 ? STATUS_OK : fail_errno(error, "cannot sync %s", to);
}

static enum status copy_database(struct ledger *ledger, const char *location,
                                 struct store_head *head, struct error *error)
{
    CLEANUP(cleanup_store) struct store *copy = NULL;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(store_open(location, STORE_CREATE, &copy, error));
    TRY(transaction_begin_reading(ledger, &transaction, error));
    *head = transaction.head;
    enum status status = store_copy(transaction.store, copy, error);
    return status == STATUS_OK
               ? STATUS_OK
               : fail_within(error, status, "%s", store_location_name(location).text);
}

static enum status log_backup(struct transaction *transaction, void *context, struct error *error)
{
    (void)context;
    AUTO_ENTRY struct audit_entry entry = {json_object(), json_object()};
    return transaction_append(transaction, RECORD_LOG_BACKED_UP, ACTOR_OPERATOR, &entry, error);
}

/* A rotation between the copies of the database and of the key would leave a backup that is none.
 */
static enum status check_key(const struct state *state, const char *folder, const char *database,
                             struct error *error)
{
    struct file_path key;
    TRY(file_path_resolve(&key, folder, STATE_KEY, error));
    const struct ledger_options options = {.database = database,
                                           .key_path = key.text,
                                           .key_passphrase = state->config->key_passphrase.text};
    AUTO_LEDGER struct ledger *copy = NULL;
    return approvals_open(&options, &copy, error);
}

enum status backup_make(const struct state *state, const char *folder, int64_t *size,
                        struct error *error)
{
    struct file_path path;
    struct store_head head;
    TRY(file_make_empty_folder(folder, error));
    TRY(ledger_write(state->ledger, log_backup, NULL, error));
    TRY(file_path_resolve(&path, folder, DATABASE, error));
    TRY(copy_database(state->ledger, path.text, &head, error));
    TRY(blob_store_export(state, folder, error));
    TRY(copy_state_files(state->config->folder, folder, state->config->database,
                         !ledger_is_shared(state->ledger), error));
    TRY(check_key(state, folder, path.text, error));
    *size = head.size;
    TRY(file_path_resolve(&path, folder, CHECKPOINT, error));
    return file_create(path.text, slice_of(head.checkpoint), 0600, error);
}

static enum status refuse_if_in_use(const char *location, struct error *error)
{
    bool exists = false;
    TRY(store_exists(location, &exists, error));
    CLEANUP(cleanup_store) struct store *store = NULL;
    int64_t count = 0;
    if (exists) {
        TRY(store_open(location, STORE_WRITE, &store, error));
        TRY(store_record_count(store, &count, error));
    }
    return count == 0 ? STATUS_OK
                      : fail(error, STATUS_CONFLICT,
                             "%s holds a log, which Assent never replaces; use a new folder or "
                             "database",
                             store_location_name(location).text);
}

/* On a copy, so that the backup stays as it is, and no crash leaves a database that is not frozen.
 */
static enum status restore_database(struct state *state, const char *backup,
                                    const char *working_folder, struct restore_tally *tally,
                                    struct error *error)
{
    struct file_path saved;
    struct file_path working;
    struct store_head head;
    AUTO_BUFFER struct buffer checkpoint = buffer_make(sizeof head.checkpoint);
    TRY(file_path_resolve(&saved, backup, CHECKPOINT, error));
    TRY(file_read(saved.text, &checkpoint, error));
    TRY(file_path_resolve(&saved, backup, DATABASE, error));
    TRY(file_path_resolve(&working, working_folder, DATABASE, error));
    TRY(file_remove_tree(working_folder, error));
    TRY(file_make_folders(working_folder, 0700, error));
    TRY(copy_file(saved.text, working.text, error));
    TRY(state_open_ledger(state, working.text, NULL, error));

    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_writing(state->ledger, &transaction, error));
    if (!slice_is(buffer_slice(&checkpoint), transaction.head.checkpoint)) {
        return fail(error, STATUS_CORRUPT,
                    "the backup's database is not the one that its checkpoint signs");
    }
    TRY(restore_settle(&transaction, tally, error));
    TRY(transaction_commit(&transaction, error));
    transaction_end(&transaction);
    return copy_database(state->ledger, state->config->database, &head, error);
}

enum status backup_restore(const char *backup, const char *state_folder,
                           struct restore_tally *tally, struct error *error)
{
    struct file_path path;
    struct file_path target;
    TRY(file_path_resolve(&path, backup, CHECKPOINT, error));
    if (access(path.text, R_OK) != 0) {
        return fail_errno(error, "%s is not a whole backup: %s", backup, path.text);
    }
    TRY(file_make_folders(state_folder, 0700, error));
    TRY(file_path_resolve(&path, backup, "assent.yaml", error));
    TRY(file_path_resolve(&target, state_folder, "assent.yaml", error));
    TRY(copy_file(path.text, target.text, error));

    AUTO_CONFIG const struct config *config = NULL;
    TRY(config_load(state_folder, CONFIG_NO_SECRETS, &config, error));
    TRY(refuse_if_in_use(config->database, error));
    TRY(file_path_resolve(&path, backup, DATABASE, error));
    bool is_shared = store_location_is_url(config->database);
    TRY(copy_state_files(backup, config->folder, path.text, !is_shared, error));
    TRY(is_shared ? blob_store_import(backup, config->database, error) : STATUS_OK);

    /* Only now, since the key's passphrase may be among those files. */
    AUTO_STATE struct state state = {0};
    TRY(config_load(state_folder, CONFIG_KEY_PASSPHRASE, &state.config, error));
    TRY(file_path_resolve(&path, state.config->folder, WORKING_COPY, error));
    enum status status = restore_database(&state, backup, path.text, tally, error);
    state_release(&state);
    struct error ignored;
    enum status removal = file_remove_tree(path.text, status == STATUS_OK ? error : &ignored);
    return status == STATUS_OK ? removal : status;
}

/* Under the old log's lock, so that no command adds to it between the copy and the mark. */
static enum status move_database(struct transaction *transaction, void *url, struct error *error)
{
    CLEANUP(cleanup_store) struct store *target = NULL;
    TRY(store_open(url, STORE_CREATE, &target, error));
    TRY(store_copy(transaction->store, target, error));
    return store_mark_write(transaction->store, MARK_MOVED, transaction->now_ms, error);
}

enum status backup_migrate(struct state *state, const char *url, struct store_head *head,
                           struct error *error)
{
    if (ledger_is_shared(state->ledger)) {
        return fail(error, STATUS_CONFLICT, "this install is on PostgreSQL already");
    }
    AUTO_CLOSE int lock_fd = -1;
    enum status status = state_claim(state, &lock_fd, error);
    TRY(status == STATUS_CONFLICT ? fail_within(error, status, "stop the gateway first") : status);
    TRY(refuse_if_in_use(url, error));
    TRY(blob_store_import(state->config->folder, url, error));
    TRY(ledger_write(state->ledger, move_database, (void *)url, error));

    /* Opening it checks its checkpoint against its records and the key. */
    AUTO_LEDGER struct ledger *old = TAKE(state->ledger);
    TRY(state_open_ledger(state, url, NULL, error));
    AUTO_TRANSACTION struct transaction before = {0};
    AUTO_TRANSACTION struct transaction after = {0};
    TRY(transaction_begin_reading(old, &before, error));
    TRY(transaction_begin_reading(state->ledger, &after, error));
    *head = after.head;
    return strcmp(before.head.checkpoint, after.head.checkpoint) == 0
               ? STATUS_OK
               : fail(error, STATUS_CORRUPT, "the copy has another checkpoint");
}
