#include "gateway/tools/http_request/message.h"

#include <ctype.h>
#include <strings.h>

#include "base/http_header.h"
#include "base/text.h"
#include "base/url.h"

#define HEADERS_LIMIT (64 * KIB)
#define METHOD_LIMIT 32
#define CHARACTER_WIDTH_LIMIT 4

enum {
    SEE_OTHER = 303,
    TEMPORARY_REDIRECT = 307
};

static const char *const BODY_KEYS[] = {"body", "json", "form"};

void message_release(struct message *message)
{
    url_release(&message->url);
    buffer_release(&message->header_lines);
    buffer_release(&message->body);
}

static void append_form_field(struct buffer *out, const char *name, const json_t *value)
{
    AUTO_BUFFER struct buffer spelled = buffer_make(MESSAGE_BODY_LIMIT);
    if (!json_is_string(value)) {
        json_append(&spelled, value);
    }
    buffer_append_text(out, out->length > 0 ? "&" : "");
    url_append_escaped(out, slice_of(name));
    buffer_append_byte(out, '=');
    url_append_escaped(out, json_is_string(value) ? json_slice(value) : buffer_slice(&spelled));
    if (spelled.fault != STATUS_OK) {
        out->fault = spelled.fault;
    }
}

static void append_form(struct buffer *out, json_t *form)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (form, name, value) {
        append_form_field(out, name, value);
    }
}

/* Gives the body's media type, or NULL if the arguments have none. */
static const char *make_body(json_t *args, struct buffer *body)
{
    if (json_is_string(json_object_get(args, "body"))) {
        buffer_append(body, json_get_slice(args, "body"));
        return "text/plain; charset=utf-8";
    }
    if (json_is_object(json_object_get(args, "form"))) {
        append_form(body, json_object_get(args, "form"));
        return "application/x-www-form-urlencoded";
    }
    if (json_object_get(args, "json") != NULL) {
        json_append(body, json_object_get(args, "json"));
        return "application/json";
    }
    return NULL;
}

static bool has_header(const struct message *message, const char *name)
{
    for (struct slice rest = buffer_slice(&message->header_lines), line;
         slice_cut(&rest, '\n', &line);) {
        if (strncasecmp(line.data, name, strlen(name)) == 0 && line.data[strlen(name)] == ':') {
            return true;
        }
    }
    return false;
}

/* Of two headers with one name the first wins, and secrets come first. */
static void add_header(struct message *message, const char *name, struct slice value)
{
    if (!has_header(message, name)) {
        buffer_printf(&message->header_lines, "%s: %.*s\n", name, SLICE_PRINT(slice_trim(value)));
    }
}

/* Says whether the host is one that knows a secret, even if this request carries none. */
static bool add_secrets(const struct message_secrets *secrets, struct message *message)
{
    bool known = false;
    for (size_t i = 0; i < secrets->all->count; i++) {
        const struct secret *secret = &secrets->all->items[i];
        known |= secret_knows_host(secret, &message->url);
        if (secret_applies(secret, secrets->profile, &message->url) &&
            secret_applies(secret, secrets->profile, secrets->approved_url)) {
            add_header(message, secret->header, slice_of(secret->value.text));
        }
    }
    return known;
}

static enum status add_headers(json_t *headers, bool host_knows_secret, struct message *message,
                               struct error *error)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (headers, name, value) {
        TRY(header_check_name(name, error));
        if (!json_is_string(value) || !header_value_is_valid(json_slice(value))) {
            return fail(error, STATUS_INVALID, "the header %s must be one line of text", name);
        }
        if (host_knows_secret && header_asks_for_part(name)) {
            return fail(error, STATUS_FORBIDDEN, "%s cannot be sent to a host that has a secret",
                        name);
        }
        /* libcurl asks for the encodings that it can undo, so that the reply can be scrubbed. */
        if (strcasecmp(name, "accept-encoding") != 0) {
            add_header(message, name, json_slice(value));
        }
    }
    return STATUS_OK;
}

static const char *method_of(const json_t *args)
{
    const char *method = json_get_text(args, "method");
    return method == NULL ? "GET" : method;
}

enum status message_make(json_t *args, const struct message_secrets *secrets,
                         struct message *message, struct error *error)
{
    message->header_lines = buffer_make(HEADERS_LIMIT);
    message->body = buffer_make(MESSAGE_BODY_LIMIT);
    message->method = method_of(args);
    TRY(url_parse(json_get_slice(args, "url"), &message->url, error));
    if (!text_is_name(slice_of(message->method), METHOD_LIMIT, "-_") ||
        strcasecmp(message->method, "CONNECT") == 0) {
        return fail(error, STATUS_INVALID, "%s is not a method that can be sent", message->method);
    }
    bool host_knows_secret = add_secrets(secrets, message);
    TRY(add_headers(json_object_get(args, "headers"), host_knows_secret, message, error));

    /* Servers want a length with these methods, even if it is zero. */
    static const char *const WITH_BODY[] = {"POST", "PUT", "PATCH"};
    const char *media_type = make_body(args, &message->body);
    message->has_body = media_type != NULL;
    if (message->has_body) {
        add_header(message, "Content-Type", slice_of(media_type));
    } else if (text_index_of(slice_of(message->method), WITH_BODY, COUNT_OF(WITH_BODY)) >= 0) {
        add_header(message, "Content-Length", slice_of("0"));
    }
    if (message->header_lines.fault == STATUS_TOO_LARGE) {
        return fail(error, STATUS_TOO_LARGE, "the headers are over 64 KB");
    }
    TRY(buffer_check(&message->header_lines, error));
    return buffer_check(&message->body, error);
}

/* Any header may be a credential, so only these go on to another origin. */
static bool travels(const char *name, bool same_origin, bool keeps_body)
{
    static const char *const HARMLESS[] = {"accept", "accept-language", "content-type",
                                           "user-agent"};
    if (!keeps_body && strncasecmp(name, "content-", strlen("content-")) == 0) {
        return false;
    }
    return same_origin || header_is_among(name, HARMLESS, COUNT_OF(HARMLESS));
}

enum status message_redirect(json_t *args, long status, const struct url *from,
                             const struct url *to, json_t **next, struct error *error)
{
    const char *method = method_of(args);
    bool becomes_get = (status == SEE_OTHER && strcmp(method, "HEAD") != 0) ||
                       (status < TEMPORARY_REDIRECT && strcmp(method, "POST") == 0);
    bool same_origin = from->is_https == to->is_https && from->port == to->port &&
                       strcmp(from->host.name, to->host.name) == 0;
    TRY(json_yield(next,
                   json_pack("{s:s, s:s, s:{}}", "url", to->text, "method",
                             becomes_get ? "GET" : method, "headers"),
                   error));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(args, "headers"), name, value) {
        if (travels(name, same_origin, !becomes_get)) {
            TRY(json_put(json_object_get(*next, "headers"), name, json_incref(value), error));
        }
    }
    for (size_t i = 0; !becomes_get && i < COUNT_OF(BODY_KEYS); i++) {
        value = json_object_get(args, BODY_KEYS[i]);
        if (value != NULL) {
            TRY(json_put(*next, BODY_KEYS[i], json_incref(value), error));
        }
    }
    return STATUS_OK;
}

/* Names go to lower case, and the values of a repeated one are joined by commas. */
static enum status put_header(json_t *headers, struct slice line, struct error *error)
{
    struct slice name;
    if (!slice_cut(&line, ':', &name) || !text_is_name(name, KIB, HEADER_TOKEN_MARKS)) {
        return STATUS_OK;
    }
    char key[KIB + 1] = {0};
    for (size_t i = 0; i < name.length; i++) {
        key[i] = (char)tolower((unsigned char)name.data[i]);
    }
    AUTO_BUFFER struct buffer value = buffer_make(MIB);
    buffer_append(&value, json_get_slice(headers, key));
    buffer_append_text(&value, value.length > 0 ? ", " : "");
    buffer_append(&value, slice_trim(line));
    TRY(buffer_check(&value, error));
    return json_put(headers, key, json_from_bytes(buffer_slice(&value)), error);
}

static enum status put_headers(const struct http_client_response *reply,
                               const struct scrubber *scrubber, json_t *headers,
                               struct error *error)
{
    AUTO_BUFFER struct buffer lines = buffer_make(MIB);
    TRY(scrub(scrubber, buffer_slice(&reply->header_lines), SIZE_MAX, &lines, error));
    for (struct slice rest = buffer_slice(&lines), line; rest.length > 0;) {
        slice_cut(&rest, '\n', &line);
        TRY(put_header(headers, line, error));
    }
    return STATUS_OK;
}

static enum status put_body(struct slice whole, const struct scrubber *scrubber, size_t limit,
                            json_t *result, struct error *error)
{
    /* Where a cut falls inside a character, text is still text. */
    size_t boundary = text_prefix(whole, limit).length;
    bool cut = whole.length > limit;
    size_t kept = cut && limit - boundary < CHARACTER_WIDTH_LIMIT ? boundary : limit;
    AUTO_BUFFER struct buffer body = buffer_make(limit * sizeof SCRUB_MARK);
    TRY(scrub(scrubber, whole, kept, &body, error));
    struct slice bytes = buffer_slice(&body);
    TRY(json_put(result, "truncated", json_boolean(cut), error));
    return text_is_valid(bytes)
               ? json_put(result, "body", json_from_bytes(bytes), error)
               : json_put(result, "body_base64", json_from_base64_of(bytes), error);
}

enum status message_result(const struct http_client_response *reply,
                           const struct scrubber *scrubber, size_t body_limit, json_t **result,
                           struct error *error)
{
    TRY(json_yield(result, json_pack("{s:i, s:{}}", "status", (int)reply->status, "headers"),
                   error));
    json_t *headers = json_object_get(*result, "headers");
    TRY(put_headers(reply, scrubber, headers, error));
    if (reply->stage != HTTP_STAGE_COMPLETE) {
        return STATUS_OK; /* what came of the body may end in the first half of a secret */
    }
    const char *coding = json_get_text(headers, "transfer-encoding");
    if (coding != NULL && strcasecmp(coding, "chunked") != 0) {
        return fail(error, STATUS_INVALID, "the reply's Transfer-Encoding cannot be undone");
    }
    return put_body(buffer_slice(&reply->body), scrubber, body_limit, *result, error);
}
