#include "gateway/config/mcp_servers.h"

#include <strings.h>

#include "base/http_header.h"
#include "base/text.h"

#define SERVER_NAME_LIMIT 64
#define VARIABLE_NAME_LIMIT 256
#define MOST_PAIRS 64

static const char *const PROTOCOL_HEADERS[] = {
    "accept", "content-type", "mcp-method", "mcp-name", "mcp-protocol-version", "mcp-session-id",
};

static void pairs_release(struct upstream_pairs *pairs)
{
    for (size_t at = 0; at < pairs->count; at++) {
        free(pairs->items[at].name);
        secret_value_release(&pairs->items[at].value);
    }
    free(pairs->items);
}

void upstream_servers_release(struct upstream_servers *servers)
{
    for (size_t at = 0; at < servers->count; at++) {
        struct upstream_settings *settings = &servers->items[at];
        free(settings->name);
        url_release(&settings->url);
        pairs_release(&settings->headers);
        string_list_release(&settings->command);
        pairs_release(&settings->env);
    }
    free(servers->items);
    *servers = (struct upstream_servers){0};
}

static enum status read_pair(const struct yaml_entry *entry, bool must_be_secret,
                             struct upstream_pairs *pairs, struct error *error)
{
    if (pairs->count == MOST_PAIRS) {
        return yaml_fail(entry->key, error, "there are more than %d of these", MOST_PAIRS);
    }
    struct upstream_pair *pair = LIST_PUSH(pairs->items, pairs->count);
    if (pair == NULL) {
        return fail_memory(error);
    }
    TRY(yaml_read_text(entry->key, &pair->name, error));
    pair->is_secret = must_be_secret || entry->value->kind != YAML_SCALAR;
    return pair->is_secret ? secret_value_read(entry->value, &pair->value, error)
                           : yaml_read_text(entry->value, &pair->value.text, error);
}

static enum status read_headers(const struct yaml_node *node, void *headers, struct error *error)
{
    TRY(yaml_expect_mapping(node, error));
    for (size_t at = 0; at < node->count; at++) {
        const struct yaml_entry *entry = &node->entries[at];
        const char *name = entry->key->text;
        TRY(yaml_at(entry->key, header_check_name(name, error), error));
        if (header_is_among(name, PROTOCOL_HEADERS, COUNT_OF(PROTOCOL_HEADERS))) {
            return yaml_fail(entry->key, error, "the header %s is set by the gateway", name);
        }
        if (!header_value_is_valid(slice_of(entry->value->text))) {
            return yaml_fail(entry->value, error, "a header is one line of text");
        }
        TRY(read_pair(entry, strcasecmp(name, "authorization") == 0, headers, error));
    }
    return STATUS_OK;
}

static enum status read_env(const struct yaml_node *node, void *env, struct error *error)
{
    TRY(yaml_expect_mapping(node, error));
    for (size_t at = 0; at < node->count; at++) {
        const struct yaml_entry *entry = &node->entries[at];
        if (!text_is_name(slice_of(entry->key->text), VARIABLE_NAME_LIMIT, "_")) {
            return yaml_fail(entry->key, error,
                             "a variable's name is letters, digits and underscores");
        }
        TRY(read_pair(entry, false, env, error));
    }
    return STATUS_OK;
}

static enum status read_url(const struct yaml_node *node, void *url, struct error *error)
{
    struct slice text;
    TRY(yaml_read_slice(node, &text, error));
    enum status status = url_parse(text, url, error);
    return yaml_at(node, status == STATUS_FORBIDDEN ? STATUS_INVALID : status, error);
}

static enum status read_command(const struct yaml_node *node, void *command, struct error *error)
{
    if (node->kind != YAML_LIST || node->count == 0) {
        return yaml_fail(node, error, "expected a list: the program, then each argument");
    }
    return yaml_read_texts(node, command, error);
}

static bool exposes_secret(const struct upstream_settings *settings)
{
    const struct host *host = &settings->url.host;
    bool is_local = host->is_address ? host_classify(&host->address) == HOST_LOOPBACK
                                     : strcmp(host->name, "localhost") == 0;
    for (size_t at = 0; !settings->url.is_https && !is_local && at < settings->headers.count;
         at++) {
        if (settings->headers.items[at].is_secret) {
            return true;
        }
    }
    return false;
}

static enum status read_server(const struct yaml_entry *entry, struct upstream_settings *settings,
                               struct error *error)
{
    static const struct yaml_field FIELDS[] = {
        {YAML_FIELD("url", YAML_AS_CUSTOM, struct upstream_settings, url), .read = read_url},
        {YAML_FIELD("headers", YAML_AS_CUSTOM, struct upstream_settings, headers),
         .read = read_headers},
        {YAML_FIELD("command", YAML_AS_CUSTOM, struct upstream_settings, command),
         .read = read_command},
        {YAML_FIELD("env", YAML_AS_CUSTOM, struct upstream_settings, env), .read = read_env},
    };
    struct slice name = slice_of(entry->key->text);
    if (!text_is_name(name, SERVER_NAME_LIMIT, "._-") ||
        strstr(name.data, UPSTREAM_SEPARATOR) != NULL || slice_ends_with(name, "_")) {
        return yaml_fail(entry->key, error,
                         "a server's name is up to %d letters, digits, dots, dashes and single "
                         "underscores, and does not end in one",
                         SERVER_NAME_LIMIT);
    }
    TRY(yaml_read_text(entry->key, &settings->name, error));
    const struct yaml_node *node = entry->value;
    TRY(yaml_read_fields(node, FIELDS, COUNT_OF(FIELDS), settings, error));
    bool has_url = settings->url.text != NULL;
    if (has_url == (settings->command.count > 0) ||
        (has_url ? settings->env.count : settings->headers.count) > 0) {
        return yaml_fail(node, error, "give either `url` with `headers`, or `command` with `env`");
    }
    if (exposes_secret(settings)) {
        return yaml_fail(yaml_get(node, "url"), error,
                         "a secret header is sent only over HTTPS, or to loopback");
    }
    return STATUS_OK;
}

enum status upstream_servers_read(const struct yaml_node *node, void *member, struct error *error)
{
    struct upstream_servers *servers = member;
    TRY(yaml_expect_mapping(node, error));
    if (node->count > UPSTREAM_MOST_SERVERS) {
        return yaml_fail(node, error, "there are more than %d servers", UPSTREAM_MOST_SERVERS);
    }
    for (size_t at = 0; at < node->count; at++) {
        struct upstream_settings *settings = LIST_PUSH(servers->items, servers->count);
        if (settings == NULL) {
            return fail_memory(error);
        }
        TRY(read_server(&node->entries[at], settings, error));
    }
    return STATUS_OK;
}

const struct upstream_settings *upstream_servers_find(const struct upstream_servers *servers,
                                                      const char *tool, const char **own_name)
{
    const char *separator = strstr(tool, UPSTREAM_SEPARATOR);
    for (size_t at = 0; separator != NULL && at < servers->count; at++) {
        if (slice_is(slice_make(tool, (size_t)(separator - tool)), servers->items[at].name)) {
            *own_name = separator + strlen(UPSTREAM_SEPARATOR);
            return &servers->items[at];
        }
    }
    return NULL;
}

static json_t *pairs_to_json(const struct upstream_pairs *pairs)
{
    AUTO_JSON json_t *object = json_object();
    for (size_t at = 0; at < pairs->count; at++) {
        const struct upstream_pair *pair = &pairs->items[at];
        json_t *source = pair->is_secret ? json_pack("{ss* ss*}", "env", pair->value.variable,
                                                     "file", pair->value.file)
                                         : json_string(pair->value.text);
        if (json_object_set_new(object, pair->name, source) != 0) {
            return NULL;
        }
    }
    return TAKE(object);
}

enum status upstream_settings_to_json(const struct upstream_settings *settings, json_t **identity,
                                      struct error *error)
{
    return json_yield(identity,
                      settings->url.text != NULL
                          ? json_pack("{ss so}", "url", settings->url.text, "headers",
                                      pairs_to_json(&settings->headers))
                          : json_pack("{so so}", "command", json_from_strings(&settings->command),
                                      "env", pairs_to_json(&settings->env)),
                      error);
}

static enum status load_pairs(struct upstream_pairs *pairs, const char *folder, struct error *error)
{
    for (size_t at = 0; at < pairs->count; at++) {
        if (pairs->items[at].is_secret) {
            TRY(secret_value_load(&pairs->items[at].value, folder, error));
        }
    }
    return STATUS_OK;
}

enum status upstream_servers_load(struct upstream_servers *servers, const char *folder,
                                  struct error *error)
{
    for (size_t at = 0; at < servers->count; at++) {
        TRY(load_pairs(&servers->items[at].headers, folder, error));
        TRY(load_pairs(&servers->items[at].env, folder, error));
    }
    return STATUS_OK;
}
