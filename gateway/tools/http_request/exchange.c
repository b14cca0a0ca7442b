#include "gateway/tools/http_request/exchange.h"

#include <curl/curl.h>
#include <poll.h>
#include <pthread.h>

#include "base/clock.h"
#include "gateway/version.h"

#define FIRST_FINAL_STATUS 200

struct transfer {
    const struct exchange_request *request;
    struct exchange_reply *reply;
    CURL *easy;
    CURLM *multi;
    struct curl_slist *headers;
    bool connecting;      /* an address was permitted */
    struct error refusal; /* why one was not */
    bool body_is_full;
    char detail[CURL_ERROR_SIZE];
};

void exchange_reply_release(struct exchange_reply *reply)
{
    buffer_release(&reply->header_lines);
    buffer_release(&reply->body);
}

static void transfer_release(struct transfer *transfer)
{
    if (transfer->multi != NULL && transfer->easy != NULL) {
        curl_multi_remove_handle(transfer->multi, transfer->easy);
    }
    curl_easy_cleanup(transfer->easy);
    if (transfer->multi != NULL) {
        curl_multi_cleanup(transfer->multi);
    }
    for (struct curl_slist *line = transfer->headers; line != NULL; line = line->next) {
        explicit_bzero(line->data, strlen(line->data));
    }
    curl_slist_free_all(transfer->headers);
}

/* libcurl asks for a socket with each address that it is about to connect to. */
static curl_socket_t open_checked(void *context, curlsocktype purpose,
                                  struct curl_sockaddr *address)
{
    (void)purpose;
    struct transfer *transfer = context;
    const struct url *url = transfer->request->url;
    if (egress_permit_address(transfer->request->rules, &url->host, url->port, &address->addr,
                              &transfer->refusal) != STATUS_OK) {
        return CURL_SOCKET_BAD;
    }
    transfer->connecting = true;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* Called when the connection stands and the request is about to go. A second time is a resend. */
static int send_once(void *context, char *remote, char *local, int remote_port, int local_port)
{
    (void)remote;
    (void)local;
    (void)remote_port;
    (void)local_port;
    struct exchange_reply *reply = ((struct transfer *)context)->reply;
    if (reply->stage != EXCHANGE_UNSENT) {
        return CURL_PREREQFUNC_ABORT;
    }
    reply->stage = EXCHANGE_UNANSWERED;
    return CURL_PREREQFUNC_OK;
}

static size_t take_header(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct transfer *transfer = context;
    struct exchange_reply *reply = transfer->reply;
    struct slice line = slice_make(bytes, length);
    if (reply->stage != EXCHANGE_UNANSWERED) {
        return length; /* a trailer */
    }
    if (slice_starts_with(line, "HTTP/")) {
        buffer_truncate(&reply->header_lines, 0);
    } else if (slice_trim(line).length > 0) {
        buffer_append(&reply->header_lines, line);
    } else if (curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &reply->status) ==
                   CURLE_OK &&
               reply->status >= FIRST_FINAL_STATUS) {
        reply->stage = EXCHANGE_BROKEN_OFF;
    }
    return reply->header_lines.fault == STATUS_OK ? length : 0;
}

static size_t take_body(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct transfer *transfer = context;
    struct buffer *body = &transfer->reply->body;
    struct slice taken = slice_upto(slice_make(bytes, length), body->limit - body->length);
    buffer_append(body, taken);
    transfer->body_is_full = taken.length < length && body->fault == STATUS_OK;
    return body->fault == STATUS_OK ? taken.length : 0;
}

static bool add_header(struct transfer *transfer, struct slice line)
{
    AUTO_BUFFER struct buffer text = buffer_make(line.length + 1);
    /* To libcurl, "Name;" is an empty header and "Name:" is none. */
    bool empty = slice_ends_with(line, ": ") && memchr(line.data, ':', line.length - 2) == NULL;
    buffer_append(&text, empty ? slice_upto(line, line.length - 2) : line);
    buffer_append_text(&text, empty ? ";" : "");
    struct curl_slist *longer =
        text.fault == STATUS_OK ? curl_slist_append(transfer->headers, buffer_text(&text)) : NULL;
    if (longer != NULL) {
        transfer->headers = longer;
    }
    return longer != NULL;
}

#define SET(option, value) (curl_easy_setopt(transfer->easy, (option), (value)) == CURLE_OK)

static bool set_message(struct transfer *transfer)
{
    const struct exchange_request *request = transfer->request;
    for (struct slice rest = request->header_lines, line; slice_cut(&rest, '\n', &line);) {
        if (!add_header(transfer, line)) {
            return false;
        }
    }
    if (request->body != NULL &&
        !(SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body->length) &&
          SET(CURLOPT_POSTFIELDS, request->body->data))) {
        return false;
    }
    /* After a refused Expect, libcurl would send the request again. */
    return add_header(transfer, slice_of("Expect:")) &&
           SET(CURLOPT_HTTPHEADER, transfer->headers) && SET(CURLOPT_URL, request->url->text) &&
           SET(CURLOPT_PATH_AS_IS, 1L) && SET(CURLOPT_CUSTOMREQUEST, request->method) &&
           (strcmp(request->method, "HEAD") != 0 || SET(CURLOPT_NOBODY, 1L)) &&
           SET(CURLOPT_USERAGENT, "Assent/" ASSENT_VERSION) && SET(CURLOPT_ACCEPT_ENCODING, "");
}

static bool set_transport(struct transfer *transfer)
{
    const char *authorities = getenv("SSL_CERT_FILE");
    int64_t left_ms = transfer->request->deadline_ms - clock_steady_ms();
    /* An empty proxy overrides the environment's. HTTP/2 would resend on a refused stream. */
    return SET(CURLOPT_PROXY, "") && SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(CURLOPT_NOSIGNAL, 1L) &&
           SET(CURLOPT_TIMEOUT_MS, (long)(left_ms > 0 ? left_ms : 1)) &&
           (authorities == NULL || SET(CURLOPT_CAINFO, authorities)) &&
           SET(CURLOPT_ERRORBUFFER, transfer->detail) &&
           SET(CURLOPT_OPENSOCKETFUNCTION, open_checked) && SET(CURLOPT_OPENSOCKETDATA, transfer) &&
           SET(CURLOPT_PREREQFUNCTION, send_once) && SET(CURLOPT_PREREQDATA, transfer) &&
           SET(CURLOPT_HEADERFUNCTION, take_header) && SET(CURLOPT_HEADERDATA, transfer) &&
           SET(CURLOPT_WRITEFUNCTION, take_body) && SET(CURLOPT_WRITEDATA, transfer);
}

static CURLcode drive(struct transfer *transfer)
{
    struct curl_waitfd cancel = {.fd = transfer->request->cancel_fd, .events = CURL_WAIT_POLLIN};
    for (int running = 1; running > 0;) {
        if (poll(&(struct pollfd){.fd = cancel.fd, .events = POLLIN}, 1, 0) > 0) {
            transfer->reply->cancelled = true;
            return CURLE_ABORTED_BY_CALLBACK;
        }
        if (curl_multi_perform(transfer->multi, &running) != CURLM_OK ||
            (running > 0 && curl_multi_poll(transfer->multi, &cancel, cancel.fd >= 0,
                                            (int)SECOND_MS, NULL) != CURLM_OK)) {
            return CURLE_OUT_OF_MEMORY;
        }
    }
    const CURLMsg *message = curl_multi_info_read(transfer->multi, &(int){0});
    return message == NULL ? CURLE_FAILED_INIT : message->data.result;
}

/* Once a request has gone, libcurl's details may quote the reply, and so a secret. */
static const char *reason_for(const struct transfer *transfer, CURLcode code)
{
    if (transfer->reply->cancelled) {
        return "it was cancelled";
    }
    if (code == CURLE_OPERATION_TIMEDOUT) {
        return "the `timeout` limit was reached";
    }
    if (transfer->reply->header_lines.fault == STATUS_TOO_LARGE) {
        return "the reply's headers are over 64 KB";
    }
    bool unsent = transfer->reply->stage == EXCHANGE_UNSENT;
    return unsent && transfer->detail[0] != '\0' ? transfer->detail : curl_easy_strerror(code);
}

static void conclude(const struct transfer *transfer, CURLcode code)
{
    static const char *const WHAT_HAPPENED[] = {
        [EXCHANGE_UNSENT] = "the request was not sent",
        [EXCHANGE_UNANSWERED] =
            "the request was sent and not answered, so it may have taken effect",
        [EXCHANGE_BROKEN_OFF] = "the request was answered, but the body could not be read",
    };
    struct exchange_reply *reply = transfer->reply;
    if (reply->stage == EXCHANGE_BROKEN_OFF && (code == CURLE_OK || transfer->body_is_full)) {
        reply->stage = EXCHANGE_ANSWERED;
    } else if (!transfer->connecting && transfer->refusal.message[0] != '\0') {
        reply->stage = EXCHANGE_REFUSED;
        reply->cause = transfer->refusal;
    } else {
        error_set(&reply->cause, "%s: %s", WHAT_HAPPENED[reply->stage], reason_for(transfer, code));
    }
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

void exchange_run(const struct exchange_request *request, struct exchange_reply *reply)
{
    static pthread_once_t library_started = PTHREAD_ONCE_INIT;
    pthread_once(&library_started, start_library);
    reply->header_lines = buffer_make(EXCHANGE_HEADERS_LIMIT);
    reply->body = buffer_make(request->body_limit);
    if (egress_permit_host(request->rules, &request->url->host, request->url->port,
                           &reply->cause) != STATUS_OK) {
        reply->stage = EXCHANGE_REFUSED;
        return;
    }
    /* Fresh handles: libcurl resends by itself when a connection that it kept turns out dead. */
    CLEANUP(transfer_release)
    struct transfer transfer = {
        .request = request, .reply = reply, .easy = curl_easy_init(), .multi = curl_multi_init()};
    bool ready = transfer.easy != NULL && transfer.multi != NULL && set_message(&transfer) &&
                 set_transport(&transfer) &&
                 curl_multi_add_handle(transfer.multi, transfer.easy) == CURLM_OK;
    conclude(&transfer, ready ? drive(&transfer) : CURLE_FAILED_INIT);
}
