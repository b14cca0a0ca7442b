#include "base/url.h"

#include <ctype.h>
#include <curl/curl.h>
#include <strings.h>

#include "base/text.h"

DEFINE_CLEANUP(cleanup_handle, CURLU, curl_url_cleanup)
DEFINE_CLEANUP(cleanup_part, char, curl_free)
#define AUTO_PART CLEANUP(cleanup_part)

void url_release(struct url *url)
{
    free(url->text);
    free(url->path);
    *url = (struct url){0};
}

/* The byte that the %XX at the front of `text` stands for, or -1. */
static int escaped_byte(struct slice text)
{
    if (text.length < 3 || text.data[0] != '%' || !isxdigit((unsigned char)text.data[1]) ||
        !isxdigit((unsigned char)text.data[2])) {
        return -1;
    }
    const char digits[] = {text.data[1], text.data[2], '\0'};
    return (int)strtol(digits, NULL, 16);
}

void url_append_unescaped(struct buffer *out, struct slice text)
{
    while (text.length > 0) {
        int escaped = escaped_byte(text);
        buffer_append_byte(out, (char)(escaped < 0 ? text.data[0] : escaped));
        text = slice_from(text, escaped < 0 ? 1 : 3);
    }
}

static bool is_among(int byte, const char *others)
{
    return byte > 0 && byte < 0x80 && (isalnum(byte) || strchr(others, byte) != NULL);
}

void url_append_normal(struct buffer *out, struct slice text)
{
    while (text.length > 0) {
        int escaped = escaped_byte(text);
        int byte = escaped < 0 ? (unsigned char)text.data[0] : escaped;
        if (is_among(byte, escaped < 0 ? "-._~:/?#[]@!$&'()*+,;=" : "-._~")) {
            buffer_append_byte(out, (char)byte);
        } else {
            buffer_printf(out, "%%%02X", (unsigned)byte);
        }
        text = slice_from(text, escaped < 0 ? 1 : 3);
    }
}

/* The scheme that the text starts with, or nothing. */
static struct slice scheme_of(const char *text)
{
    size_t length = 0;
    while (is_among((unsigned char)text[length], "+-.")) {
        length++;
    }
    return slice_make(text, text[length] == ':' && isalpha((unsigned char)text[0]) ? length : 0);
}

/* Escapes are settled before libcurl looks for dot segments, so that it also finds %2e%2e. */
static enum status set_text(CURLU *handle, struct slice text, bool may_be_relative,
                            struct error *error)
{
    for (size_t at = 0; at < text.length; at++) {
        if (iscntrl((unsigned char)text.data[at])) {
            return fail(error, STATUS_INVALID, "a URL may not hold control characters");
        }
    }
    struct slice before_fragment;
    slice_cut(&text, '#', &before_fragment);
    AUTO_BUFFER struct buffer settled = buffer_make(URL_SIZE_LIMIT);
    url_append_normal(&settled, before_fragment);
    if (settled.fault == STATUS_TOO_LARGE) {
        return fail(error, STATUS_INVALID, "a URL is at most %zu bytes", URL_SIZE_LIMIT);
    }
    TRY(buffer_check(&settled, error));

    const char *whole = buffer_text(&settled);
    struct slice scheme = scheme_of(whole);
    if (scheme.length > 0 && strncasecmp(whole, "http:", 5) != 0 &&
        strncasecmp(whole, "https:", 6) != 0) {
        return fail(error, STATUS_FORBIDDEN, "the URL's scheme is not http or https");
    }
    if (scheme.length > 0 ? strncmp(whole + scheme.length, "://", 3) != 0 : !may_be_relative) {
        return fail(error, STATUS_INVALID, "a URL must start with http:// or https://");
    }
    CURLUcode code =
        settled.length == 0 ? CURLUE_OK : curl_url_set(handle, CURLUPART_URL, whole, 0);
    if (code == CURLUE_OUT_OF_MEMORY) {
        return fail_memory(error);
    }
    return code == CURLUE_OK
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "malformed URL: %s", curl_url_strerror(code));
}

/* Leaves NULL for a part that is absent. */
static enum status get_part(CURLU *handle, CURLUPart which, char **part, struct error *error)
{
    unsigned flags = which == CURLUPART_PORT ? CURLU_DEFAULT_PORT : 0;
    return curl_url_get(handle, which, part, flags) == CURLUE_OUT_OF_MEMORY ? fail_memory(error)
                                                                            : STATUS_OK;
}

static enum status read_origin(CURLU *handle, struct url *url, struct error *error)
{
    AUTO_PART char *scheme = NULL;
    AUTO_PART char *user = NULL;
    AUTO_PART char *password = NULL;
    AUTO_PART char *host = NULL;
    AUTO_PART char *zone = NULL;
    AUTO_PART char *port = NULL;
    TRY(get_part(handle, CURLUPART_SCHEME, &scheme, error));
    TRY(get_part(handle, CURLUPART_USER, &user, error));
    TRY(get_part(handle, CURLUPART_PASSWORD, &password, error));
    TRY(get_part(handle, CURLUPART_HOST, &host, error));
    TRY(get_part(handle, CURLUPART_ZONEID, &zone, error));
    TRY(get_part(handle, CURLUPART_PORT, &port, error));
    if (user != NULL || password != NULL) {
        return fail(error, STATUS_FORBIDDEN, "the URL has userinfo (a name before @)");
    }
    uint64_t number = 0;
    if (zone != NULL || !slice_to_unsigned(slice_of(port), UINT16_MAX, &number) || number == 0) {
        return fail(error, STATUS_INVALID, "a URL may have neither a zone nor port 0");
    }
    url->is_https = slice_is(slice_of(scheme), "https");
    url->port = (uint16_t)number;
    return host_parse(slice_of(host), &url->host, error);
}

static enum status read_handle(CURLU *handle, struct url *url, struct error *error)
{
    AUTO_PART char *path = NULL;
    AUTO_PART char *query = NULL;
    TRY(read_origin(handle, url, error));
    TRY(get_part(handle, CURLUPART_PATH, &path, error));
    TRY(get_part(handle, CURLUPART_QUERY, &query, error));

    AUTO_BUFFER struct buffer text = buffer_make(URL_SIZE_LIMIT);
    bool is_ipv6 = strchr(url->host.name, ':') != NULL;
    buffer_printf(&text, is_ipv6 ? "%s://[%s]" : "%s://%s", url->is_https ? "https" : "http",
                  url->host.name);
    if (url->port != (url->is_https ? 443 : 80)) {
        buffer_printf(&text, ":%u", url->port);
    }
    size_t path_at = text.length;
    url_append_normal(&text, slice_of(path == NULL ? "/" : path));
    url->path = slice_copy(slice_from(buffer_slice(&text), path_at));
    if (slice_of(query).length > 0) {
        buffer_append_byte(&text, '?');
        url_append_normal(&text, slice_of(query));
    }
    return url->path == NULL ? fail_memory(error) : buffer_take(&text, &url->text, error);
}

enum status url_resolve(const struct url *base, struct slice location, struct url *url,
                        struct error *error)
{
    CLEANUP(cleanup_handle) CURLU *handle = curl_url();
    if (handle == NULL) {
        return fail_memory(error);
    }
    if (base != NULL) {
        TRY(set_text(handle, slice_of(base->text), false, error));
    }
    TRY(set_text(handle, slice_trim(location), base != NULL, error));
    return read_handle(handle, url, error);
}

enum status url_parse(struct slice text, struct url *url, struct error *error)
{
    return url_resolve(NULL, text, url, error);
}

void url_append_escaped(struct buffer *out, struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        if (text_is_name(slice_make(text.data + at, 1), 1, "-._~")) {
            buffer_append_byte(out, text.data[at]);
        } else {
            buffer_printf(out, "%%%02X", (unsigned char)text.data[at]);
        }
    }
}

struct slice url_root_of(struct slice url)
{
    struct slice rest = url;
    for (int slashes = 0; slashes < 3; slashes++) {
        slice_cut(&rest, '/', &(struct slice){0});
    }
    return slice_upto(url, url.length - rest.length);
}
