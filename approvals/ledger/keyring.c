#include "approvals/ledger/keyring.h"

#include <errno.h>
#include <stdio.h>

#include "approvals/ledger/record_load.h"
#include "approvals/store/log.h"
#include "base/file.h"

#define KEY_FILE_LIMIT (16 * KIB)
#define NEXT_FORMAT "%s.next"

enum status keyring_logged_key(struct store *store, bool is_first, struct audit_key *key,
                               struct error *error)
{
    AUTO_INDEXES struct store_indexes rotations = {0};
    AUTO_ENTRY struct audit_entry entry = {0};
    TRY(is_first ? STATUS_OK : store_rotations_read(store, &rotations, error));
    TRY(record_load(store, rotations.count == 0 ? 0 : rotations.items[rotations.count - 1], &entry,
                    error));
    return audit_key_parse(json_get_slice(entry.record, "key"), key, error);
}

static enum status load(const char *path, const char *passphrase, const struct audit_key *wanted,
                        struct signing_key *secret, struct error *error)
{
    AUTO_BUFFER struct buffer pem = buffer_make(KEY_FILE_LIMIT);
    AUTO_SIGNING_KEY struct signing_key found = {0};
    TRY(file_read_private(path, &pem, error));
    enum status status = signing_key_from_pem(buffer_slice(&pem), passphrase, &found, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "%s", path);
    }
    if (wanted != NULL &&
        memcmp(&found.public_key, &wanted->public_key, sizeof found.public_key) != 0) {
        return fail(
            error, STATUS_CORRUPT,
            "%s: the log is not signed by this key; if it has been rotated, copy the new key here",
            path);
    }
    *secret = found;
    found.secret = NULL;
    return STATUS_OK;
}

enum status keyring_load(const struct key_file *file, const struct audit_key *wanted,
                         struct signing_key *secret, struct error *error)
{
    struct file_path next;
    TRY(file_path_format(&next, error, NEXT_FORMAT, file->path));
    if (wanted == NULL || load(next.text, file->passphrase, wanted, secret, error) != STATUS_OK) {
        return load(file->path, file->passphrase, wanted, secret, error);
    }
    return rename(next.text, file->path) == 0 || errno == ENOENT
               ? STATUS_OK
               : fail_errno(error, "cannot replace %s", file->path);
}

enum status keyring_prepare_next(const struct key_file *file, struct signing_key *next,
                                 struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer pem = buffer_make(KEY_FILE_LIMIT);
    TRY(signing_key_generate(next, error));
    TRY(signing_key_to_pem(next, file->passphrase, &pem, error));
    TRY(file_path_format(&path, error, NEXT_FORMAT, file->path));
    TRY(file_remove_tree(path.text, error));
    return file_create(path.text, buffer_slice(&pem), 0600, error);
}
