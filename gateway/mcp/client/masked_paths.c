#include "gateway/mcp/client/masked_paths.h"

#include <errno.h>

#include "approvals/store/location.h"
#include "gateway/config/state_dir.h"

/* NULL is skipped. The `ending` follows the real name, as SQLite has it for its side files. */
static enum status hide(const struct config *config, const char *name, const char *ending,
                        struct string_list *hidden, struct error *error)
{
    if (name == NULL) {
        return STATUS_OK;
    }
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

static enum status hide_pairs(const struct config *config, const struct upstream_pairs *pairs,
                              struct string_list *hidden, struct error *error)
{
    for (size_t at = 0; at < pairs->count; at++) {
        TRY(hide(config, pairs->items[at].value.file, "", hidden, error));
    }
    return STATUS_OK;
}

static enum status hide_signing(const struct config *config, const struct signing_secrets *secrets,
                                struct string_list *hidden, struct error *error)
{
    for (size_t at = 0; at < secrets->count; at++) {
        TRY(hide(config, secrets->items[at].file, "", hidden, error));
    }
    return STATUS_OK;
}

static enum status hide_channel(const struct config *config, const struct channel *channel,
                                struct string_list *hidden, struct error *error)
{
    TRY(hide_signing(config, &channel->secrets, hidden, error));
    TRY(hide(config, channel->url.file, "", hidden, error));
    return hide(config, channel->token.file, "", hidden, error);
}

static enum status hide_secrets(const struct config *config, struct string_list *hidden,
                                struct error *error)
{
    for (size_t at = 0; at < config->secrets.count; at++) {
        TRY(hide(config, config->secrets.items[at].value.file, "", hidden, error));
    }
    for (size_t at = 0; at < config->channels.count; at++) {
        TRY(hide_channel(config, &config->channels.items[at], hidden, error));
    }
    for (size_t at = 0; at < config->mcp_servers.count; at++) {
        TRY(hide_pairs(config, &config->mcp_servers.items[at].headers, hidden, error));
        TRY(hide_pairs(config, &config->mcp_servers.items[at].env, hidden, error));
    }
    for (size_t at = 0; at < config->verifiers.count; at++) {
        TRY(hide_signing(config, &config->verifiers.items[at].secrets, hidden, error));
    }
    TRY(hide(config, config->tls.key, "", hidden, error));
    TRY(hide(config, config->key_passphrase.file, "", hidden, error));
    return hide(config, config->sign_in.oidc.client_secret.file, "", hidden, error);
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
