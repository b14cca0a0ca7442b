/*
 * The one client for outgoing HTTP, on libcurl. A request says whom it is for, and that decides on
 * proxies and resending. No redirect is ever followed.
 */
#pragma once

#include <curl/curl.h>
#include <openssl/types.h>
#include <poll.h>

#include "base/buffer.h"

#define HTTP_CLIENT_HEADERS_LIMIT (64 * KIB) /* of a response */

enum http_peer {
    HTTP_PEER_CHOSEN_BY_AGENT = 0, /* reached only at addresses that `permit_address` passes */
    HTTP_PEER_MCP_SERVER,
    HTTP_PEER_SERVICE, /* named by the operator: a channel, a verifier, the sign-in provider */
    HTTP_PEER_GATEWAY, /* from a command */
    HTTP_PEER_CHOSEN_BY_CODE, /* for the proxy, which passes a request on: see `relayed` */
};

/* Whether the environment's proxy settings apply: never for an agent, and never for loopback. */
bool http_client_may_use_proxy(enum http_peer peer, const char *url);

/*
 * What a request needs that is passed on for another client. It gets no header but its own, `Host`
 * and its length, and keeps its connection for the next. The callbacks get the request's context.
 */
struct http_client_relayed {
    bool may_resend; /* if a kept connection turns out to be dead. Not with a body */
    bool is_last;    /* of its connection, and the server is told so */
    bool unpacks;    /* the reply's Content-Encoding */

    /* Gives a socket that is connected to the URL's host. libcurl then looks up no name. */
    enum status (*connect)(void *context, int *fd, struct error *error);

    /* Gives the authorities to trust, which many clients can share; NULL if there are none. */
    X509_STORE *(*authorities)(void *context);

    /* NULL: no body. Fills some of `room` and says how much: 0 at the end, -1 to hang up. */
    ssize_t (*give_body)(void *context, char *room, size_t size);
    int64_t body_bytes; /* -1: not known */

    /* At HTTP_STAGE_HEADERS. False hangs up. */
    bool (*take_head)(void *context);
};

/* Everything is borrowed. The body and the context must last until the request has ended. */
struct http_client_request {
    enum http_peer peer;
    const char *method;
    const char *url;
    struct slice header_lines; /* "Name: value\n" each; see header_append() */
    struct slice body;         /* all zeros: none */
    size_t response_limit;     /* of the response's body, once it is unpacked */
    int64_t timeout_ms;        /* 0: none */

    /* The rest is optional. The callbacks get the context. */
    void *context;

    /* Asked about each address, just before the connection to that very address. */
    enum status (*permit_address)(void *context, const struct sockaddr *address,
                                  struct error *error);

    /* Takes the body as it comes, in place of the response's buffer. False hangs up. */
    bool (*take_body)(void *context, struct slice bytes);

    /*
     * For http_client_send(), which cancels once the descriptor can be read or the function says
     * no. That is asked around each wait, which lasts a second at most, and may itself block.
     */
    const int *cancel_fd;
    bool (*is_wanted)(void *context);

    const struct http_client_relayed *relayed; /* with HTTP_PEER_CHOSEN_BY_CODE */
};

/* How far a request got. */
enum http_stage {
    HTTP_STAGE_UNSENT = 0,
    HTTP_STAGE_SENT,     /* so it may have taken effect */
    HTTP_STAGE_HEADERS,  /* the status and the headers came, and not all of the body */
    HTTP_STAGE_COMPLETE, /* the body came in full, or up to its limit */
};

/* Why it got no further. */
enum http_failure {
    HTTP_FAILURE_OTHER = 0,
    HTTP_FAILURE_ADDRESS, /* `permit_address` passed none, or `connect` failed */
    HTTP_FAILURE_CONNECT,
    HTTP_FAILURE_CERTIFICATE,
    HTTP_FAILURE_TIMEOUT,
    HTTP_FAILURE_CANCELLED,
};

struct http_client_response {
    enum http_stage stage;

    /* From HTTP_STAGE_HEADERS on. */
    long status;
    int64_t retry_after_ms; /* an hour at most; 0: none was asked for */
    struct buffer status_line;
    struct buffer header_lines; /* as they came, without the status line */
    struct buffer body;         /* one that is too long is cut at the limit, and marked as failed */

    /* Short of HTTP_STAGE_COMPLETE. Neither text quotes a response. */
    enum http_failure failure;
    struct error cause;           /* quotes nothing of the URL, which may be a secret */
    char detail[CURL_ERROR_SIZE]; /* says more, and may name the host; or is empty */

    size_t all_header_bytes; /* private */
};

/*
 * Starts as all zeros, and serves one request at a time, during which it must stay in place. Where
 * a repeat does no harm, the connection is kept for the next request; libcurl then sends that again
 * if the connection turns out to be dead. A new client has no such connection.
 */
struct http_client {
    struct http_client_request request;
    struct http_client_response response; /* lasts until the next request */

    /* Private. */
    CURL *handle;
    CURLM *own_loop;
    CURLM *joined_loop;
    struct curl_slist *headers;
    struct curl_slist *route;
    bool has_opened_socket;
    struct pollfd kept; /* the newest connection for relayed requests; no events if there is none */
};

/* Hangs up on a request that is in progress. */
void http_client_release(struct http_client *client);
#define AUTO_HTTP_CLIENT CLEANUP(http_client_release)

/* Whether the server of a relayed request has sent what is not yet read, or has hung up. */
bool http_client_has_input(const struct http_client *client);

/* Blocks until the request has ended. The response says how. */
void http_client_send(struct http_client *client, const struct http_client_request *request);

/*
 * Succeeds on a complete 2xx alone. Else STATUS_THROTTLED for 429, STATUS_UNAVAILABLE where time
 * may help, and STATUS_FORBIDDEN where the peer has said no. Quotes neither URL nor response.
 */
MUST_CHECK enum status http_client_check(const struct http_client *client, struct error *error);

/* The value of a response's header, or "". It lasts until the next call with this client. */
const char *http_client_header(const struct http_client *client, const char *name);

bool http_client_has_event_stream(const struct http_client *client);

/*
 * Many requests on one thread: prepare each, on any thread; start it in a loop; and wait with
 * curl_multi_poll(). The requests of a loop share its connections.
 */

/* NULL without memory. Free it with curl_multi_cleanup(), after its clients. */
CURLM *http_client_new_loop(void);

MUST_CHECK enum status http_client_prepare(struct http_client *client,
                                           const struct http_client_request *request,
                                           struct error *error);
MUST_CHECK enum status http_client_start(struct http_client *client, CURLM *loop,
                                         struct error *error);

/* After curl_multi_perform(): one more client whose request has ended, or NULL. */
struct http_client *http_client_next_ended(CURLM *loop);
