/* Where a plain HTTP/1 request is to go, and the heads that pass if it is not inspected. No I/O. */
#pragma once

#include "sandbox/egress/parse/http_head.h"

#define HTTP_HEAD_LIMIT (32 * KIB)

struct proxy_request {
    bool is_tunnel;
    bool takes_any_host; /* set by the caller: the server is code's own */
    struct host host;
    uint16_t port;
    uint64_t body_bytes; /* UINT64_MAX where the head does not say, as for chunks */
    bool wants_upgrade;  /* to a protocol that cannot name another host, such as WebSocket */
};

/* Reads where a CONNECT, or a request for an absolute http URL, is to go. */
MUST_CHECK enum status http_parse_target(struct slice text, struct proxy_request *request,
                                         struct error *error);

/*
 * Reads all of the latter, and appends to `onward` the head that the server is to get: one that
 * names the checked host and asks it to close afterwards.
 */
MUST_CHECK enum status http_parse_request(struct slice text, struct proxy_request *request,
                                          struct buffer *onward, struct error *error);

/*
 * The same for a request on a connection to the host and port that `request` has already. Its first
 * line stays as it is.
 */
MUST_CHECK enum status http_parse_direct_request(struct slice text, struct proxy_request *request,
                                                 struct buffer *onward, struct error *error);

enum http_reply {
    HTTP_REPLY_INTERIM,
    HTTP_REPLY_UPGRADE,
    HTTP_REPLY_FINAL
};

/*
 * Appends a server's head. A final one tells the client that the connection ends with this reply,
 * so that it sends no request for another host down it.
 */
enum http_reply http_parse_reply(struct slice head, struct buffer *onward);
