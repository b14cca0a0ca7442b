#include "gateway/http/server.h"

#include <netdb.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "base/encoding.h"
#include "base/thread.h"
#include "gateway/http/routes.h"

/* Time to send a request's head on a new connection, and its body on top of the allowance. */
#define SEND_WITHIN_MS (10 * SECOND_MS)
#define BODY_BYTES_PER_MS 64
#define IDLE_SECONDS 75 /* longer than load balancers keep a connection idle */

#define CONNECTION_MEMORY (12 * KIB) /* which bounds a request's head */
#define MOST_CONNECTIONS 50000
#define SPARE_DESCRIPTORS 256
#define MOST_THREADS 8

/* A client hears a refusal only once it has finished sending, so a body is read to its end. */
#define LARGEST_DISCARDED_BODY (8 * HTTP_BODY_LIMIT)

/* Large bodies are rationed by caller, with all strangers as one, so none can shut others out. */
#define SMALL_BODY (32 * KIB)
#define BYTES_PER_RATION (8 * HTTP_BODY_LIMIT)
#define RATION_COUNT 256

#define RECHECK_CALLER_AFTER_MS 2
#define FAREWELL_MS (3 * SECOND_MS)

struct client {
    int fd;
    _Atomic int64_t deadline_ms; /* INT64_MAX while the ball is in our court */
    struct client *next;
    struct client **link;
};

struct http_server {
    struct gateway *gateway;
    struct MHD_Daemon *daemon;
    atomic_size_t rations[RATION_COUNT]; /* bytes in use */
    atomic_int open_requests;
    atomic_int paused_requests;
    atomic_bool is_stopping;

    pthread_mutex_t lock; /* guards the list */
    struct client *clients;
};

static void track_client(void *context, struct MHD_Connection *connection, void **tracked,
                         enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    struct client *client = *tracked;
    HOLD_LOCK(&server->lock);
    if (event == MHD_CONNECTION_NOTIFY_STARTED && (client = calloc(1, sizeof *client)) != NULL) {
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->deadline_ms = clock_steady_ms() + SEND_WITHIN_MS;
        client->next = server->clients;
        client->link = &server->clients;
        if (client->next != NULL) {
            client->next->link = &client->next;
        }
        server->clients = client;
        *tracked = client;
    } else if (client != NULL) {
        *client->link = client->next;
        if (client->next != NULL) {
            client->next->link = client->link;
        }
        free(client);
        *tracked = NULL;
    }
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* The library's own timeout measures silence, which a byte every few seconds would defeat. */
void http_server_drop_slow_clients(struct http_server *server)
{
    int64_t now_ms = clock_steady_ms();
    HOLD_LOCK(&server->lock);
    for (struct client *client = server->clients; client != NULL; client = client->next) {
        if (client->deadline_ms < now_ms) {
            shutdown(client->fd, SHUT_RDWR);
        }
    }
}

static enum status refuse_size(struct error *error)
{
    return fail(error, STATUS_TOO_LARGE, "the body is larger than the limit of 8 MB (%zu bytes)",
                HTTP_BODY_LIMIT);
}

static atomic_size_t *ration_of(const struct request *request)
{
    unsigned char random = 0;
    bool is_known =
        hex_decode(slice_from(slice_of(request->caller_id.text), ID_LENGTH - 2), &random, 1);
    return &request->server->rations[is_known ? 1 + random % (RATION_COUNT - 1) : 0];
}

static enum MHD_Result begin_request(struct http_server *server, struct MHD_Connection *connection,
                                     const char *path, const char *method, void **slot)
{
    struct client *client = client_of(connection);
    struct request *request = client == NULL ? NULL : calloc(1, sizeof *request);
    if (request == NULL) {
        return MHD_NO;
    }
    *slot = request;
    server->open_requests++;
    request->gateway = server->gateway;
    request->server = server;
    request->connection = connection;
    request->client_fd = client->fd;
    request->body = buffer_make(HTTP_BODY_LIMIT);
    client->deadline_ms = clock_steady_ms() + SEND_WITHIN_MS;

    /* Before the body, so that no memory is spent on a stranger's. */
    request->status = routes_admit(request, method, path, &request->error);
    request->ration = ration_of(request);
    request->admitted_ms = clock_steady_ms();
    uint64_t declared = 0;
    slice_to_unsigned(slice_of(request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH)), UINT64_MAX,
                      &declared);
    if (request->status == STATUS_OK && declared > HTTP_BODY_LIMIT) {
        request->status = refuse_size(&request->error);
    }
    bool awaits_go_ahead = request_header(request, MHD_HTTP_HEADER_EXPECT) != NULL;
    if (request->status != STATUS_OK && (awaits_go_ahead || declared > LARGEST_DISCARDED_BODY)) {
        return request_proceed(request);
    }
    return MHD_YES;
}

void http_server_release_body(struct request *request)
{
    if (request->ration != NULL) {
        *request->ration -= request->body.length;
    }
    buffer_release(&request->body);
}

static enum MHD_Result take_body(struct request *request, struct slice bytes)
{
    int64_t allowance_ms = (int64_t)(request->received_bytes % BODY_BYTES_PER_MS + bytes.length);
    client_of(request->connection)->deadline_ms += allowance_ms / BODY_BYTES_PER_MS;
    request->received_bytes += bytes.length;
    if (request->status != STATUS_OK) {
        return request->received_bytes > LARGEST_DISCARDED_BODY ? MHD_NO : MHD_YES;
    }
    if (request->received_bytes > HTTP_BODY_LIMIT) {
        request->status = refuse_size(&request->error);
    } else if (request->received_bytes > SMALL_BODY && *request->ration > BYTES_PER_RATION) {
        request->status = fail(&request->error, STATUS_THROTTLED,
                               "this caller has too many large requests in progress");
    } else {
        size_t length_before = request->body.length;
        buffer_append(&request->body, bytes);
        *request->ration += request->body.length - length_before;
        request->status = buffer_check(&request->body, &request->error);
    }
    return MHD_YES;
}

/* A body can be held back, and a token withdrawn meanwhile. */
static void recheck_caller(struct request *request)
{
    if (request->status == STATUS_OK && request->refusal == STATUS_OK && request->caller != NULL &&
        clock_steady_ms() - request->admitted_ms > RECHECK_CALLER_AFTER_MS) {
        AUTO_TRANSACTION struct transaction transaction = {0};
        request->status = request_read(request, &transaction, &request->error);
    }
}

/* Called with the head, with each piece of the body, at its end, and again after each resume. */
static enum MHD_Result serve(void *server, struct MHD_Connection *connection, const char *path,
                             const char *method, const char *version, const char *upload,
                             size_t *upload_size, void **slot)
{
    (void)version;
    if (*slot == NULL) {
        return begin_request(server, connection, path, method, slot);
    }
    if (*upload_size > 0) {
        struct slice bytes = slice_make(upload, *upload_size);
        *upload_size = 0;
        return take_body(*slot, bytes);
    }
    if (atomic_exchange(&client_of(connection)->deadline_ms, INT64_MAX) != INT64_MAX) {
        recheck_caller(*slot);
    }
    return request_proceed(*slot);
}

static void end_request(void *context, struct MHD_Connection *connection, void **slot,
                        enum MHD_RequestTerminationCode how)
{
    (void)how;
    struct http_server *server = context;
    struct request *request = TAKE(*slot);
    if (request != NULL) {
        client_of(connection)->deadline_ms = clock_steady_ms() + IDLE_SECONDS * SECOND_MS;
        http_server_release_body(request);
        request_free(request);
        server->open_requests--;
    }
}

DEFINE_CLEANUP(cleanup_addresses, struct addrinfo, freeaddrinfo)

enum status http_listen(struct config_listen *wanted, int *fd, struct error *error)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    CLEANUP(cleanup_addresses) struct addrinfo *found = NULL;
    if (getaddrinfo(wanted->host, NULL, &hints, &found) != 0) {
        return fail(error, STATUS_INVALID, "%s is not an address", wanted->host);
    }
    in_port_t *port = found->ai_family == AF_INET6
                          ? &((struct sockaddr_in6 *)found->ai_addr)->sin6_port
                          : &((struct sockaddr_in *)found->ai_addr)->sin_port;
    *port = htons(wanted->port);
    const int on = 1;
    *fd = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (*fd < 0 || setsockopt(*fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(*fd, found->ai_addr, found->ai_addrlen) != 0 || listen(*fd, SOMAXCONN) != 0 ||
        getsockname(*fd, found->ai_addr, &found->ai_addrlen) != 0) {
        return fail_errno(error, "cannot listen on port %u of %s", wanted->port, wanted->host);
    }
    wanted->port = ntohs(*port);
    return STATUS_OK;
}

static unsigned connection_limit(void)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    rlim_t spare = files.rlim_cur / 2 < SPARE_DESCRIPTORS ? files.rlim_cur / 2 : SPARE_DESCRIPTORS;
    return files.rlim_cur - spare > MOST_CONNECTIONS ? MOST_CONNECTIONS
                                                     : (unsigned)(files.rlim_cur - spare);
}

enum status http_server_start(struct gateway *gateway, int listener, struct http_server **server,
                              struct error *error)
{
    AUTO_FREE struct http_server *started = calloc(1, sizeof *started);
    if (started == NULL) {
        fd_close(&listener);
        return fail_memory(error);
    }
    started->gateway = gateway;
    pthread_mutex_init(&started->lock, NULL);
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    unsigned threads = cores < 2 ? 2 : cores > MOST_THREADS ? MOST_THREADS : (unsigned)cores;
    started->daemon = MHD_start_daemon(
        MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, serve, started,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_THREAD_POOL_SIZE, threads,
        MHD_OPTION_CONNECTION_LIMIT, connection_limit(), MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        CONNECTION_MEMORY, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
        MHD_OPTION_NOTIFY_CONNECTION, track_client, started, MHD_OPTION_NOTIFY_COMPLETED,
        end_request, started, MHD_OPTION_END);
    if (started->daemon == NULL) {
        return fail_errno(error, "cannot start the HTTP server");
    }
    *server = TAKE(started);
    return STATUS_OK;
}

bool http_server_note_pause(struct http_server *server)
{
    server->paused_requests++;
    if (server->is_stopping) {
        server->paused_requests--;
        return false;
    }
    return true;
}

void http_server_note_resume(struct http_server *server)
{
    server->paused_requests--;
}

void http_server_stop(struct http_server *server)
{
    const useconds_t poll_us = 1000;
    server->is_stopping = true;
    /* The library aborts if it is stopped with a connection suspended. */
    int64_t until_ms = clock_steady_ms() + FAREWELL_MS;
    while (server->paused_requests > 0 ||
           (server->open_requests > 0 && clock_steady_ms() < until_ms)) {
        usleep(poll_us);
    }
    MHD_stop_daemon(server->daemon);
    free(server);
}
