/* One connection to a server, over either transport: a process, or a session at a URL. */
#pragma once

#include <stdatomic.h>

#include "gateway/client/scrub.h"
#include "gateway/config/mcp_servers.h"

#define LINK_MODERN_VERSION "2026-07-28"
#define LINK_MESSAGE_LIMIT (8 * MIB)

/* What a server may send without answering anything. More is a flood. */
#define LINK_FLOOD_BYTES (64 * MIB)
#define LINK_FLOOD_LINES 100000

/* All of it outlasts the link. */
struct link_owner {
    const struct upstream_settings *settings;
    const struct scrubber *scrubber;
    const struct string_list *hidden; /* from a process */

    /* On any thread: the tools may have changed, or the link has broken. */
    void (*alert)(void *context);
    void *context;
};

enum exchange_end {
    EXCHANGE_UNSENT = 0,
    EXCHANGE_LOST, /* sent, and no answer came */
    EXCHANGE_ANSWERED,
    EXCHANGE_REFUSED, /* by HTTP's status alone, or by an error in the answer */
    EXCHANGE_EXPIRED, /* refused unread, since the server has forgotten the session */
};

/* One request and what came of it. */
struct exchange {
    /* Borrowed. */
    const json_t *schema; /* of the tool that is called, or NULL */
    int64_t until_ms;     /* on clock_steady_ms() */
    int cancel_fd;        /* or -1 */

    enum exchange_end end;
    bool is_cancelled;
    json_t *answer;     /* the whole message, not yet scrubbed; or NULL */
    struct error cause; /* unless it was answered; scrubbed */
};

void exchange_release(struct exchange *exchange);
#define AUTO_EXCHANGE CLEANUP(exchange_release)

struct link;

struct link_transport {
    /* Sends the message at most once. Any number of threads may do so at once. */
    void (*request)(struct link *link, const json_t *message, struct exchange *exchange);

    /* Sends a message whose answer nobody waits for, as well as it can. */
    void (*tell)(struct link *link, const json_t *message);

    /* Starts hearing of changes. `request` asks for them; NULL if they come unasked. */
    void (*listen)(struct link *link, const json_t *request);

    /* Ends its thread, and its process or session. Requests in progress remain safe. */
    void (*close)(struct link *link);
    void (*destroy)(struct link *link);
};

/* The first member of each transport's own struct. */
struct link {
    const struct link_transport *transport;
    const struct link_owner *owner;
    atomic_int holders;
    atomic_llong last_id;
    atomic_bool is_broken; /* for good */

    /* Set by the handshake, before the link is shared. */
    const char *version; /* static; NULL before `initialize` is answered */
    bool is_modern;
};

/* Each gives a link with one holder, which must close it before letting go. */
MUST_CHECK enum status link_open_process(const struct link_owner *owner, struct link **link,
                                         struct error *error);
MUST_CHECK enum status link_open_http(const struct link_owner *owner, struct link **link,
                                      struct error *error);

struct link *link_hold(struct link *link);
void link_drop(struct link *link);
DEFINE_CLEANUP(cleanup_link, struct link, link_drop)
#define AUTO_LINK CLEANUP(cleanup_link)

/* For the transports. */

/* NULL unless the text is a JSON-RPC message. */
json_t *link_parse(struct slice text);

/* The id of the request that a message answers; 0 if it is no answer. */
int64_t link_answered_id(const json_t *message);

/* Takes in what a server says unasked. Gives the reply that it is owed, or NULL. */
json_t *link_hear(struct link *link, const json_t *message);

/* Milliseconds left to wait. 0, with the cause set, once the time is up or it is cancelled. */
int exchange_patience_ms(struct exchange *exchange);
