/* The Streamable HTTP transport. Each request runs on the thread that makes it; one more listens.
 */
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/mcp/client/http_transfer.h"

#define TELL_LIMIT_MS (2 * SECOND_MS)
#define PROBE_LIMIT_MS (10 * SECOND_MS)
#define FIRST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS MINUTE_MS

struct remote {
    struct mcp_connection connection;
    char session[MCP_HTTP_SESSION_SIZE]; /* set by the handshake */
    int closing_fd;
    json_t *subscription; /* or NULL */
    pthread_t listener;
    bool has_listener;
};

/* Whether the status and the words could be those of a server that has forgotten the session. */
static bool is_turned_away(const struct mcp_http_transfer *transfer,
                           const struct mcp_request *mcp_request)
{
    return transfer->session[0] != '\0' && (transfer->status == 400 || transfer->status == 404) &&
           json_object_get(mcp_request->answer, "result") == NULL;
}

static bool is_same_refusal(const struct mcp_request *left, const struct mcp_request *right)
{
    return left->answer == NULL && right->answer == NULL
               ? strcmp(left->cause.message, right->cause.message) == 0
               : json_same(json_object_get(left->answer, "error"),
                           json_object_get(right->answer, "error"));
}

/*
 * Many servers answer a session that they have forgotten with 400, but so may a tool that has run.
 * A harmless request tells which it was: if that is refused too, the session is gone, and if it is
 * refused in the same words, those were about the session, and the call was never read.
 */
static void probe_session(const struct mcp_http_transfer *refused, struct mcp_request *call)
{
    struct mcp_connection *connection = refused->connection;
    AUTO_JSON json_t *message =
        json_pack("{ss sI ss s{}}", "jsonrpc", "2.0", "id",
                  atomic_fetch_add(&connection->last_id, 1) + 1, "method", "tools/list", "params");
    if (message == NULL) {
        return;
    }
    struct mcp_http_transfer transfer = {connection, "POST", message, .session = refused->session};
    int64_t until_ms = clock_steady_ms() + PROBE_LIMIT_MS;
    AUTO_MCP_REQUEST struct mcp_request probe = {
        .until_ms = until_ms < call->until_ms ? until_ms : call->until_ms,
        .cancel_fd = call->cancel_fd};
    mcp_http_transfer_run(&transfer, &probe);
    if (!is_turned_away(&transfer, &probe)) {
        return;
    }
    atomic_store(&connection->is_broken, true);
    if (transfer.status == refused->status && is_same_refusal(call, &probe)) {
        call->end = MCP_REQUEST_EXPIRED;
        mcp_request_release(call);
    }
}

static void request(struct mcp_connection *connection, const json_t *message,
                    struct mcp_request *mcp_request)
{
    struct remote *remote = (struct remote *)connection;
    struct mcp_http_transfer transfer = {connection, "POST", message, .session = remote->session};
    mcp_http_transfer_run(&transfer, mcp_request);
    if (mcp_request->end == MCP_REQUEST_EXPIRED) {
        atomic_store(&connection->is_broken, true);
    } else if (slice_is(json_get_slice(message, "method"), "initialize")) {
        memcpy(remote->session, transfer.new_session, sizeof remote->session);
    } else if (slice_is(json_get_slice(message, "method"), "tools/call") &&
               is_turned_away(&transfer, mcp_request)) {
        probe_session(&transfer, mcp_request);
    }
}

static void send_briefly(struct remote *remote, const char *method, const json_t *message)
{
    struct mcp_http_transfer transfer = {&remote->connection, method, message,
                                         .session = remote->session};
    AUTO_MCP_REQUEST struct mcp_request mcp_request = {
        .until_ms = clock_steady_ms() + TELL_LIMIT_MS, .cancel_fd = -1};
    mcp_http_transfer_run(&transfer, &mcp_request);
}

/* In the modern protocol there is nothing to tell: closing a reply is what cancels. */
static void tell(struct mcp_connection *connection, const json_t *message)
{
    if (message != NULL && !connection->is_modern) {
        send_briefly((struct remote *)connection, "POST", message);
    }
}

static void *keep_listening(void *context)
{
    struct remote *remote = context;
    struct pollfd closing = {.fd = remote->closing_fd, .events = POLLIN};
    for (int64_t pause_ms = 0; poll(&closing, 1, (int)pause_ms) <= 0;) {
        struct mcp_http_transfer transfer = {
            &remote->connection, remote->subscription == NULL ? "GET" : "POST",
            remote->subscription, remote->session, .is_listening = true};
        AUTO_MCP_REQUEST struct mcp_request mcp_request = {.until_ms = INT64_MAX,
                                                           .cancel_fd = closing.fd};
        int64_t began_ms = clock_steady_ms();
        mcp_http_transfer_run(&transfer, &mcp_request);
        if (is_turned_away(&transfer, &mcp_request) && pause_ms > 0) {
            remote->connection.owner->alert(remote->connection.owner->context);
        }
        if (mcp_request.end == MCP_REQUEST_REFUSED || mcp_request.end == MCP_REQUEST_EXPIRED) {
            break;
        }
        bool has_lasted = pause_ms == 0 || clock_steady_ms() - began_ms > LONGEST_PAUSE_MS;
        pause_ms = has_lasted ? FIRST_PAUSE_MS : 2 * pause_ms;
        pause_ms = pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS;
    }
    return NULL;
}

static void start_listening(struct mcp_connection *connection, const json_t *subscription)
{
    struct remote *remote = (struct remote *)connection;
    struct error error;
    remote->subscription = json_deep_copy(subscription);
    remote->has_listener = thread_start(&remote->listener, "mcp-listener", keep_listening, remote,
                                        &error) == STATUS_OK;
    if (!remote->has_listener) {
        log_warning("MCP server %s: %s", connection->owner->settings->name, error.message);
    }
}

static void close_remote(struct mcp_connection *connection)
{
    struct remote *remote = (struct remote *)connection;
    thread_signal_fd(remote->closing_fd);
    if (remote->has_listener) {
        pthread_join(remote->listener, NULL);
        remote->has_listener = false;
    }
}

/* Ending the session any earlier would cut off the calls that still use it. */
static void destroy(struct mcp_connection *connection)
{
    struct remote *remote = (struct remote *)connection;
    if (remote->session[0] != '\0' && !atomic_load(&connection->is_broken)) {
        send_briefly(remote, "DELETE", NULL);
    }
    json_decref(remote->subscription);
    fd_close(&remote->closing_fd);
    free(remote);
}

enum status mcp_connection_open_http(const struct mcp_connection_owner *owner,
                                     struct mcp_connection **connection, struct error *error)
{
    static const struct mcp_connection_transport transport = {request, tell, start_listening,
                                                              close_remote, destroy};
    AUTO_CLOSE int closing_fd = eventfd(0, EFD_CLOEXEC);
    struct remote *remote = closing_fd < 0 ? NULL : malloc(sizeof *remote);
    if (remote == NULL) {
        return fail_errno(error, "cannot begin a session");
    }
    *remote = (struct remote){
        .connection = {.transport = &transport, .owner = owner, .holders = 1},
        .closing_fd = fd_take(&closing_fd),
    };
    *connection = &remote->connection;
    return STATUS_OK;
}
