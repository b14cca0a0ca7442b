/* The Streamable HTTP transport. Callers make their own requests; one thread listens. */
#include <poll.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "gateway/mcp/client/transfer.h"

#define TELL_LIMIT_MS (2 * SECOND_MS)
#define FIRST_PAUSE_MS SECOND_MS
#define LONGEST_PAUSE_MS MINUTE_MS

struct remote {
    struct link link;
    char session[TRANSFER_SESSION_SIZE]; /* set by the handshake */
    int closing_fd;
    json_t *subscription; /* or NULL */
    pthread_t listener;
    bool has_listener;
};

static void request(struct link *link, const json_t *message, struct exchange *exchange)
{
    struct remote *remote = (struct remote *)link;
    struct transfer transfer = {link, "POST", message, .session = remote->session};
    transfer_run(&transfer, exchange);
    if (exchange->end == EXCHANGE_EXPIRED) {
        atomic_store(&link->is_broken, true);
    } else if (slice_is(json_get_slice(message, "method"), "initialize")) {
        memcpy(remote->session, transfer.new_session, sizeof remote->session);
    }
}

static void send_briefly(struct remote *remote, const char *method, const json_t *message)
{
    struct transfer transfer = {&remote->link, method, message, .session = remote->session};
    AUTO_EXCHANGE struct exchange exchange = {.until_ms = clock_steady_ms() + TELL_LIMIT_MS,
                                              .cancel_fd = -1};
    transfer_run(&transfer, &exchange);
}

/* In the modern protocol there is nothing to tell: closing a reply is what cancels. */
static void tell(struct link *link, const json_t *message)
{
    if (message != NULL && !link->is_modern) {
        send_briefly((struct remote *)link, "POST", message);
    }
}

static void *keep_listening(void *context)
{
    struct remote *remote = context;
    struct pollfd closing = {.fd = remote->closing_fd, .events = POLLIN};
    for (int64_t pause_ms = 0; poll(&closing, 1, (int)pause_ms) <= 0;) {
        struct transfer transfer = {&remote->link, remote->subscription == NULL ? "GET" : "POST",
                                    remote->subscription, remote->session, .is_listening = true};
        AUTO_EXCHANGE struct exchange exchange = {.until_ms = INT64_MAX, .cancel_fd = closing.fd};
        int64_t began_ms = clock_steady_ms();
        transfer_run(&transfer, &exchange);
        if (exchange.end == EXCHANGE_EXPIRED && pause_ms > 0) {
            remote->link.owner->alert(remote->link.owner->context);
        }
        if (exchange.end == EXCHANGE_REFUSED || exchange.end == EXCHANGE_EXPIRED) {
            break;
        }
        bool has_lasted = pause_ms == 0 || clock_steady_ms() - began_ms > LONGEST_PAUSE_MS;
        pause_ms = has_lasted ? FIRST_PAUSE_MS : 2 * pause_ms;
        pause_ms = pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS;
    }
    return NULL;
}

static void start_listening(struct link *link, const json_t *subscription)
{
    struct remote *remote = (struct remote *)link;
    struct error error;
    remote->subscription = json_deep_copy(subscription);
    remote->has_listener = thread_start(&remote->listener, "mcp-listener", keep_listening, remote,
                                        &error) == STATUS_OK;
    if (!remote->has_listener) {
        log_warning("MCP server %s: %s", link->owner->settings->name, error.message);
    }
}

static void close_remote(struct link *link)
{
    struct remote *remote = (struct remote *)link;
    thread_signal_fd(remote->closing_fd);
    if (remote->has_listener) {
        pthread_join(remote->listener, NULL);
        remote->has_listener = false;
    }
}

/* Ending the session any earlier would cut off the calls that still use it. */
static void destroy(struct link *link)
{
    struct remote *remote = (struct remote *)link;
    if (remote->session[0] != '\0' && !atomic_load(&link->is_broken)) {
        send_briefly(remote, "DELETE", NULL);
    }
    json_decref(remote->subscription);
    fd_close(&remote->closing_fd);
    free(remote);
}

enum status link_open_http(const struct link_owner *owner, struct link **link, struct error *error)
{
    static const struct link_transport transport = {request, tell, start_listening, close_remote,
                                                    destroy};
    AUTO_CLOSE int closing_fd = eventfd(0, EFD_CLOEXEC);
    struct remote *remote = closing_fd < 0 ? NULL : malloc(sizeof *remote);
    if (remote == NULL) {
        return fail_errno(error, "cannot begin a session");
    }
    *remote = (struct remote){
        .link = {.transport = &transport, .owner = owner, .holders = 1},
        .closing_fd = fd_take(&closing_fd),
    };
    *link = &remote->link;
    return STATUS_OK;
}
