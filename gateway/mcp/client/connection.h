/* One connection to a server, over either transport: a process, or a session at a URL. */
#pragma once

#include <stdatomic.h>

#include "base/scrub.h"
#include "gateway/config/mcp_servers.h"

#define MCP_CONNECTION_MODERN_VERSION "2026-07-28"
#define MCP_CONNECTION_MESSAGE_LIMIT (8 * MIB)

/* What a server may send without answering anything. More is a flood. */
#define MCP_CONNECTION_FLOOD_BYTES (64 * MIB)
#define MCP_CONNECTION_FLOOD_LINES 100000

/* All of it outlasts the connection. */
struct mcp_connection_owner {
    const struct upstream_settings *settings;
    const struct scrubber *scrubber;
    const struct string_list *hidden; /* from a process */

    /* On any thread: the tools may have changed, or the connection has broken. */
    void (*alert)(void *context);
    void *context;
};

enum mcp_request_end {
    MCP_REQUEST_UNSENT = 0,
    MCP_REQUEST_LOST, /* sent, and no answer came */
    MCP_REQUEST_ANSWERED,
    MCP_REQUEST_REFUSED, /* by HTTP's status alone, or by an error in the answer */
    MCP_REQUEST_EXPIRED, /* refused unread, since the server has forgotten the session */
};

/* One request and what came of it. */
struct mcp_request {
    /* Borrowed. */
    const json_t *schema; /* of the tool that is called, or NULL */
    int64_t until_ms;     /* on clock_steady_ms() */
    int cancel_fd;        /* or -1 */

    enum mcp_request_end end;
    bool is_cancelled;
    json_t *answer;     /* the whole message, not yet scrubbed; or NULL */
    struct error cause; /* unless it was answered; scrubbed */
};

void mcp_request_release(struct mcp_request *mcp_request);
#define AUTO_MCP_REQUEST CLEANUP(mcp_request_release)

struct mcp_connection;

struct mcp_connection_transport {
    /* Sends the message at most once. Any number of threads may do so at once. */
    void (*request)(struct mcp_connection *connection, const json_t *message,
                    struct mcp_request *mcp_request);

    /* Sends a message whose answer nobody waits for, as well as it can. */
    void (*tell)(struct mcp_connection *connection, const json_t *message);

    /* Starts hearing of changes. `request` asks for them; NULL if they come unasked. */
    void (*listen)(struct mcp_connection *connection, const json_t *request);

    /* Ends its thread, and its process or session. Requests in progress remain safe. */
    void (*close)(struct mcp_connection *connection);
    void (*destroy)(struct mcp_connection *connection);
};

/* The first member of each transport's own struct. */
struct mcp_connection {
    const struct mcp_connection_transport *transport;
    const struct mcp_connection_owner *owner;
    atomic_int holders;
    atomic_llong last_id;
    atomic_bool is_broken; /* for good */

    /* Set by the handshake, before the connection is shared. */
    const char *version; /* static; NULL before `initialize` is answered */
    bool is_modern;
};

/* Each gives a connection with one holder, which must close it before letting go. */
MUST_CHECK enum status mcp_connection_open_stdio(const struct mcp_connection_owner *owner,
                                                 struct mcp_connection **connection,
                                                 struct error *error);
MUST_CHECK enum status mcp_connection_open_http(const struct mcp_connection_owner *owner,
                                                struct mcp_connection **connection,
                                                struct error *error);

struct mcp_connection *mcp_connection_hold(struct mcp_connection *connection);
void mcp_connection_drop(struct mcp_connection *connection);
DEFINE_CLEANUP(cleanup_connection, struct mcp_connection, mcp_connection_drop)
#define AUTO_MCP_CONNECTION CLEANUP(cleanup_connection)

/* For the transports. */

/* Fails unless the text is a JSON-RPC message. The error quotes none of it. */
MUST_CHECK enum status mcp_connection_parse(struct slice text, json_t **message,
                                            struct error *error);

/* The id of the request that a message answers; 0 if it is no answer. */
int64_t mcp_connection_answered_id(const json_t *message);

/* Takes in what a server says unasked. Gives the reply that it is owed, or NULL. */
json_t *mcp_connection_hear(struct mcp_connection *connection, const json_t *message);

/* Milliseconds left to wait. 0, with the cause set, once the time is up or it is cancelled. */
int mcp_request_patience_ms(struct mcp_request *mcp_request);
