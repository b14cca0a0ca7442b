/* The heads of the HTTP/1 messages that pass through the proxy. No I/O. */
#pragma once

#include "base/buffer.h"
#include "base/host.h"

#define HTTP_HEAD_LIMIT (32 * KIB)

/* The size of the head that starts `bytes`, with its empty line; 0 if it is not complete. */
size_t http_parse_head_size(struct slice bytes);

struct proxy_request {
    bool is_tunnel;
    struct host host;
    uint16_t port;
    uint64_t body_bytes; /* UINT64_MAX where the head does not say: tunnels and chunked bodies */
};

/*
 * Reads a CONNECT, or a request for an absolute http URL. For the latter, appends to `onward` the
 * head that the server is to get: one that names the checked host and asks it to close afterwards.
 */
MUST_CHECK enum status http_parse_request(struct slice head, struct proxy_request *request,
                                          struct buffer *onward, struct error *error);

/*
 * Appends a server's head, telling the client that the connection ends with this reply, so that it
 * sends no request for another host down it. False for an interim (1xx) head, which passes as it
 * is.
 */
bool http_parse_reply(struct slice head, struct buffer *onward);
