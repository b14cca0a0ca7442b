#include "gateway/cluster/blob_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>

#include "approvals/model/kept_review.h"
#include "approvals/store/cluster.h"
#include "sandbox/review/reader.h"
#include "sandbox/sandbox.h"

#define PART_BYTES MIB

static const char *const STAGED_NAMES[] = {SANDBOX_UPLOAD, SANDBOX_CONTENTS};

static bool is_review(const char *name)
{
    return slice_starts_with(slice_of(name), KEPT_REVIEW_MARK);
}

enum status blob_store_list_reviews(const char *folder, struct string_list *names,
                                    struct error *error)
{
    AUTO_STRINGS struct string_list all = {0};
    TRY(file_list_folder(folder, &all, error));
    for (size_t at = 0; at < all.count; at++) {
        TRY(is_review(all.items[at]) ? string_list_add(names, slice_of(all.items[at]), error)
                                     : STATUS_OK);
    }
    return STATUS_OK;
}

/* Into the database. */

struct deposit {
    struct writer *writer; /* one of these two */
    struct store *store;
    const atomic_bool *is_abandoned;

    struct store_file file;
    int64_t part;
    struct slice data;
};

static enum status write_part(struct transaction *transaction, void *context, struct error *error)
{
    const struct deposit *deposit = context;
    return store_file_put(transaction->store, &deposit->file, deposit->part, deposit->data, error);
}

static enum status put_part(struct deposit *deposit, struct error *error)
{
    if (deposit->writer == NULL) {
        return store_file_put(deposit->store, &deposit->file, deposit->part, deposit->data, error);
    }
    enum status status = STATUS_OK;
    int tries = 0;
    do {
        status = writer_call(deposit->writer, write_part, deposit, error);
    } while (deposit->is_abandoned != NULL &&
             writer_pause_to_retry(status, ++tries, deposit->is_abandoned));
    return status;
}

/* One that is not there is success. */
static enum status put_file(struct deposit *deposit, const char *folder, const char *name,
                            struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, folder, name, error));
    AUTO_CLOSE int fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd < 0) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot read %s", path.text);
    }
    AUTO_FREE char *bytes = malloc(PART_BYTES);
    if (bytes == NULL) {
        return fail_memory(error);
    }
    slice_copy_into(slice_of(name), deposit->file.name, sizeof deposit->file.name);
    for (deposit->part = 0;; deposit->part++) {
        ssize_t count = read(fd, bytes, PART_BYTES);
        if (count < 0) {
            return fail_errno(error, "cannot read %s", path.text);
        }
        if (count == 0 && deposit->part > 0) {
            return STATUS_OK;
        }
        deposit->data = slice_make(bytes, (size_t)count);
        TRY(put_part(deposit, error));
    }
}

static enum status put_staged(struct deposit *deposit, const char *folder, struct error *error)
{
    deposit->file.is_artifact = false;
    for (size_t at = 0; at < COUNT_OF(STAGED_NAMES); at++) {
        TRY(put_file(deposit, folder, STAGED_NAMES[at], error));
    }
    AUTO_STRINGS struct string_list names = {0};
    TRY(blob_store_list_reviews(folder, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        TRY(put_file(deposit, folder, names.items[at], error));
    }
    return STATUS_OK;
}

static enum status put_artifacts(struct deposit *deposit, const char *folder, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(file_list_folder(folder, &names, error));
    deposit->file.is_artifact = true;
    for (size_t at = 0; at < names.count; at++) {
        TRY(put_file(deposit, folder, names.items[at], error));
    }
    return STATUS_OK;
}

typedef enum status putter(struct deposit *deposit, const char *folder, struct error *error);

static enum status move_in(const struct state *state, struct writer *writer, const char *action,
                           const char *within, putter *put, const atomic_bool *is_abandoned,
                           struct error *error)
{
    if (!ledger_is_shared(state->ledger)) {
        return STATUS_OK;
    }
    struct deposit deposit = {writer, NULL, is_abandoned, .file.action = id_from(action)};
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/" STATE_STAGED "/%s%s", state->config->folder, action,
                         within));
    TRY(put(&deposit, path.text, error));
    return file_remove_tree(path.text, error);
}

enum status blob_store_keep_staged(const struct state *state, struct writer *writer,
                                   const char *action, const atomic_bool *is_abandoned,
                                   struct error *error)
{
    return move_in(state, writer, action, "", put_staged, is_abandoned, error);
}

enum status blob_store_keep_artifacts(const struct state *state, struct writer *writer,
                                      const char *action, const atomic_bool *is_abandoned,
                                      struct error *error)
{
    return move_in(state, writer, action, "/artifacts", put_artifacts, is_abandoned, error);
}

static enum status import_each(struct store *store, const char *folder, const char *kind,
                               putter *put, struct error *error)
{
    struct file_path path;
    AUTO_STRINGS struct string_list actions = {0};
    TRY(file_path_resolve(&path, folder, kind, error));
    TRY(file_list_folder(path.text, &actions, error));
    for (size_t at = 0; at < actions.count; at++) {
        struct deposit deposit = {.store = store, .file.action = id_from(actions.items[at])};
        TRY(file_path_format(&path, error, "%s/%s/%s", folder, kind, actions.items[at]));
        TRY(id_is_valid(ID_ACTION, slice_of(actions.items[at])) ? put(&deposit, path.text, error)
                                                                : STATUS_OK);
    }
    return STATUS_OK;
}

enum status blob_store_import(const char *folder, const char *location, struct error *error)
{
    CLEANUP(cleanup_store) struct store *store = NULL;
    TRY(store_open(location, STORE_CREATE, &store, error));
    TRY(import_each(store, folder, STATE_STAGED, put_staged, error));
    return import_each(store, folder, STATE_ARTIFACTS, put_artifacts, error);
}

/* Out of it. */

/* Writes it within `folder`, and leaves `fd` open on it. Without a `destination` it has no name. */
static enum status get_file(const char *folder, struct store *store, const struct store_file *file,
                            const char *destination, int *fd, struct error *error)
{
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/.fetch-XXXXXX", folder));
    AUTO_CLOSE int made = mkostemp(path.text, O_CLOEXEC);
    if (made < 0) {
        return fail_errno(error, "cannot write in %s", folder);
    }
    if (destination == NULL) {
        unlink(path.text);
    }
    int64_t part = 0;
    enum status status = STATUS_OK;
    while ((status = store_file_get(store, file, part, made, error)) == STATUS_OK) {
        part++;
    }
    if (status == STATUS_NOT_FOUND && part > 0) {
        bool is_placed = destination == NULL || rename(path.text, destination) == 0;
        status = is_placed && lseek(made, 0, SEEK_SET) == 0
                     ? STATUS_OK
                     : fail_errno(error, "cannot keep \"%s\"", file->name);
    }
    if (status != STATUS_OK && destination != NULL) {
        unlink(path.text);
    }
    *fd = status == STATUS_OK ? fd_take(&made) : -1;
    return status;
}

/* As KIND/ACTION/NAME within the folder. */
static enum status place_file(const char *folder, const char *kind, struct store *store,
                              const struct store_file *file, struct error *error)
{
    if (!id_is_valid(ID_ACTION, slice_of(file->action.text)) ||
        (strcmp(kind, STATE_ARTIFACTS) == 0 && strchr(file->name, '/') != NULL)) {
        return fail(error, STATUS_CORRUPT, "the database holds a file with a wrong name");
    }
    struct file_path path;
    TRY(file_path_format(&path, error, "%s/%s/%s/%s", folder, kind, file->action.text, file->name));
    struct file_path parent = path;
    *strrchr(parent.text, '/') = '\0';
    TRY(file_make_folders(parent.text, 0700, error));
    AUTO_CLOSE int fd = -1;
    TRY(get_file(parent.text, store, file, path.text, &fd, error));
    /* The sandbox's user must read an upload, and nobody else can enter its folder. */
    return strcmp(kind, STATE_ARTIFACTS) == 0 || fchmod(fd, 0444) == 0
               ? STATUS_OK
               : fail_errno(error, "%s", path.text);
}

enum status blob_store_fetch_staged(const struct state *state, const char *action,
                                    struct error *error)
{
    if (!ledger_is_shared(state->ledger)) {
        return STATUS_OK;
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    for (size_t at = 0; at < COUNT_OF(STAGED_NAMES); at++) {
        struct store_file file = {.action = id_from(action)};
        slice_copy_into(slice_of(STAGED_NAMES[at]), file.name, sizeof file.name);
        enum status status =
            place_file(state->config->folder, STATE_STAGED, transaction.store, &file, error);
        TRY(status == STATUS_NOT_FOUND ? STATUS_OK : status);
    }
    return STATUS_OK;
}

static enum status open_local(const struct config *config, const char *action, const char *name,
                              int *fd, struct error *error)
{
    /* In the order in which a review file moves, so that it is found while it does. */
    static const char *const FOLDERS[] = {STATE_STAGED, STATE_ARTIFACTS};
    for (size_t at = is_review(name) ? 0 : 1; at < COUNT_OF(FOLDERS); at++) {
        struct file_path path;
        TRY(file_path_format(&path, error, "%s/%s/%s/%s", config->folder, FOLDERS[at], action,
                             name));
        *fd = open(path.text, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
        if (*fd >= 0) {
            return STATUS_OK;
        }
        if (errno != ENOENT) {
            return fail_errno(error, "cannot read %s", path.text);
        }
    }
    return fail(error, STATUS_NOT_FOUND, "\"%s\" is no longer stored", name);
}

enum status blob_store_open(const struct state *state, const char *action, const char *name,
                            int *fd, struct error *error)
{
    if (!ledger_is_shared(state->ledger)) {
        return open_local(state->config, action, name, fd, error);
    }
    struct file_path path;
    struct store_file file = {.action = id_from(action), .is_artifact = !is_review(name)};
    slice_copy_into(slice_of(name), file.name, sizeof file.name);
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(file_path_resolve(&path, state->config->folder, STATE_STAGED, error));
    enum status status = get_file(path.text, transaction.store, &file, NULL, fd, error);
    if (status != STATUS_NOT_FOUND || file.is_artifact) {
        return status;
    }
    file.is_artifact = true;
    return get_file(path.text, transaction.store, &file, NULL, fd, error);
}

static enum status read_shared(const struct blob *blob, int64_t offset, size_t length,
                               struct buffer *out, struct error *error)
{
    struct store_file file = {.action = id_from(blob->action)};
    slice_copy_into(slice_of(blob->name), file.name, sizeof file.name);
    const int64_t part_bytes = PART_BYTES;
    for (int64_t at = offset, end = offset + (int64_t)length; at < end;) {
        int64_t room = part_bytes - at % part_bytes;
        int64_t wanted = end - at < room ? end - at : room;
        TRY(store_file_read(blob->store, &file, at / part_bytes, at % part_bytes, wanted, out,
                            error));
        at += wanted;
    }
    return STATUS_OK;
}

enum status blob_store_read(const struct blob *blob, int64_t offset, size_t length,
                            struct buffer *out, struct error *error)
{
    if (store_is_shared(blob->store)) {
        return read_shared(blob, offset, length, out, error);
    }
    AUTO_CLOSE int fd = -1;
    TRY(open_local(blob->config, blob->action, blob->name, &fd, error));
    return review_source_of_file(&fd).read(&fd, offset, length, out, error);
}

static enum status export_kind(struct store *store, bool is_artifact, const char *folder,
                               struct error *error)
{
    struct store_file file = {.is_artifact = is_artifact};
    enum status status = STATUS_OK;
    while ((status = store_file_next(store, &file, error)) == STATUS_OK) {
        if (is_artifact || is_review(file.name)) {
            TRY(place_file(folder, STATE_ARTIFACTS, store, &file, error));
        }
    }
    return status == STATUS_NOT_FOUND ? STATUS_OK : status;
}

enum status blob_store_export(const struct state *state, const char *folder, struct error *error)
{
    if (!ledger_is_shared(state->ledger)) {
        return STATUS_OK;
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(state->ledger, &transaction, error));
    TRY(export_kind(transaction.store, false, folder, error));
    return export_kind(transaction.store, true, folder, error);
}
