#include "gateway/config/secrets.h"

#include <ctype.h>
#include <stdio.h>
#include <strings.h>

#include "base/file.h"
#include "base/http_header.h"
#include "base/scrub.h"
#include "base/text.h"

#define NAME_LIMIT 64
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

void secret_value_release(struct secret_value *value)
{
    if (value->text != NULL) {
        explicit_bzero(value->text, strlen(value->text));
    }
    free(value->text);
    free(value->variable);
    free(value->file);
    free(value->place);
    *value = (struct secret_value){0};
}

enum status secret_value_read(const struct yaml_node *node, void *member, struct error *error)
{
    static const struct yaml_field FIELDS[] = {
        {YAML_FIELD("env", YAML_AS_TEXT, struct secret_value, variable)},
        {YAML_FIELD("file", YAML_AS_TEXT, struct secret_value, file)},
    };
    struct secret_value *value = member;
    if (node->kind != YAML_MAPPING || node->count != 1) {
        return yaml_fail(node, error,
                         "write {env: VARIABLE} or {file: PATH}: this file holds no secrets");
    }
    TRY(yaml_read_fields(node, FIELDS, COUNT_OF(FIELDS), value, error));
    if (asprintf(&value->place, "%s:%zu:%zu", node->file_name, node->line, node->column) < 0) {
        value->place = NULL;
        return fail_memory(error);
    }
    return STATUS_OK;
}

/* Several lines are a file's text to whatever reads them: ssh takes no key with \r, or without its
 * last \n. */
static enum status keep_for_env(struct slice text, const char *source, struct secret_value *value,
                                struct error *error)
{
    if (!text_is_valid(text) || memchr(text.data, '\0', text.length) != NULL) {
        return fail(error, STATUS_INVALID, "%s must be text in UTF-8, to fit in a variable",
                    source);
    }
    AUTO_BUFFER struct buffer lines = buffer_make(text.length + 1);
    size_t visible = 0;
    for (size_t at = 0; at < text.length; at++) {
        visible += !isspace((unsigned char)text.data[at]);
        if (!slice_starts_with(slice_from(text, at), "\r\n")) {
            buffer_append_byte(&lines, text.data[at]);
        }
    }
    if (visible < SCRUB_SHORTEST) {
        return fail(error, STATUS_INVALID,
                    "%s has fewer than %d characters, so it cannot be told from ordinary output; "
                    "choose a longer one",
                    source, SCRUB_SHORTEST);
    }
    buffer_append_text(&lines, memchr(text.data, '\n', text.length) == NULL ? "" : "\n");
    return buffer_take(&lines, &value->text, error);
}

static enum status load(struct secret_value *value, const char *folder, bool is_for_env,
                        struct error *error)
{
    AUTO_BUFFER struct buffer bytes = buffer_make(SECRET_SIZE_LIMIT);
    if (value->file != NULL) {
        struct file_path path;
        TRY(file_path_resolve(&path, folder, value->file, error));
        TRY(file_read_private(path.text, &bytes, error));
    } else {
        buffer_append(&bytes, slice_of(getenv(value->variable)));
        TRY(buffer_check(&bytes, error));
    }
    const char *source = value->file != NULL ? value->file : value->variable;
    struct slice text = buffer_slice(&bytes);
    text = slice_trim(
        slice_from(text, slice_starts_with(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
    if (text.length == 0) {
        return fail(error, STATUS_INVALID, "%s is %s", source,
                    value->file != NULL ? "empty" : "not set in the environment");
    }
    if (is_for_env) {
        return keep_for_env(text, source, value, error);
    }
    if (!header_value_is_valid(text)) {
        return fail(error, STATUS_INVALID, "%s must be one line, without control characters",
                    source);
    }
    value->text = slice_copy(text);
    return value->text == NULL ? fail_memory(error) : STATUS_OK;
}

static enum status load_once(struct secret_value *value, const char *folder, bool is_for_env,
                             struct error *error)
{
    enum status status = value->text == NULL ? load(value, folder, is_for_env, error) : STATUS_OK;
    return status == STATUS_OK ? STATUS_OK : fail_within(error, status, "%s", value->place);
}

enum status secret_value_load(struct secret_value *value, const char *folder, struct error *error)
{
    return load_once(value, folder, false, error);
}

void secrets_release(struct secrets *secrets)
{
    for (size_t i = 0; i < secrets->count; i++) {
        struct secret *secret = &secrets->items[i];
        free(secret->name);
        string_list_release(&secret->hosts);
        string_list_release(&secret->profiles);
        free(secret->header);
        free(secret->placeholder);
        secret_value_release(&secret->value);
    }
    free(secrets->items);
    *secrets = (struct secrets){0};
}

static enum status read_some(const struct yaml_node *node, void *member, struct error *error)
{
    if (yaml_item_count(node) == 0) {
        return yaml_fail(node, error, "list at least one");
    }
    return yaml_read_texts(node, member, error);
}

static enum status read_hosts(const struct yaml_node *node, void *member, struct error *error)
{
    const struct string_list *hosts = member;
    TRY(read_some(node, member, error));
    for (size_t i = 0; i < hosts->count; i++) {
        struct host_pattern pattern;
        TRY(yaml_at(yaml_item(node, i),
                    host_pattern_parse(slice_of(hosts->items[i]), &pattern, error), error));
    }
    return STATUS_OK;
}

/* A secret is either added to requests, or held by code. */
static enum status check_use(const struct yaml_node *node, const struct secret *secret,
                             struct error *error)
{
    if (secret->header != NULL) {
        return secret->hosts.count == 0
                   ? yaml_fail(node, error,
                               "a secret with a `header` needs the `hosts` that it is sent to")
                   : yaml_at(yaml_get(node, "header"), header_check_name(secret->header, error),
                             error);
    }
    if (secret->placeholder != NULL) {
        return yaml_fail(node, error,
                         "a secret with a `placeholder` needs `hosts`, and the `header` "
                         "in which they get its value");
    }
    if (secret->hosts.count > 0) {
        return yaml_fail(node, error,
                         "a secret with `hosts` needs the `header` in which they get it; "
                         "one for a profile's `env` has neither, as code can send it anywhere");
    }
    return secret->profiles.count > 0
               ? STATUS_OK
               : yaml_fail(node, error,
                           "give the secret `hosts` and a `header`; or, if code is to "
                           "hold it in `env`, list the `profiles` that may");
}

static enum status check_placeholder(const struct yaml_node *node, const char *name,
                                     struct error *error)
{
    static const char *const NEEDED[] = {"PATH",       "HOME",        "TMPDIR",   "LANG",
                                         "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"};
    if (!text_is_name(slice_of(name), NAME_LIMIT, "_") || isdigit((unsigned char)name[0])) {
        return yaml_fail(
            node, error,
            "write the name of the variable that gets the dummy, such as GITHUB_TOKEN");
    }
    for (size_t i = 0; i < COUNT_OF(NEEDED); i++) {
        if (strcasecmp(name, NEEDED[i]) == 0) {
            return yaml_fail(node, error, "the sandbox needs %s itself; choose another variable",
                             name);
        }
    }
    return STATUS_OK;
}

static enum status read_secret(const struct yaml_node *node, struct secrets *secrets,
                               struct error *error)
{
    static const struct yaml_field FIELDS[] = {
        {YAML_FIELD("name", YAML_AS_TEXT, struct secret, name), .required = true},
        {YAML_FIELD("hosts", YAML_AS_CUSTOM, struct secret, hosts), .read = read_hosts},
        {YAML_FIELD("profiles", YAML_AS_CUSTOM, struct secret, profiles), .read = read_some},
        {YAML_FIELD("header", YAML_AS_TEXT, struct secret, header)},
        {YAML_FIELD("placeholder", YAML_AS_TEXT, struct secret, placeholder)},
        {YAML_FIELD("value", YAML_AS_CUSTOM, struct secret, value), .required = true,
         .read = secret_value_read},
    };
    struct secret *secret = LIST_PUSH(secrets->items, secrets->count);
    if (secret == NULL) {
        return fail_memory(error);
    }
    TRY(yaml_read_fields(node, FIELDS, COUNT_OF(FIELDS), secret, error));
    if (!text_is_name(slice_of(secret->name), NAME_LIMIT, "._-")) {
        return yaml_fail(yaml_get(node, "name"), error,
                         "a name is up to %d letters, digits, dots, dashes and underscores",
                         NAME_LIMIT);
    }
    for (const struct secret *other = secrets->items; other < secret; other++) {
        if (strcmp(other->name, secret->name) == 0) {
            return yaml_fail(yaml_get(node, "name"), error, "two secrets are named %s",
                             secret->name);
        }
    }
    TRY(check_use(node, secret, error));
    return secret->placeholder == NULL
               ? STATUS_OK
               : check_placeholder(yaml_get(node, "placeholder"), secret->placeholder, error);
}

enum status secrets_read(const struct yaml_node *node, void *member, struct error *error)
{
    if (yaml_item_count(node) > SECRETS_COUNT_LIMIT) {
        return yaml_fail(node, error, "there are more than %d secrets", SECRETS_COUNT_LIMIT);
    }
    for (size_t i = 0; i < yaml_item_count(node); i++) {
        TRY(read_secret(yaml_item(node, i), member, error));
    }
    return STATUS_OK;
}

enum status secrets_load(struct secrets *secrets, const char *folder, struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        struct secret *secret = &secrets->items[i];
        TRY(load_once(&secret->value, folder, secret->header == NULL, error));
        if (secret->placeholder != NULL && !text_is_valid(slice_of(secret->value.text))) {
            return fail(error, STATUS_INVALID, "%s: the value must be text in UTF-8",
                        secret->value.place);
        }
    }
    return STATUS_OK;
}

bool secret_serves(const struct secret *secret, const char *profile)
{
    return secret->profiles.count == 0 || string_list_has(&secret->profiles, slice_of(profile));
}

bool secret_knows_host(const struct secret *secret, const struct url *url)
{
    return host_reach_of(false, &secret->hosts, &url->host, url->port) != HOST_REACH_NONE;
}

bool secret_applies(const struct secret *secret, const char *profile, const struct url *url)
{
    bool loopback = url->host.is_address && host_classify(&url->host.address) == HOST_LOOPBACK;
    return (url->is_https || loopback) && secret_knows_host(secret, url) &&
           secret_serves(secret, profile);
}

enum status secrets_name_for(const struct secrets *secrets, const char *profile,
                             const struct url *url, struct string_list *names, struct error *error)
{
    for (size_t i = 0; i < secrets->count; i++) {
        if (secret_applies(&secrets->items[i], profile, url)) {
            TRY(string_list_add(names, slice_of(secrets->items[i].name), error));
        }
    }
    return STATUS_OK;
}
