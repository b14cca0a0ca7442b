#include "gateway/client/http.h"

#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "gateway/version.h"

#define REPLY_LIMIT (256 * KIB)
#define TEXT_LIMIT (32 * KIB)
#define LONGEST_RETRY_AFTER_S 3600

void caller_release(struct caller *caller)
{
    curl_easy_cleanup(TAKE(caller->connection));
    json_decref(TAKE(caller->reply));
}

void call_transfer_release(struct call_transfer *transfer)
{
    for (struct curl_slist *line = transfer->headers; line != NULL; line = line->next) {
        explicit_bzero(line->data, strlen(line->data));
    }
    curl_slist_free_all(TAKE(transfer->headers));
    buffer_release(&transfer->reply);
}

static enum status add_headers(struct curl_slist **headers, struct slice lines, struct error *error)
{
    for (struct slice line; slice_cut(&lines, '\n', &line);) {
        AUTO_BUFFER struct buffer text = buffer_make(TEXT_LIMIT);
        buffer_append(&text, line);
        TRY(buffer_check(&text, error));
        struct curl_slist *longer = curl_slist_append(*headers, buffer_text(&text));
        if (longer == NULL) {
            return fail_memory(error);
        }
        *headers = longer;
    }
    return STATUS_OK;
}

/* A reply that is too long marks the buffer and is passed over: its status still counts. */
static size_t take_reply(char *bytes, size_t one, size_t length, void *reply)
{
    (void)one;
    buffer_append(reply, slice_make(bytes, length));
    return length;
}

static int check_abort(void *context, curl_off_t to_receive, curl_off_t received,
                       curl_off_t to_send, curl_off_t sent)
{
    (void)to_receive, (void)received, (void)to_send, (void)sent;
    const struct caller *caller = context;
    return caller->must_abort != NULL && atomic_load(caller->must_abort);
}

#define SET(option, value) (curl_easy_setopt(caller->connection, (option), (value)) == CURLE_OK)

static bool set_transport(struct caller *caller)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    return SET(CURLOPT_PROTOCOLS_STR, "http,https") && SET(CURLOPT_NOSIGNAL, 1L) &&
           SET(CURLOPT_TIMEOUT_MS, (long)caller->timeout_ms) &&
           (authorities == NULL || SET(CURLOPT_CAINFO, authorities)) &&
           SET(CURLOPT_USERAGENT, "Assent/" ASSENT_VERSION) && SET(CURLOPT_NOPROGRESS, 0L) &&
           SET(CURLOPT_XFERINFOFUNCTION, check_abort) && SET(CURLOPT_XFERINFODATA, caller) &&
           SET(CURLOPT_WRITEFUNCTION, take_reply);
}

static enum status fail_transport(const struct caller *caller, CURLcode code, struct error *error)
{
    long cause = 0;
    curl_easy_getinfo(caller->connection, CURLINFO_OS_ERRNO, &cause);
    if (code == CURLE_COULDNT_CONNECT && cause != 0) {
        errno = (int)cause;
        error_set_errno(error, "cannot connect");
    } else if (code == CURLE_OPERATION_TIMEDOUT) {
        error_set(error, "no reply came within %.1f seconds", (double)caller->timeout_ms / 1000);
    } else {
        error_set(error, "no reply came: %s", curl_easy_strerror(code));
    }
    return STATUS_UNAVAILABLE;
}

enum status caller_conclude(struct caller *caller, CURLcode code, struct error *error)
{
    if (code != CURLE_OK) {
        return fail_transport(caller, code, error);
    }
    curl_off_t seconds = 0;
    curl_easy_getinfo(caller->connection, CURLINFO_RESPONSE_CODE, &caller->status);
    curl_easy_getinfo(caller->connection, CURLINFO_RETRY_AFTER, &seconds);
    long status = caller->status;
    if (status / 100 == 2) {
        return STATUS_OK;
    }
    seconds = seconds < LONGEST_RETRY_AFTER_S ? seconds : LONGEST_RETRY_AFTER_S;
    caller->retry_after_ms = seconds > 0 ? seconds * SECOND_MS : 0;
    error_set(error, "the reply was HTTP %ld%s", status,
              status / 100 == 3 ? ", and redirects are not followed" : "");
    if (status == 429) {
        return STATUS_THROTTLED;
    }
    return status == 408 || status >= 500 ? STATUS_UNAVAILABLE : STATUS_FORBIDDEN;
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void caller_start_library(void)
{
    static pthread_once_t library_started = PTHREAD_ONCE_INIT;
    pthread_once(&library_started, start_library);
}

enum status caller_prepare(struct caller *caller, const struct call *call,
                           struct call_transfer *transfer, struct error *error)
{
    caller_start_library();
    json_decref(TAKE(caller->reply));
    caller->status = 0;
    caller->retry_after_ms = 0;
    if (caller->connection == NULL) {
        caller->connection = curl_easy_init();
    }

    AUTO_BUFFER struct buffer url = buffer_make(TEXT_LIMIT);
    struct slice base = slice_of(call->url);
    base.length -= call->path != NULL && slice_ends_with(base, "/");
    buffer_append(&url, base);
    buffer_append(&url, slice_of(call->path));
    TRY(buffer_check(&url, error));
    TRY(add_headers(&transfer->headers,
                    slice_of("Content-Type: application/json; charset=utf-8\nExpect:\n"), error));
    TRY(add_headers(&transfer->headers, call->headers, error));

    if (caller->connection == NULL || !set_transport(caller) || !SET(CURLOPT_URL, url.data) ||
        !SET(CURLOPT_CUSTOMREQUEST, call->method) || !SET(CURLOPT_HTTPHEADER, transfer->headers) ||
        !SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)call->body.length) ||
        !SET(CURLOPT_POSTFIELDS, call->body.data) || !SET(CURLOPT_WRITEDATA, &transfer->reply)) {
        return fail(error, STATUS_SYSTEM, "libcurl cannot be set up");
    }
    return STATUS_OK;
}

enum status caller_send(struct caller *caller, const struct call *call, struct error *error)
{
    CLEANUP(call_transfer_release)
    struct call_transfer transfer = {.reply = buffer_make(REPLY_LIMIT)};
    TRY(caller_prepare(caller, call, &transfer, error));
    CURLcode code = curl_easy_perform(caller->connection);
    if (code == CURLE_OK && transfer.reply.fault == STATUS_OK) {
        caller->reply = json_parse_loosely(buffer_slice(&transfer.reply));
    }
    return caller_conclude(caller, code, error);
}
