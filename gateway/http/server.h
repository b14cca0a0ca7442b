/* The HTTP server: a few threads over epoll. A request that waits is suspended and holds none. */
#pragma once

#include "gateway/gateway.h"

#define HTTP_BODY_LIMIT (8 * MIB)

/* Binds and listens. A port of 0 is replaced with the one that was given out. */
MUST_CHECK enum status http_listen(struct config_listen *listen, int *fd, struct error *error);

/* Takes over the listening socket. */
MUST_CHECK enum status http_server_start(struct gateway *gateway, int listener,
                                         struct http_server **server, struct error *error);

/* Call about once a second: hangs up on clients that take too long to send a request. */
void http_server_drop_slow_clients(struct http_server *server);

/* Answers the requests in progress, which must no longer be waiting, then frees the server. */
void http_server_stop(struct http_server *server);

/* For request.c: counts suspended connections. False once the server is stopping. */
bool http_server_note_pause(struct http_server *server);
void http_server_note_resume(struct http_server *server);

/* For request.c: frees the body, and with it that much of its caller's ration. */
struct request;
void http_server_release_body(struct request *request);
