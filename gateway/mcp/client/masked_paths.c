#include "gateway/mcp/client/masked_paths.h"

#include <errno.h>

#include "approvals/store/location.h"
#include "gateway/config/secret_sources.h"
#include "gateway/config/state_dir.h"

/* The `ending` follows the real name, as SQLite has it for its side files. */
static enum status hide(const struct config *config, const char *name, const char *ending,
                        struct string_list *hidden, struct error *error)
{
    struct file_path path;
    struct file_path real;
    TRY(file_path_resolve(&path, config->folder, name, error));
    if (realpath(path.text, real.text) == NULL) {
        return errno == ENOENT ? STATUS_OK : fail_errno(error, "cannot find %s", path.text);
    }
    TRY(file_path_format(&path, error, "%s%s", real.text, ending));
    return file_path_within(path.text, config->folder)
               ? STATUS_OK
               : string_list_include(hidden, slice_of(path.text), error);
}

static enum status hide_secrets(const struct config *config, struct string_list *hidden,
                                struct error *error)
{
    AUTO_SECRET_SOURCES struct secret_sources sources = {0};
    TRY(secret_sources_list(config, &sources, error));
    for (size_t at = 0; at < sources.files.count; at++) {
        TRY(hide(config, sources.files.items[at], "", hidden, error));
    }
    return STATUS_OK;
}

static enum status hide_database(const struct config *config, struct string_list *hidden,
                                 struct error *error)
{
    static const char *const ENDINGS[] = {"", "-wal", "-shm"};
    if (!store_location_is_url(config->database)) {
        for (size_t at = 0; at < COUNT_OF(ENDINGS); at++) {
            TRY(hide(config, config->database, ENDINGS[at], hidden, error));
        }
        return STATUS_OK;
    }
    AUTO_STRINGS struct string_list credentials = {0};
    TRY(store_location_credentials(config->database, &credentials, error));
    for (size_t at = 0; at < credentials.count; at++) {
        TRY(hide(config, credentials.items[at], "", hidden, error));
    }
    return STATUS_OK;
}

enum status masked_paths_of_gateway(const struct config *config, struct string_list *hidden,
                                    struct error *error)
{
    static const char *const STATE_FILES[] = {STATE_KEY, STATE_POLICY, "assent.yaml"};
    TRY(hide_database(config, hidden, error));
    for (size_t at = 0; at < COUNT_OF(STATE_FILES); at++) {
        TRY(hide(config, STATE_FILES[at], "", hidden, error));
    }
    TRY(hide_secrets(config, hidden, error));
    return string_list_add(hidden, slice_of(config->folder), error);
}
