#include "policy/request/arguments.h"

#include <ctype.h>
#include <strings.h>

#include "base/encoding.h"
#include "base/text.h"
#include "base/url.h"
#include "policy/policy.h"

#define LONGEST_METHOD 32
#define MOST_HEADERS 100
#define LONGEST_HEADER_NAME 256
#define LONGEST_HEADER_VALUE (16 * KIB)
#define CONNECTION_SCHEME "tcp://"

/* These would send the request elsewhere, as something else, or cut it up in another way. */
static bool is_reserved_header(const char *name)
{
    static const char *const names[] = {
        "Host",          "Content-Length",    "Transfer-Encoding",
        "Connection",    "Upgrade",           "TE",
        "Trailer",       "Keep-Alive",        "Expect",
        "X-HTTP-Method", "X-Method-Override", "X-HTTP-Method-Override",
    };
    for (size_t at = 0; at < COUNT_OF(names); at++) {
        if (strcasecmp(name, names[at]) == 0) {
            return true;
        }
    }
    return strncasecmp(name, "Proxy-", strlen("Proxy-")) == 0;
}

static enum status check_header(const char *name, const json_t *value, struct error *error)
{
    if (!text_is_name(slice_of(name), LONGEST_HEADER_NAME, "!#$%&'*+-.^_`|~")) {
        return fail(error, STATUS_INVALID, "\"%.100s\" is no name for a header", name);
    }
    if (is_reserved_header(name)) {
        return fail(error, STATUS_INVALID, "the header %s may not be set", name);
    }
    struct slice text = json_slice(value);
    bool is_sound = json_is_string(value) && text.length <= LONGEST_HEADER_VALUE;
    for (size_t at = 0; at < text.length && is_sound; at++) {
        is_sound = !iscntrl((unsigned char)text.data[at]) || text.data[at] == '\t';
    }
    return is_sound ? STATUS_OK
                    : fail(error, STATUS_INVALID,
                           "the header %s must be a string of at most %zu bytes, without line "
                           "breaks or control characters",
                           name, LONGEST_HEADER_VALUE);
}

static enum status check_headers(json_t *headers, struct error *error)
{
    if (json_object_size(headers) > MOST_HEADERS) {
        return fail(error, STATUS_INVALID, "a request has at most %d headers", MOST_HEADERS);
    }
    const char *names[MOST_HEADERS];
    size_t count = 0;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers, name, value) {
        TRY(check_header(name, value, error));
        for (size_t at = 0; at < count; at++) {
            if (strcasecmp(names[at], name) == 0) {
                return fail(error, STATUS_INVALID, "the header %s is given twice", name);
            }
        }
        names[count++] = name;
    }
    return STATUS_OK;
}

static enum status check_body(json_t *args, struct error *error)
{
    json_t *form = json_object_get(args, "form");
    int forms = (json_object_get(args, "body") != NULL) + (json_object_get(args, "json") != NULL) +
                (form != NULL);
    if (forms > 1) {
        return fail(error, STATUS_INVALID, "give at most one of \"body\", \"json\" and \"form\"");
    }
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (form, name, value) {
        if (!json_is_string(value) && !json_is_number(value) && !json_is_boolean(value)) {
            return fail(error, STATUS_INVALID,
                        "the form's field \"%.100s\" must be a string, a number, true or false",
                        name);
        }
    }
    return STATUS_OK;
}

static enum status settle_method(json_t *args, struct error *error)
{
    const char *given = json_get_text(args, "method");
    struct slice text = slice_of(given == NULL ? "GET" : given);
    char method[LONGEST_METHOD + 1] = {0};
    for (size_t at = 0; at < text.length && at < LONGEST_METHOD; at++) {
        method[at] = (char)toupper((unsigned char)text.data[at]);
    }
    if (!text_is_name(text, LONGEST_METHOD, "-") || strcmp(method, "CONNECT") == 0 ||
        strcmp(method, "TRACE") == 0) {
        return fail(error, STATUS_INVALID,
                    "\"method\" must be a word such as GET or POST, and not CONNECT or TRACE");
    }
    return json_put(args, "method", json_string(method), error);
}

enum status request_settle(json_t *args, struct error *error)
{
    TRY(settle_method(args, error));
    TRY(check_headers(json_object_get(args, "headers"), error));
    TRY(check_body(args, error));
    AUTO_URL struct url url = {0};
    enum status status = url_parse(json_get_slice(args, "url"), &url, error);
    if (status == STATUS_OK) {
        return json_put(args, "url", json_string(url.text), error);
    }

    /* One that is merely forbidden stays as it is, to be denied on the record. */
    return status == STATUS_FORBIDDEN
               ? STATUS_OK
               : fail_within(error, status_is_fault(status) ? status : STATUS_INVALID, "\"url\"");
}

bool policy_read_connection(const json_t *args, struct host *host, uint16_t *port)
{
    struct error ignored;
    struct slice url = json_get_slice(args, "url");
    return slice_is(json_get_slice(args, "method"), "CONNECT") &&
           slice_starts_with(url, CONNECTION_SCHEME) &&
           host_parse_with_port(slice_from(url, strlen(CONNECTION_SCHEME)), host, port, &ignored) ==
               STATUS_OK &&
           *port != 0;
}

static enum status normalize_connection(const json_t *args, json_t **normalized,
                                        struct error *error)
{
    static const struct json_field fields[] = {
        {"url", KIND_STRING, true, 0},
        {"method", KIND_STRING, true, 0},
        {"unlisted", KIND_BOOLEAN, false, 0},
    };
    TRY(json_check_fields(args, fields, COUNT_OF(fields), error));
    struct host host;
    uint16_t port = 0;
    if (!policy_read_connection(args, &host, &port)) {
        return fail(error, STATUS_INVALID, "a connection's url is " CONNECTION_SCHEME "HOST:PORT");
    }
    return json_yield(
        normalized,
        json_pack("{ss so sO*}", "method", "CONNECT", "url",
                  json_sprintf(CONNECTION_SCHEME "%s", host_label_of(&host, port).text), "unlisted",
                  json_get_boolean(args, "unlisted") ? json_true() : NULL),
        error);
}

static enum status check_stored_body(const json_t *args, struct error *error)
{
    const json_t *hash = json_object_get(args, "body_sha256");
    const json_t *size = json_object_get(args, "body_bytes");
    struct hash decoded;
    bool is_sound = hex_decode(json_slice(hash), decoded.bytes, HASH_SIZE) &&
                    json_integer_value(size) > 0 && json_object_get(args, "body") == NULL;
    return is_sound || (hash == NULL && size == NULL)
               ? STATUS_OK
               : fail(error, STATUS_INVALID,
                      "give \"body\", or \"body_sha256\" in hex with \"body_bytes\"");
}

static enum status check_refs(const json_t *refs, struct error *error)
{
    static const struct json_field fields[] = {
        {"name", KIND_STRING, true, 0},
        {"old", KIND_STRING, false, 0},
        {"new", KIND_STRING, false, 0},
    };
    for (size_t at = 0; at < json_array_size(refs); at++) {
        TRY(json_check_fields(json_array_get(refs, at), fields, COUNT_OF(fields), error));
    }
    return STATUS_OK;
}

enum status policy_normalize_by_code(json_t *args, json_t **normalized, struct error *error)
{
    static const struct json_field fields[] = {
        {"url", KIND_STRING, true, 0},          {"method", KIND_STRING, false, 0},
        {"headers", KIND_OBJECT, false, 0},     {"body", KIND_STRING, false, 0},
        {"body_sha256", KIND_STRING, false, 0}, {"body_bytes", KIND_INTEGER, false, 0},
        {"refs", KIND_ARRAY, false, 0},         {"push_options", KIND_ARRAY, false, 0},
    };
    if (slice_is(json_get_slice(args, "method"), "CONNECT")) {
        return normalize_connection(args, normalized, error);
    }
    TRY(json_check_fields(args, fields, COUNT_OF(fields), error));
    TRY(check_stored_body(args, error));
    TRY(check_refs(json_object_get(args, "refs"), error));
    /* json_copy() leaves out a member that it has no memory for. */
    AUTO_JSON json_t *copy = json_copy(args);
    if (json_object_size(copy) != json_object_size(args)) {
        return fail_memory(error);
    }
    TRY(request_settle(copy, error));
    return json_yield(normalized, TAKE(copy), error);
}
