#include "gateway/config/config.h"

#include <arpa/inet.h>
#include <errno.h>

#include "approvals/store/location.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "base/yaml.h"

#define MOST_CONCURRENT_RUNS 1024
#define LARGEST_QUORUM 100
#define URL_LIMIT 1024

enum status config_parse_listen(struct slice text, struct config_listen *listen,
                                struct error *error)
{
    const char *colon = memrchr(text.data, ':', text.length);
    struct slice host = slice_upto(text, colon == NULL ? 0 : (size_t)(colon - text.data));
    uint64_t port = 0;
    if (colon == NULL || !slice_to_unsigned(slice_from(text, host.length + 1), UINT16_MAX, &port)) {
        return fail(error, STATUS_INVALID, "\"%.*s\" is not HOST:PORT, as in 127.0.0.1:8470",
                    SLICE_PRINT(text));
    }
    bool is_bracketed = slice_starts_with(host, "[") && slice_ends_with(host, "]");
    if (is_bracketed) {
        host = slice_make(host.data + 1, host.length - 2);
    } else if (slice_is(host, "localhost")) {
        host = slice_of("127.0.0.1");
    }
    struct in6_addr address;
    if (!slice_copy_into(host, listen->host, sizeof listen->host) ||
        inet_pton(is_bracketed ? AF_INET6 : AF_INET, listen->host, &address) != 1) {
        return fail(error, STATUS_INVALID,
                    "\"%.*s\" is not an address to listen on, such as 127.0.0.1, 0.0.0.0 or [::1]",
                    SLICE_PRINT(host));
    }
    listen->port = (uint16_t)port;
    return STATUS_OK;
}

void config_append_address(struct buffer *out, const struct config_listen *listen)
{
    bool is_bracketed = strchr(listen->host, ':') != NULL;
    buffer_printf(out, "%s://%s%s%s:%u", listen->is_https ? "https" : "http",
                  is_bracketed ? "[" : "", listen->host, is_bracketed ? "]" : "", listen->port);
}

void config_append_url(struct buffer *out, const struct config *config,
                       const struct config_listen *listen)
{
    static const char *const LOCAL[] = {"127.0.0.1", "::1", "0.0.0.0", "::"};
    if (config->public_url != NULL) {
        buffer_append_text(out, config->public_url);
        return;
    }
    /* Browsers offer passkeys to that name, and to no address. */
    const struct config_listen named = {"localhost", listen->port, listen->is_https};
    const struct slice host = slice_make(listen->host, strlen(listen->host));
    config_append_address(out, text_index_of(host, LOCAL, COUNT_OF(LOCAL)) >= 0 ? &named : listen);
}

static enum status read_listen(const struct yaml_node *node, void *listen, struct error *error)
{
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    return yaml_at(node, config_parse_listen(text, listen, error), error);
}

static enum status read_tls(const struct yaml_node *node, void *member, struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("certificate", YAML_AS_TEXT, struct certificate_files, chain),
         .required = true},
        {YAML_FIELD("key", YAML_AS_TEXT, struct certificate_files, key), .required = true},
    };
    return yaml_read_fields(node, fields, COUNT_OF(fields), member, error);
}

static enum status read_public_url(const struct yaml_node *node, void *url, struct error *error)
{
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    while (slice_ends_with(text, "/")) {
        text.length--;
    }
    if ((!slice_starts_with(text, "https://") && !slice_starts_with(text, "http://")) ||
        !text_is_name(text, URL_LIMIT, ":/.-_~[]")) {
        return yaml_fail(node, error, "expected a plain URL, as in https://assent.example.com");
    }
    *(char **)url = slice_copy(text);
    return *(char **)url == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status read_database(const struct yaml_node *node, void *path, struct error *error)
{
    TRY(yaml_read_text(node, path, error));
    return store_location_is_url(*(char **)path)
               ? yaml_at(node, store_location_check_url(*(char **)path, error), error)
               : STATUS_OK;
}

static enum status read_log_format(const struct yaml_node *node, void *member, struct error *error)
{
    static const char *const names[] = {"text", "json"};
    int format = 0;
    TRY(yaml_read_choice(node, "format", names, COUNT_OF(names), &format, error));
    bool is_json = format == 1;
    *(struct config_log *)member =
        (struct config_log){is_json, is_json ? CONFIG_LOG_ALL : CONFIG_LOG_NONE};
    return STATUS_OK;
}

static enum status read_log_requests(const struct yaml_node *node, void *member,
                                     struct error *error)
{
    static const char *const names[] = {
        [CONFIG_LOG_NONE] = "none", [CONFIG_LOG_FAILED] = "failed", [CONFIG_LOG_ALL] = "all"};
    int choice = 0;
    TRY(yaml_read_choice(node, "choice of requests", names, COUNT_OF(names), &choice, error));
    *(enum config_logged_requests *)member = (enum config_logged_requests)choice;
    return STATUS_OK;
}

static enum status read_vias(const struct yaml_node *node, void *vias, struct error *error)
{
    for (size_t at = 0; at < yaml_item_count(node); at++) {
        int via = 0;
        TRY(yaml_read_choice(yaml_item(node, at), "way to vote", POLICY_VIA_NAMES,
                             COUNT_OF(POLICY_VIA_NAMES), &via, error));
        *(unsigned *)vias |= 1U << via;
    }
    return STATUS_OK;
}

static enum status read_policy_changes(const struct yaml_node *node, void *member,
                                       struct error *error)
{
    static const struct yaml_field fields[] = {
        {YAML_FIELD("groups", YAML_AS_TEXTS, struct policy_requirement, groups)},
        {YAML_FIELD("quorum", YAML_AS_INTEGER, struct policy_requirement, quorum), .least = 1,
         .most = LARGEST_QUORUM},
        {YAML_FIELD("expires", YAML_AS_DURATION, struct policy_requirement, expires_ms)},
        {YAML_FIELD("via", YAML_AS_CUSTOM, struct policy_requirement, vias), .read = read_vias},
    };
    struct policy_requirement *requirement = member;
    bool is_governed = true;
    bool is_switch = yaml_is_boolean(node, &is_governed);
    requirement->quorum = is_governed ? 1 : 0;
    requirement->expires_ms = DAY_MS;
    return is_switch ? STATUS_OK
                     : yaml_read_fields(node, fields, COUNT_OF(fields), requirement, error);
}

static const struct yaml_field FIELDS[] = {
    {YAML_FIELD("listen", YAML_AS_CUSTOM, struct config, listen), .read = read_listen},
    {YAML_FIELD("tls", YAML_AS_CUSTOM, struct config, tls), .read = read_tls},
    {YAML_FIELD("trusted_proxies", YAML_AS_CUSTOM, struct config, trusted_proxies),
     .read = networks_read_proxies},
    {YAML_FIELD("metrics_from", YAML_AS_CUSTOM, struct config, metrics_from),
     .read = networks_read},
    /* In this order, since the format sets the default for the requests. */
    {YAML_FIELD("log_format", YAML_AS_CUSTOM, struct config, log), .read = read_log_format},
    {YAML_FIELD("log_requests", YAML_AS_CUSTOM, struct config, log.requests),
     .read = read_log_requests},
    {YAML_FIELD("public_url", YAML_AS_CUSTOM, struct config, public_url), .read = read_public_url},
    {YAML_FIELD("database", YAML_AS_CUSTOM, struct config, database), .read = read_database},
    {YAML_FIELD("key_passphrase", YAML_AS_CUSTOM, struct config, key_passphrase),
     .read = secret_value_read},
    {YAML_FIELD("retention", YAML_AS_DURATION, struct config, retention_ms)},
    {YAML_FIELD("checkpoint_every", YAML_AS_DURATION, struct config, checkpoint_every_ms)},
    {YAML_FIELD("concurrent_runs", YAML_AS_INTEGER, struct config, concurrent_runs), .least = 1,
     .most = MOST_CONCURRENT_RUNS},
    {YAML_FIELD("mcp_wait", YAML_AS_DURATION, struct config, mcp_wait_ms), .most = HOUR_MS},
    {YAML_FIELD("timeouts", YAML_AS_CUSTOM, struct config, timeouts), .read = timeouts_read},
    {YAML_FIELD("sign_in", YAML_AS_CUSTOM, struct config, sign_in), .read = sign_in_settings_read},
    {YAML_FIELD("secrets", YAML_AS_CUSTOM, struct config, secrets), .read = secrets_read},
    {YAML_FIELD("notify", YAML_AS_CUSTOM, struct config, channels), .read = channels_read},
    {YAML_FIELD("mcp_servers", YAML_AS_CUSTOM, struct config, mcp_servers),
     .read = upstream_servers_read},
    {YAML_FIELD("verifiers", YAML_AS_CUSTOM, struct config, verifiers), .read = verifier_list_read},
    {YAML_FIELD("governed_policy", YAML_AS_CUSTOM, struct config, policy_changes),
     .read = read_policy_changes},
};

static enum status read_file(struct config *config, struct error *error)
{
    struct file_path path;
    TRY(file_path_resolve(&path, config->folder, "assent.yaml", error));
    AUTO_BUFFER struct buffer text = buffer_make(YAML_SIZE_LIMIT);
    enum status status = file_read_trusted(path.text, &text, error);
    if (status != STATUS_OK) {
        return status == STATUS_NOT_FOUND ? STATUS_OK : status;
    }
    AUTO_YAML struct yaml_file file = {0};
    TRY(yaml_parse(buffer_slice(&text), path.text, &file, error));
    return yaml_read_fields(file.root, FIELDS, COUNT_OF(FIELDS), config, error);
}

static enum status read_config(const char *folder, struct config **made, struct error *error)
{
    struct config *config = *made = calloc(1, sizeof *config);
    if (config == NULL) {
        return fail_memory(error);
    }
    config->folder = realpath(folder, NULL);
    if (config->folder == NULL) {
        return errno == ENOENT
                   ? fail(error, STATUS_NOT_FOUND,
                          "there is no state folder %s; run: assent init --dir %s", folder, folder)
                   : fail_errno(error, "%s", folder);
    }
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    config->listen = (struct config_listen){.host = "127.0.0.1", .port = 8470};
    config->concurrent_runs = cores < 1 ? 2 : 2 * cores;
    config->mcp_wait_ms = 45 * SECOND_MS; /* most clients give up after a minute */
    config->checkpoint_every_ms = HOUR_MS;
    config->timeouts = timeouts_default();
    config->sign_in = sign_in_settings_default();
    TRY(read_file(config, error));
    config->listen.is_https = config->tls.chain != NULL;

    if (config->database != NULL && store_location_is_url(config->database)) {
        return STATUS_OK;
    }
    struct file_path database;
    TRY(file_path_resolve(&database, config->folder,
                          config->database == NULL ? "assent.db" : config->database, error));
    free(config->database);
    config->database = strdup(database.text);
    return config->database == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status load_secrets(struct config *config, enum config_secrets wanted,
                                struct error *error)
{
    const char *folder = config->folder;
    if (wanted != CONFIG_NO_SECRETS && config->key_passphrase.place != NULL) {
        TRY(secret_value_load(&config->key_passphrase, folder, error));
    }
    if (wanted != CONFIG_ALL_SECRETS) {
        return STATUS_OK;
    }
    TRY(secrets_load(&config->secrets, folder, error));
    TRY(channels_load(&config->channels, NULL, folder, error));
    TRY(sign_in_settings_load(&config->sign_in, folder, error));
    TRY(upstream_servers_load(&config->mcp_servers, folder, error));
    return verifier_list_load(&config->verifiers, folder, error);
}

enum status config_load(const char *folder, enum config_secrets secrets,
                        const struct config **config, struct error *error)
{
    struct config *made = NULL;
    enum status status = read_config(folder, &made, error);
    *config = made;
    return status == STATUS_OK ? load_secrets(made, secrets, error) : status;
}

enum status config_load_for_channel(const char *folder, const char *name,
                                    const struct config **config, const struct channel **channel,
                                    struct error *error)
{
    struct config *made = NULL;
    enum status status = read_config(folder, &made, error);
    *config = made;
    TRY(status);
    TRY(channels_find(&made->channels, name, channel, error));
    return channels_load(&made->channels, *channel, made->folder, error);
}

void config_free(const struct config *loaded)
{
    AUTO_FREE struct config *config = (struct config *)loaded;
    if (config == NULL) {
        return;
    }
    free(config->folder);
    free(config->tls.chain);
    free(config->tls.key);
    free(config->public_url);
    secret_value_release(&config->key_passphrase);
    free(config->database);
    string_list_release(&config->policy_changes.groups);
    sign_in_settings_release(&config->sign_in);
    secrets_release(&config->secrets);
    channels_release(&config->channels);
    upstream_servers_release(&config->mcp_servers);
    verifier_list_release(&config->verifiers);
}
