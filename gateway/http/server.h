/* The HTTP server: a few threads. A request that waits is suspended and holds none. */
#pragma once

#include <microhttpd.h>

#include "gateway/http/request.h"

#define HTTP_BODY_LIMIT (8 * MIB)

/*
 * Loads the certificate, or makes sure that none is needed, then binds and listens. Completes
 * `listen` with its scheme, and for a port of 0, with the one that was given out.
 */
MUST_CHECK enum status http_listen(const struct config *config, struct config_listen *listen,
                                   int *fd, struct error *error);

/* Takes over the listening socket. */
MUST_CHECK enum status http_server_start(const struct http_parts *parts,
                                         const struct services *services, int listener,
                                         struct http_server **server, struct error *error);

struct http_load {
    int open_requests;
    unsigned connection_limit;
};

struct http_load http_server_load(const struct http_server *server);

/* Call about once a second: hangs up on clients that take too long to send a request. */
void http_server_drop_slow_clients(struct http_server *server);

/* Answers the requests in progress, which must no longer be waiting, then frees the server. */
void http_server_stop(struct http_server *server);

/* Counts work that the server must outlast. False once the server is stopping. */
bool http_server_note_pause(struct http_server *server);
void http_server_note_resume(struct http_server *server);

/* For request.c. Suspending fails once the server is stopping; resuming gives up the request. */
MUST_CHECK bool http_server_suspend(struct request *request);
void http_server_resume(struct request *request);

/* For request.c: answers 503, and allocates nothing. */
enum MHD_Result http_server_reply_without_memory(struct http_server *server,
                                                 struct MHD_Connection *connection);
