#include "base/http_client.h"

#include <errno.h>
#include <openssl/ssl.h>
#include <pthread.h>
#include <strings.h>

#include "base/clock.h"
#include "base/host.h"
#include "base/version.h"

#define FIRST_FINAL_STATUS 200
#define LONGEST_RETRY_AFTER_S 3600
#define RELAYED_BUFFER_SIZE (128 * KIB)

/* libcurl keeps each line until the request ends, also trailers and those of interim replies. */
#define ALL_HEADERS_LIMIT (4 * HTTP_CLIENT_HEADERS_LIMIT)

/* Servers commonly close an idle connection after five seconds. */
#define LONGEST_REST_BEFORE_ONLY_TRY_S 3L

/* What libcurl may send again when a kept connection dies before any of the reply has come. */
enum resending {
    RESENDS_NOTHING = 0,
    RESENDS_GET,
    RESENDS_ALL, /* the peer must expect repeats anyway */
};

static const struct peer_rules {
    enum resending resending;
    bool follows_proxy;
    bool is_verbatim;         /* the path goes as it is, and a packed body is unpacked */
    bool may_expect_continue; /* so that a large body can be refused before it is sent */
    long connect_limit_s;     /* for peers whose requests may last long; 0: libcurl's own */
} PEER_RULES[] = {
    [HTTP_PEER_CHOSEN_BY_AGENT] = {.is_verbatim = true},
    [HTTP_PEER_MCP_SERVER] = {.follows_proxy = true, .connect_limit_s = 10},
    [HTTP_PEER_SERVICE] = {.follows_proxy = true, .resending = RESENDS_ALL},
    [HTTP_PEER_GATEWAY] = {.follows_proxy = true,
                           .resending = RESENDS_GET,
                           .may_expect_continue = true,
                           .connect_limit_s = 10},
    [HTTP_PEER_CHOSEN_BY_CODE] = {.connect_limit_s = 60},
};

static bool is_sent_once(const struct http_client_request *request)
{
    if (request->relayed != NULL) {
        return !request->relayed->may_resend;
    }
    enum resending resending = PEER_RULES[request->peer].resending;
    return resending == RESENDS_NOTHING ||
           (resending == RESENDS_GET && strcmp(request->method, "GET") != 0);
}

/* Linux takes the unspecified address, which a gateway may listen on, for loopback too. */
static bool is_loopback(const char *name)
{
    struct host host;
    struct error ignored;
    return host_parse(slice_of(name), &host, &ignored) == STATUS_OK &&
           (host_is_localhost(&host) || strcmp(host.name, "0.0.0.0") == 0 ||
            strcmp(host.name, "::") == 0 ||
            (host.is_address && host_classify(&host.address) == HOST_LOOPBACK));
}

/* The host is read as libcurl will read it. */
bool http_client_may_use_proxy(enum http_peer peer, const char *url)
{
    CURLU *parts = PEER_RULES[peer].follows_proxy ? curl_url() : NULL;
    char *name = NULL;
    bool may_use = parts != NULL &&
                   curl_url_set(parts, CURLUPART_URL, url, CURLU_GUESS_SCHEME) == CURLUE_OK &&
                   curl_url_get(parts, CURLUPART_HOST, &name, 0) == CURLUE_OK && !is_loopback(name);
    curl_free(name);
    curl_url_cleanup(parts);
    return may_use;
}

static void start_library(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static void start_library_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_library);
}

CURLM *http_client_new_loop(void)
{
    start_library_once();
    return curl_multi_init();
}

static void leave_loop(struct http_client *client)
{
    if (client->joined_loop != NULL) {
        curl_multi_remove_handle(TAKE(client->joined_loop), client->handle);
    }
}

/* Headers hold credentials, so they are wiped. */
static void forget_request(struct http_client *client)
{
    leave_loop(client);
    for (struct curl_slist *line = client->headers; line != NULL; line = line->next) {
        explicit_bzero(line->data, strlen(line->data));
    }
    curl_slist_free_all(TAKE(client->headers));
    curl_slist_free_all(TAKE(client->route));
    buffer_release(&client->response.status_line);
    buffer_release(&client->response.header_lines);
    buffer_release(&client->response.body);
    client->has_opened_socket = false;
}

void http_client_release(struct http_client *client)
{
    forget_request(client);
    curl_easy_cleanup(TAKE(client->handle));
    curl_multi_cleanup(TAKE(client->own_loop));
}

/* libcurl asks for a socket with each address that it is about to connect to. */
static curl_socket_t open_socket(void *context, curlsocktype purpose, struct curl_sockaddr *address)
{
    (void)purpose;
    struct http_client *client = context;
    const struct http_client_request *request = &client->request;
    if (request->relayed != NULL) {
        int fd = CURL_SOCKET_BAD;
        client->has_opened_socket =
            request->relayed->connect(request->context, &fd, &client->response.cause) == STATUS_OK;
        client->kept = (struct pollfd){.fd = fd, .events = fd >= 0 ? POLLIN : 0};
        return fd;
    }
    if (request->permit_address != NULL &&
        request->permit_address(request->context, &address->addr, &client->response.cause) !=
            STATUS_OK) {
        return CURL_SOCKET_BAD;
    }
    client->has_opened_socket = true;
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

static bool is_wanted(const struct http_client_request *request)
{
    return (request->cancel_fd == NULL ||
            poll(&(struct pollfd){.fd = *request->cancel_fd, .events = POLLIN}, 1, 0) <= 0) &&
           (request->is_wanted == NULL || request->is_wanted(request->context));
}

/* Called when the connection stands and the request is about to go. A second time is a resend. */
static int note_sending(void *context, char *remote, char *local, int remote_port, int local_port)
{
    (void)remote, (void)local, (void)remote_port, (void)local_port;
    struct http_client *client = context;
    if (client->response.stage != HTTP_STAGE_UNSENT && is_sent_once(&client->request)) {
        return CURL_PREREQFUNC_ABORT;
    }
    /* Its `connect` may have blocked for long. */
    if (client->request.relayed != NULL && !is_wanted(&client->request)) {
        return CURL_PREREQFUNC_ABORT;
    }
    client->response.stage = HTTP_STAGE_SENT;
    return CURL_PREREQFUNC_OK;
}

static void end_headers(struct http_client *client)
{
    long status = 0;
    curl_off_t seconds = 0;
    curl_easy_getinfo(client->handle, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(client->handle, CURLINFO_RETRY_AFTER, &seconds);
    if (status >= FIRST_FINAL_STATUS) {
        seconds = seconds < LONGEST_RETRY_AFTER_S ? seconds : LONGEST_RETRY_AFTER_S;
        client->response.stage = HTTP_STAGE_HEADERS;
        client->response.status = status;
        client->response.retry_after_ms = seconds > 0 ? seconds * SECOND_MS : 0;
    }
}

static size_t take_header(char *bytes, size_t one, size_t length, void *context)
{
    (void)one;
    struct http_client *client = context;
    struct buffer *lines = &client->response.header_lines;
    struct slice line = slice_make(bytes, length);
    client->response.all_header_bytes += length;
    if (client->response.all_header_bytes > ALL_HEADERS_LIMIT) {
        return 0;
    }
    if (client->response.stage != HTTP_STAGE_SENT) {
        return length; /* a proxy's answer to CONNECT, or a trailer */
    }
    if (slice_starts_with(line, "HTTP/")) {
        buffer_reset(&client->response.status_line);
        buffer_append(&client->response.status_line, slice_trim(line));
        buffer_truncate(lines, 0);
    } else if (slice_trim(line).length > 0) {
        buffer_append(lines, line);
    } else {
        end_headers(client);
    }
    const struct http_client_relayed *relayed = client->request.relayed;
    if (relayed != NULL && client->response.stage == HTTP_STAGE_HEADERS &&
        !relayed->take_head(client->request.context)) {
        return 0;
    }
    return lines->fault == STATUS_OK ? length : 0;
}

static size_t take_body(char *data, size_t one, size_t length, void *context)
{
    (void)one;
    struct http_client *client = context;
    struct slice bytes = slice_make(data, length);
    if (client->request.take_body != NULL) {
        return client->request.take_body(client->request.context, bytes) ? length : 0;
    }
    /* In two parts, so that what fits is kept when the rest marks the buffer. */
    struct buffer *body = &client->response.body;
    size_t room = body->limit - body->length;
    buffer_append(body, slice_upto(bytes, room));
    buffer_append(body, slice_from(bytes, room));
    return body->fault == STATUS_OK ? length : 0;
}

static bool add_header(struct http_client *client, struct slice line)
{
    AUTO_BUFFER struct buffer text = buffer_make(line.length + 1);
    /* To libcurl, "Name;" is an empty header and "Name:" is none. */
    bool is_empty = slice_ends_with(line, ": ") && memchr(line.data, ':', line.length - 2) == NULL;
    buffer_append(&text, is_empty ? slice_upto(line, line.length - 2) : line);
    buffer_append_text(&text, is_empty ? ";" : "");
    struct curl_slist *longer =
        text.fault == STATUS_OK ? curl_slist_append(client->headers, buffer_text(&text)) : NULL;
    if (longer != NULL) {
        client->headers = longer;
    }
    return longer != NULL;
}

#define SET(option, value) (curl_easy_setopt(client->handle, (option), (value)) == CURLE_OK)

/* The one decision on proxies, certificates, protocols, redirects, resending and User-Agent. */
static bool apply_peer_rules(struct http_client *client)
{
    const struct peer_rules *rules = &PEER_RULES[client->request.peer];
    bool is_set = SET(CURLOPT_PROTOCOLS_STR, "http,https") && SET(CURLOPT_FOLLOWLOCATION, 0L) &&
                  SET(CURLOPT_USERAGENT, "Assent/" ASSENT_VERSION) &&
                  SET(CURLOPT_CONNECTTIMEOUT, rules->connect_limit_s) &&
                  SET(CURLOPT_TCP_KEEPALIVE, 1L);

    /* An empty proxy overrides the environment's. */
    if (!http_client_may_use_proxy(client->request.peer, client->request.url)) {
        is_set = is_set && SET(CURLOPT_PROXY, "");
    }
    struct slice authorities = slice_of(getenv("SSL_CERT_FILE"));
    if (authorities.length > 0) {
        /* Debian's libcurl would go on trusting its folder of authorities besides. */
        is_set = is_set && SET(CURLOPT_CAINFO, authorities.data) && SET(CURLOPT_CAPATH, NULL);
    }
    /* libcurl resends on a dead kept connection, a refused HTTP/2 stream and a refused Expect. */
    if (is_sent_once(&client->request) && client->request.relayed == NULL) {
        is_set = is_set && SET(CURLOPT_FRESH_CONNECT, 1L) && SET(CURLOPT_FORBID_REUSE, 1L) &&
                 SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    }
    if (!rules->may_expect_continue) {
        is_set = is_set && add_header(client, slice_of("Expect:"));
    }
    if (rules->is_verbatim) {
        is_set = is_set && SET(CURLOPT_PATH_AS_IS, 1L) && SET(CURLOPT_ACCEPT_ENCODING, "");
    }
    return is_set;
}

static int say_connected(void *context, curl_socket_t fd, curlsocktype purpose)
{
    (void)context, (void)fd, (void)purpose;
    return CURL_SOCKOPT_ALREADY_CONNECTED;
}

static int close_socket(void *context, curl_socket_t fd)
{
    struct http_client *client = context;
    if (client->kept.fd == fd) {
        client->kept.events = 0;
    }
    return close(fd);
}

static CURLcode set_authorities(CURL *handle, void *tls, void *context)
{
    (void)handle;
    const struct http_client_request *request = context;
    X509_STORE *store = request->relayed->authorities(request->context);
    return store != NULL && SSL_CTX_set1_verify_cert_store(tls, store) == 1
               ? CURLE_OK
               : CURLE_SSL_CACERT_BADFILE;
}

static size_t give_body(char *room, size_t one, size_t size, void *context)
{
    (void)one;
    const struct http_client_request *request = context;
    ssize_t count = request->relayed->give_body(request->context, room, size);
    return count < 0 ? CURL_READFUNC_ABORT : (size_t)count;
}

/* The route's address is never connected to: it keeps libcurl from resolving the name. */
static bool set_relayed_connection(struct http_client *client)
{
    client->route = curl_slist_append(NULL, "::0.0.0.0:");
    return client->route != NULL && SET(CURLOPT_CONNECT_TO, client->route) &&
           SET(CURLOPT_SOCKOPTFUNCTION, say_connected) &&
           SET(CURLOPT_CLOSESOCKETFUNCTION, close_socket) && SET(CURLOPT_CLOSESOCKETDATA, client) &&
           SET(CURLOPT_CAINFO, NULL) && SET(CURLOPT_CAPATH, NULL) &&
           SET(CURLOPT_SSL_CTX_FUNCTION, set_authorities) &&
           SET(CURLOPT_SSL_CTX_DATA, &client->request) &&
           SET(CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) &&
           SET(CURLOPT_BUFFERSIZE, (long)RELAYED_BUFFER_SIZE) &&
           SET(CURLOPT_UPLOAD_BUFFERSIZE, (long)RELAYED_BUFFER_SIZE) &&
           (!is_sent_once(&client->request) ||
            SET(CURLOPT_MAXAGE_CONN, LONGEST_REST_BEFORE_ONLY_TRY_S));
}

static bool set_relayed_message(struct http_client *client)
{
    const struct http_client_relayed *relayed = client->request.relayed;
    bool is_set = SET(CURLOPT_PATH_AS_IS, 1L) && SET(CURLOPT_USERAGENT, NULL) &&
                  add_header(client, slice_of("Accept:")) &&
                  add_header(client, slice_of("Accept-Encoding:"));
    if (relayed->is_last) {
        is_set = is_set && SET(CURLOPT_FORBID_REUSE, 1L) &&
                 add_header(client, slice_of("Connection: close"));
    }
    if (relayed->unpacks) {
        is_set = is_set && SET(CURLOPT_ACCEPT_ENCODING, "");
    }
    if (relayed->give_body != NULL) {
        is_set = is_set && SET(CURLOPT_UPLOAD, 1L) && SET(CURLOPT_READFUNCTION, give_body) &&
                 SET(CURLOPT_READDATA, &client->request) &&
                 SET(CURLOPT_INFILESIZE_LARGE, (curl_off_t)relayed->body_bytes);
    }
    return is_set;
}

static bool set_message(struct http_client *client)
{
    const struct http_client_request *request = &client->request;
    for (struct slice rest = request->header_lines, line; slice_cut(&rest, '\n', &line);) {
        if (!add_header(client, line)) {
            return false;
        }
    }
    if (request->relayed != NULL &&
        !(set_relayed_connection(client) && set_relayed_message(client))) {
        return false;
    }
    if (request->body.data != NULL &&
        !(SET(CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)request->body.length) &&
          SET(CURLOPT_POSTFIELDS, request->body.data))) {
        return false;
    }
    return SET(CURLOPT_URL, request->url) && SET(CURLOPT_CUSTOMREQUEST, request->method) &&
           (strcmp(request->method, "HEAD") != 0 || SET(CURLOPT_NOBODY, 1L)) &&
           SET(CURLOPT_HTTPHEADER, client->headers) &&
           SET(CURLOPT_TIMEOUT_MS, (long)request->timeout_ms);
}

static bool set_callbacks(struct http_client *client)
{
    return SET(CURLOPT_PRIVATE, client) && SET(CURLOPT_NOSIGNAL, 1L) &&
           SET(CURLOPT_ERRORBUFFER, client->response.detail) &&
           SET(CURLOPT_OPENSOCKETFUNCTION, open_socket) && SET(CURLOPT_OPENSOCKETDATA, client) &&
           SET(CURLOPT_PREREQFUNCTION, note_sending) && SET(CURLOPT_PREREQDATA, client) &&
           SET(CURLOPT_HEADERFUNCTION, take_header) && SET(CURLOPT_HEADERDATA, client) &&
           SET(CURLOPT_WRITEFUNCTION, take_body) && SET(CURLOPT_WRITEDATA, client);
}

enum status http_client_prepare(struct http_client *client,
                                const struct http_client_request *request, struct error *error)
{
    forget_request(client);
    client->request = *request;
    client->response = (struct http_client_response){
        .status_line = buffer_make(HTTP_CLIENT_HEADERS_LIMIT),
        .header_lines = buffer_make(HTTP_CLIENT_HEADERS_LIMIT),
        .body = buffer_make(request->response_limit),
    };
    if ((request->peer == HTTP_PEER_CHOSEN_BY_AGENT && request->permit_address == NULL) ||
        (request->peer == HTTP_PEER_CHOSEN_BY_CODE && request->relayed == NULL)) {
        return fail(error, STATUS_INVALID, "nothing checks the host's addresses");
    }
    start_library_once();
    if (client->handle == NULL) {
        client->handle = curl_easy_init();
    } else {
        curl_easy_reset(client->handle);
    }
    if (client->handle == NULL || !apply_peer_rules(client) || !set_message(client) ||
        !set_callbacks(client)) {
        return fail(error, STATUS_SYSTEM, "libcurl cannot be set up");
    }
    return STATUS_OK;
}

enum status http_client_start(struct http_client *client, CURLM *loop, struct error *error)
{
    if (curl_multi_add_handle(loop, client->handle) != CURLM_OK) {
        return fail(error, STATUS_SYSTEM, "libcurl cannot start a request");
    }
    client->joined_loop = loop;
    return STATUS_OK;
}

static void explain_failure(struct http_client *client, CURLcode code)
{
    struct http_client_response *response = &client->response;
    if (!client->has_opened_socket && response->cause.message[0] != '\0') {
        response->failure = HTTP_FAILURE_ADDRESS;
        return;
    }
    long os_error = 0;
    long proxy_status = 0;
    curl_easy_getinfo(client->handle, CURLINFO_HTTP_CONNECTCODE, &proxy_status);
    curl_easy_getinfo(client->handle, CURLINFO_OS_ERRNO, &os_error);
    error_set(&response->cause, "%s", curl_easy_strerror(code));
    if (code == CURLE_COULDNT_CONNECT && os_error != 0) {
        response->failure = HTTP_FAILURE_CONNECT;
        errno = (int)os_error;
        error_set_errno(&response->cause, "cannot connect");
    } else if (code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE) {
        response->failure = HTTP_FAILURE_CERTIFICATE;
    } else if (code == CURLE_OPERATION_TIMEDOUT) {
        response->failure = HTTP_FAILURE_TIMEOUT;
    } else if (proxy_status >= 300) {
        error_set(&response->cause, "the proxy answered HTTP %ld", proxy_status);
    } else if (response->header_lines.fault == STATUS_TOO_LARGE) {
        error_set(&response->cause, "the reply's headers are over %zu KB",
                  HTTP_CLIENT_HEADERS_LIMIT / KIB);
    } else if (response->all_header_bytes > ALL_HEADERS_LIMIT) {
        error_set(&response->cause, "the reply's interim headers and trailers are over %zu KB",
                  ALL_HEADERS_LIMIT / KIB);
    } else if (code == CURLE_OK) {
        error_set(&response->cause, "the reply ended within its headers");
    }
}

static void end_request(struct http_client *client, CURLcode code)
{
    struct http_client_response *response = &client->response;
    leave_loop(client);
    if (response->stage == HTTP_STAGE_HEADERS &&
        (code == CURLE_OK || response->body.fault == STATUS_TOO_LARGE)) {
        response->stage = HTTP_STAGE_COMPLETE;
    } else {
        explain_failure(client, code);
    }
    /* libcurl may quote a response, and so a secret, or a proxy's URL with its password. */
    if (response->stage != HTTP_STAGE_UNSENT || strchr(response->detail, '@') != NULL) {
        explicit_bzero(response->detail, sizeof response->detail);
    }
}

struct http_client *http_client_next_ended(CURLM *loop)
{
    const CURLMsg *message = curl_multi_info_read(loop, &(int){0});
    char *pointer = NULL;
    if (message == NULL ||
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &pointer) != CURLE_OK) {
        return NULL;
    }
    struct http_client *client = (struct http_client *)pointer;
    end_request(client, message->data.result);
    return client;
}

static void await_end(struct http_client *client)
{
    const struct http_client_request *request = &client->request;
    struct curl_waitfd cancel = {.fd = request->cancel_fd == NULL ? -1 : *request->cancel_fd,
                                 .events = CURL_WAIT_POLLIN};
    /* Work and waiting take turns, so that neither begins once the request is cancelled. */
    for (bool must_wait = false; is_wanted(request); must_wait = !must_wait) {
        CURLMcode code = must_wait ? curl_multi_poll(client->own_loop, &cancel, cancel.fd >= 0,
                                                     (int)SECOND_MS, NULL)
                                   : curl_multi_perform(client->own_loop, &(int){0});
        if (code != CURLM_OK) {
            end_request(client, CURLE_OUT_OF_MEMORY);
            return;
        }
        if (http_client_next_ended(client->own_loop) != NULL) {
            return;
        }
    }
    leave_loop(client);
    client->response.failure = HTTP_FAILURE_CANCELLED;
    client->response.detail[0] = '\0';
    error_set(&client->response.cause, "it was cancelled");
}

bool http_client_has_input(const struct http_client *client)
{
    struct pollfd kept = client->kept;
    return kept.events != 0 && poll(&kept, 1, 0) != 0;
}

void http_client_send(struct http_client *client, const struct http_client_request *request)
{
    /* libcurl takes TLS's goodbye on a kept connection for a sign of life, and would send there. */
    if (http_client_has_input(client)) {
        http_client_release(client);
    }
    if (client->own_loop == NULL) {
        client->own_loop = http_client_new_loop();
    }
    struct error *cause = &client->response.cause;
    if (http_client_prepare(client, request, cause) == STATUS_OK &&
        http_client_start(client, client->own_loop, cause) == STATUS_OK) {
        await_end(client);
    }
}

enum status http_client_check(const struct http_client *client, struct error *error)
{
    const struct http_client_response *response = &client->response;
    if (response->failure == HTTP_FAILURE_TIMEOUT) {
        return fail(error, STATUS_UNAVAILABLE, "no reply came within %.1f seconds",
                    (double)client->request.timeout_ms / SECOND_MS);
    }
    if (response->stage != HTTP_STAGE_COMPLETE) {
        return fail(error, STATUS_UNAVAILABLE, "%s%s",
                    response->failure == HTTP_FAILURE_CONNECT ? "" : "no reply came: ",
                    response->cause.message);
    }
    long status = response->status;
    if (status / 100 == 2) {
        return STATUS_OK;
    }
    error_set(error, "the reply was HTTP %ld%s", status,
              status / 100 == 3 ? ", and redirects are not followed" : "");
    if (status == 429) {
        return STATUS_THROTTLED;
    }
    return status == 408 || status >= 500 ? STATUS_UNAVAILABLE : STATUS_FORBIDDEN;
}

const char *http_client_header(const struct http_client *client, const char *name)
{
    struct curl_header *header = NULL;
    return curl_easy_header(client->handle, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK
               ? header->value
               : "";
}

bool http_client_has_event_stream(const struct http_client *client)
{
    static const char TYPE[] = "text/event-stream";
    return strncasecmp(http_client_header(client, "Content-Type"), TYPE, strlen(TYPE)) == 0;
}
