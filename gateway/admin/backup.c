#include "gateway/admin/backup.h"

#include <errno.h>
#include <sys/stat.h>

#include "approvals/approvals.h"
#include "approvals/store/copy.h"
#include "approvals/store/location.h"
#include "approvals/store/marks.h"
#include "gateway/admin/backup_contents.h"
#include "gateway/cluster/blob_store.h"

#define WORKING_COPY BACKUP_DATABASE "-restoring"

void backup_report_release(struct backup_report *report)
{
    string_list_release(&report->lacking);
    string_list_release(&report->kept);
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

/* A restore ends every open action, so its review files are saved as the artifacts they become. */
static enum status copy_artifacts(const struct config *config, const char *folder,
                                  struct copies *copies, struct error *error)
{
    struct file_path from;
    struct file_path to;
    AUTO_STRINGS struct string_list actions = {0};
    TRY(file_path_resolve(&from, config->folder, STATE_STAGED, error));
    TRY(file_list_folder(from.text, &actions, error));
    for (size_t at = 0; at < actions.count; at++) {
        const char *action = actions.items[at];
        TRY(file_path_format(&from, error, "%s/" STATE_STAGED "/%s", config->folder, action));
        TRY(file_path_format(&to, error, "%s/" STATE_ARTIFACTS "/%s", folder, action));
        AUTO_STRINGS struct string_list names = {0};
        TRY(id_is_valid(ID_ACTION, slice_of(action))
                ? blob_store_list_reviews(from.text, &names, error)
                : STATUS_OK);
        for (size_t name = 0; name < names.count; name++) {
            TRY(copies_add(copies, from.text, to.text, names.items[name], error));
        }
    }
    return copies_add(copies, config->folder, folder, STATE_ARTIFACTS, error);
}

static enum status fill_backup(const struct state *state, const char *folder,
                               struct backup_report *report, struct error *error)
{
    const struct config *config = state->config;
    struct file_path path;
    struct store_head head;
    AUTO_COPIES struct copies copies = {0};
    TRY(ledger_write(state->ledger, log_backup, NULL, error));
    TRY(file_path_resolve(&path, folder, BACKUP_DATABASE, error));
    TRY(copy_database(state->ledger, path.text, &head, error));
    TRY(ledger_is_shared(state->ledger) ? blob_store_export(state, folder, error)
                                        : copy_artifacts(config, folder, &copies, error));
    TRY(backup_contents_copy(config, folder, &copies, error));
    TRY(backup_contents_list_lacking(config, &report->lacking, error));
    TRY(copies_sync(folder, error));
    TRY(check_key(state, folder, path.text, error));
    report->size = head.size;
    TRY(file_path_resolve(&path, folder, BACKUP_CHECKPOINT, error));
    TRY(file_create(path.text, slice_of(head.checkpoint), 0600, error));
    copies_commit(&copies);
    return STATUS_OK;
}

static enum status empty_folder(const char *folder, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(copies_list(folder, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        struct file_path path;
        TRY(file_path_resolve(&path, folder, names.items[at], error));
        TRY(file_remove_tree(path.text, error));
    }
    return STATUS_OK;
}

enum status backup_make(const struct state *state, const char *folder, struct backup_report *report,
                        struct error *error)
{
    struct file_path database;
    struct error ignored;
    TRY(file_make_empty_folder(folder, error));
    /* Of two backups into one folder, only the first goes on, and may empty it again. */
    TRY(file_path_resolve(&database, folder, BACKUP_DATABASE, error));
    TRY(file_create(database.text, slice_of(""), 0600, error));
    enum status status = fill_backup(state, folder, report, error);
    return status == STATUS_OK || empty_folder(folder, &ignored) == STATUS_OK
               ? status
               : fail_within(error, status, "%s is left half made", folder);
}

static enum status count_records(const char *location, enum store_access access, int64_t *count,
                                 struct error *error)
{
    CLEANUP(cleanup_store) struct store *store = NULL;
    TRY(store_open(location, access, &store, error));
    return store_record_count(store, count, error);
}

static enum status refuse_if_in_use(const char *location, struct error *error)
{
    bool exists = false;
    int64_t count = 0;
    TRY(store_exists(location, &exists, error));
    struct file_path journal;
    struct stat about;
    TRY(file_path_format(&journal, error, "%s-wal", location));
    if (!exists && stat(journal.text, &about) == 0 && about.st_size > 0) {
        return fail(error, STATUS_CONFLICT,
                    "%s holds the newest records of another log, and would be written over; move "
                    "it to where its database is",
                    journal.text);
    }
    /* Opening it to write migrates it, so that is only for one that has no tables to read yet. */
    if (exists && count_records(location, STORE_READ, &count, error) != STATUS_OK) {
        TRY(count_records(location, STORE_WRITE, &count, error));
    }
    return count == 0 ? STATUS_OK
                      : fail(error, STATUS_CONFLICT,
                             "%s holds a log, which Assent never replaces; use a new folder or "
                             "database",
                             store_location_name(location).text);
}

static enum status check_checkpoint(const char *backup, const struct store_head *head,
                                    struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer checkpoint = buffer_make(sizeof head->checkpoint);
    TRY(file_path_resolve(&path, backup, BACKUP_CHECKPOINT, error));
    TRY(file_read(path.text, &checkpoint, error));
    return slice_is(buffer_slice(&checkpoint), head->checkpoint)
               ? STATUS_OK
               : fail(error, STATUS_CORRUPT,
                      "the backup's database is not the one that its checkpoint signs");
}

/* On a copy, so that the backup stays as it is, and no crash leaves a database that is not frozen.
 */
static enum status restore_database(struct state *state, const char *backup,
                                    const char *working_folder, struct restore_tally *tally,
                                    struct error *error)
{
    const char *database = state->config->database;
    struct file_path working;
    struct store_head head;
    AUTO_COPIES struct copies copies = {0};
    TRY(file_remove_tree(working_folder, error));
    TRY(copies_add(&copies, backup, working_folder, BACKUP_DATABASE, error));
    copies_commit(&copies);
    TRY(file_path_resolve(&working, working_folder, BACKUP_DATABASE, error));
    /* The backup may have been made read-only. */
    if (chmod(working.text, 0600) != 0) {
        return fail_errno(error, "%s is not a whole backup: " BACKUP_DATABASE, backup);
    }
    TRY(state_open_ledger(state, working.text, NULL, error));

    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_writing(state->ledger, &transaction, error));
    TRY(check_checkpoint(backup, &transaction.head, error));
    TRY(restore_settle(&transaction, tally, error));
    TRY(transaction_commit(&transaction, error));
    transaction_end(&transaction);
    TRY(store_location_is_url(database) ? blob_store_import(backup, database, error)
                                        : copies_make_parent(&copies, database, error));
    TRY(copy_database(state->ledger, database, &head, error));
    copies_commit(&copies);
    return STATUS_OK;
}

static enum status restore_files(const char *backup, const struct config *config,
                                 struct copies *copies, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(copies_list(backup, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        struct slice name = slice_of(names.items[at]);
        bool is_elsewhere =
            slice_starts_with(name, BACKUP_DATABASE) || slice_is(name, BACKUP_CHECKPOINT) ||
            slice_is(name, STATE_SETTINGS) ||
            (slice_is(name, STATE_ARTIFACTS) && store_location_is_url(config->database));
        TRY(is_elsewhere ? STATUS_OK
                         : copies_add(copies, backup, config->folder, name.data, error));
    }
    return copies_sync(config->folder, error);
}

/* Makes the folder, with the settings that say where the rest goes. */
static enum status prepare_folder(const char *backup, const char *folder, struct copies *copies,
                                  const struct config **config, struct error *error)
{
    struct file_path path;
    struct file_path real;
    TRY(file_path_resolve(&path, backup, BACKUP_CHECKPOINT, error));
    if (access(path.text, R_OK) != 0 || realpath(backup, real.text) == NULL) {
        return fail_errno(error, "%s is not a whole backup: %s", backup, path.text);
    }
    TRY(copies_make_folder(copies, folder, error));
    if (realpath(folder, path.text) != NULL && file_path_within(path.text, real.text)) {
        return fail(error, STATUS_INVALID, "%s lies within the backup; restore to another folder",
                    folder);
    }
    TRY(copies_add(copies, backup, folder, STATE_SETTINGS, error));
    TRY(config_load(folder, CONFIG_NO_SECRETS, config, error));
    enum status status = refuse_if_in_use((*config)->database, error);
    if (status != STATUS_OK && !file_path_within((*config)->database, (*config)->folder)) {
        return fail_within(error, status,
                           "to restore to another `database`, first put an " STATE_SETTINGS
                           " that names it in %s",
                           folder);
    }
    return status;
}

enum status backup_restore(const char *backup, const char *state_folder,
                           struct backup_report *report, struct error *error)
{
    AUTO_COPIES struct copies copies = {0};
    AUTO_CONFIG const struct config *config = NULL;
    TRY(prepare_folder(backup, state_folder, &copies, &config, error));
    TRY(restore_files(backup, config, &copies, error));
    TRY(backup_contents_list_lacking(config, &report->lacking, error));
    report->database = store_location_name(config->database);
    struct file_path artifacts;
    TRY(file_path_format(&artifacts, error, "%s/" STATE_ARTIFACTS, config->folder));
    for (size_t at = 0; at < copies.kept.count; at++) {
        TRY(file_path_within(copies.kept.items[at], artifacts.text)
                ? STATUS_OK
                : string_list_add(&report->kept, slice_of(copies.kept.items[at]), error));
    }

    /* Only now, since the key's passphrase may be among those files. */
    AUTO_STATE struct state state = {0};
    struct file_path working;
    TRY(config_load(state_folder, CONFIG_KEY_PASSPHRASE, &state.config, error));
    TRY(file_path_resolve(&working, config->folder, WORKING_COPY, error));
    enum status status = restore_database(&state, backup, working.text, &report->tally, error);
    state_release(&state);
    if (status == STATUS_OK) {
        copies_commit(&copies);
    }
    struct error ignored;
    enum status removal = file_remove_tree(working.text, status == STATUS_OK ? error : &ignored);
    return status == STATUS_OK ? removal : status;
}

/*
 * Under the old log's lock, so that no command adds to it between the copy and the mark. Nor does
 * ledger_write() serve, which may begin with a record of its own.
 */
static enum status move_database(struct ledger *ledger, const char *url, struct error *error)
{
    CLEANUP(cleanup_store) struct store *target = NULL;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_writing(ledger, &transaction, error));
    TRY(store_open(url, STORE_CREATE, &target, error));
    TRY(store_copy(transaction.store, target, error));
    TRY(store_mark_write(transaction.store, MARK_MOVED, transaction.now_ms, error));
    return transaction_commit(&transaction, error);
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
    TRY(move_database(state->ledger, url, error));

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
