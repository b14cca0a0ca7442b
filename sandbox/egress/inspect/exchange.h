/* One request on an inspected connection, from its head to the end of its reply. */
#pragma once

#include "sandbox/egress/inspect/reply.h"
#include "sandbox/egress/inspect/request_body.h"
#include "sandbox/egress/proxy.h"

/* For the head of a server's reply, since the last byte that it took. Models think for minutes. */
#define EXCHANGE_PATIENCE_MS (10 * MINUTE_MS)

/* It must stay in place. */
struct exchange {
    /* The connection's. */
    const struct proxy *proxy;
    struct client_stream *stream;
    struct http_client *server;
    int64_t patience_ms;

    struct request_head head;
    struct request_body body;
    struct question question;
    struct open_request *listed; /* in the request log, until it is closed there */
};

/*
 * Sends a request that the gateway has let through, and passes its reply on. False if the
 * connection cannot take another request. It has then answered the client, if it could.
 */
bool exchange_forward(struct exchange *exchange);

/* Answers in the server's place, and says that the connection ends. It records nothing. */
void exchange_answer_error(struct exchange *exchange, int http_status, const char *reason);

/* Takes it off the open requests. `refusal` is NULL unless it was refused. */
void exchange_record(struct exchange *exchange, int server_status, const char *refusal);

/* The HTTP status for a failure to read or store the request. */
int exchange_status_of(const struct exchange *exchange, enum status status);
