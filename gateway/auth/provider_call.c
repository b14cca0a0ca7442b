#include "gateway/auth/provider_call.h"

#include <curl/curl.h>

#include "base/text.h"
#include "gateway/version.h"

#define REPLY_LIMIT MIB
#define HEADER_LIMIT (64 * KIB)
#define TIMEOUT_MS 10000L
#define ERROR_CODE_LIMIT 64
#define HTTP_OK 200

DEFINE_CLEANUP(cleanup_easy, CURL, curl_easy_cleanup)
DEFINE_CLEANUP(cleanup_headers, struct curl_slist, curl_slist_free_all)

void provider_append_escaped(struct buffer *out, struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        if (text_is_name(slice_make(text.data + at, 1), 1, "-._~")) {
            buffer_append_byte(out, text.data[at]);
        } else {
            buffer_printf(out, "%%%02X", (unsigned char)text.data[at]);
        }
    }
}

static size_t take_body(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct buffer *body = context;
    buffer_append(body, slice_make(bytes, length));
    return body->fault == STATUS_OK ? length : 0;
}

static enum status make_headers(const struct provider_call *call, struct curl_slist **headers,
                                struct error *error)
{
    *headers = curl_slist_append(NULL, "Accept: application/json");
    if (*headers == NULL || call->authorization == NULL) {
        return *headers == NULL ? fail_memory(error) : STATUS_OK;
    }
    AUTO_BUFFER struct buffer line = buffer_make(HEADER_LIMIT);
    buffer_printf(&line, "Authorization: %s", call->authorization);
    TRY(buffer_check(&line, error));
    if (strpbrk(line.data, "\r\n") != NULL) {
        return fail(error, STATUS_UNAVAILABLE, "the provider's access token has a line break");
    }
    return curl_slist_append(*headers, line.data) == NULL ? fail_memory(error) : STATUS_OK;
}

#define SET(option, value) (curl_easy_setopt(easy, (option), (value)) == CURLE_OK)

static enum status transfer(const struct provider_call *call, struct buffer *body, long *code,
                            struct error *error)
{
    CLEANUP(cleanup_headers) struct curl_slist *headers = NULL;
    TRY(make_headers(call, &headers, error));
    const char *authorities = getenv("SSL_CERT_FILE");
    char detail[CURL_ERROR_SIZE] = "";
    CLEANUP(cleanup_easy) CURL *easy = curl_easy_init();
    if (easy == NULL ||
        !(SET(CURLOPT_URL, call->url) && SET(CURLOPT_HTTPHEADER, headers) &&
          SET(CURLOPT_USERAGENT, "Assent/" ASSENT_VERSION) && SET(CURLOPT_NOSIGNAL, 1L) &&
          SET(CURLOPT_TIMEOUT_MS, TIMEOUT_MS) && SET(CURLOPT_ERRORBUFFER, detail) &&
          SET(CURLOPT_WRITEFUNCTION, take_body) && SET(CURLOPT_WRITEDATA, body) &&
          (authorities == NULL || SET(CURLOPT_CAINFO, authorities)) &&
          (call->form == NULL || SET(CURLOPT_POSTFIELDS, call->form)) &&
          /* Plain HTTP is for this machine alone, and so never goes through a proxy. */
          (!slice_starts_with(slice_of(call->url), "http:") || SET(CURLOPT_PROXY, "")))) {
        return fail_memory(error);
    }
    CURLcode outcome = curl_easy_perform(easy);
    if (body->fault == STATUS_TOO_LARGE) {
        return fail(error, STATUS_UNAVAILABLE, "%s answered with more than 1 MB", call->url);
    }
    if (outcome != CURLE_OK) {
        return fail(error, STATUS_UNAVAILABLE, "cannot reach %s: %s", call->url,
                    detail[0] == '\0' ? curl_easy_strerror(outcome) : detail);
    }
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, code);
    return STATUS_OK;
}

enum status provider_call(const struct provider_call *call, json_t **reply, struct error *error)
{
    AUTO_BUFFER struct buffer body = buffer_make(REPLY_LIMIT);
    long code = 0;
    TRY(transfer(call, &body, &code, error));
    AUTO_JSON json_t *parsed = NULL;
    bool is_object = json_parse_strict(buffer_slice(&body), &parsed, error) == STATUS_OK &&
                     json_is_object(parsed);
    if (code != HTTP_OK) {
        struct slice word = json_get_slice(parsed, "error");
        return fail(error, STATUS_UNAVAILABLE, "%s answered %ld (%s)", call->url, code,
                    text_is_name(word, ERROR_CODE_LIMIT, "_") ? word.data : "no error code");
    }
    if (!is_object) {
        return fail(error, STATUS_UNAVAILABLE, "%s did not answer with a JSON object", call->url);
    }
    *reply = TAKE(parsed);
    return STATUS_OK;
}
