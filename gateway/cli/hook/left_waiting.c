#include "gateway/cli/hook/left_waiting.h"

#include <sys/stat.h>
#include <time.h>

#include "approvals/model/id.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "base/file.h"
#include "gateway/http/server.h"

#define KEPT_SECONDS ((time_t)7 * 24 * 60 * 60)

static enum status find_folder(struct file_path *folder, struct error *error)
{
    const char *home = getenv("HOME");
    return home == NULL ? fail(error, STATUS_NOT_FOUND, "HOME is not set")
                        : file_path_format(folder, error, "%s/.cache/assent/waiting", home);
}

/* The reason is left out, as it is when a call rejoins an action. */
static enum status find_file(const json_t *requests, struct file_path *path, struct error *error)
{
    static const char *const keys[] = {"conversation", "tool", "args"};
    AUTO_BUFFER struct buffer text = buffer_make(8 * HTTP_BODY_LIMIT);
    for (size_t at = 0; at < json_array_size(requests); at++) {
        for (size_t key = 0; key < COUNT_OF(keys); key++) {
            json_t *value = json_object_get(json_array_get(requests, at), keys[key]);
            json_append_canonical(&text, value == NULL ? json_null() : value);
        }
    }
    TRY(buffer_check(&text, error));
    struct hash hash = hash_of(buffer_slice(&text));
    char name[2 * HASH_SIZE + 1];
    hex_encode(slice_make(hash.bytes, HASH_SIZE), name);
    struct file_path folder;
    TRY(find_folder(&folder, error));
    return file_path_resolve(path, folder.text, name, error);
}

/* Of calls that were never tried again. */
static enum status remove_old(const char *folder, struct error *error)
{
    AUTO_STRINGS struct string_list names = {0};
    TRY(file_list_folder(folder, &names, error));
    for (size_t at = 0; at < names.count; at++) {
        struct file_path path;
        struct stat about;
        TRY(file_path_resolve(&path, folder, names.items[at], error));
        if (lstat(path.text, &about) == 0 && about.st_mtime < time(NULL) - KEPT_SECONDS) {
            unlink(path.text);
        }
    }
    return STATUS_OK;
}

enum status left_waiting_keep(const json_t *requests, const json_t *actions, struct error *error)
{
    struct file_path folder;
    struct file_path path;
    AUTO_BUFFER struct buffer ids = buffer_make(MIB);
    for (size_t at = 0; at < json_array_size(actions); at++) {
        buffer_printf(&ids, "%s\n", json_get_slice(json_array_get(actions, at), "id").data);
    }
    TRY(buffer_check(&ids, error));
    TRY(find_folder(&folder, error));
    TRY(file_make_folders(folder.text, 0700, error));
    TRY(remove_old(folder.text, error));
    TRY(find_file(requests, &path, error));

    /* The same call, made side by side, has joined the same actions. */
    enum status status = file_create(path.text, buffer_slice(&ids), 0600, error);
    return status == STATUS_CONFLICT ? STATUS_OK : status;
}

enum status left_waiting_read(const json_t *requests, struct string_list *ids, struct error *error)
{
    struct file_path path;
    AUTO_BUFFER struct buffer text = buffer_make(MIB);
    if (find_file(requests, &path, error) != STATUS_OK ||
        file_read(path.text, &text, error) != STATUS_OK) {
        return STATUS_OK;
    }
    for (struct slice rest = buffer_slice(&text), id; slice_cut(&rest, '\n', &id);) {
        TRY(id_is_valid(ID_ACTION, id) ? string_list_add(ids, id, error) : STATUS_OK);
    }
    return STATUS_OK;
}

void left_waiting_forget(const json_t *requests)
{
    struct file_path path;
    struct error ignored;
    if (find_file(requests, &path, &ignored) == STATUS_OK) {
        unlink(path.text);
    }
}
