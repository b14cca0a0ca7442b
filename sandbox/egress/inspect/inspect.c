#include "sandbox/egress/inspect/inspect.h"

#include "sandbox/egress/inspect/exchange.h"
#include "sandbox/egress/inspect/git_push.h"
#include "sandbox/egress/parse/http_head.h"

#define HANDSHAKE_LIMIT_MS MINUTE_MS /* a client may be busy with hundreds of others */
#define IDLE_LIMIT_MS (10 * MINUTE_MS)
#define CONTINUE "HTTP/1.1 100 Continue\r\n\r\n"
#define PROBE_REPLY \
    "HTTP/1.1 200 OK\r\nContent-Type: " GIT_PUSH_RESULT_TYPE "\r\nContent-Length: 0\r\n\r\n"

static void exchange_release(struct exchange *exchange)
{
    exchange->stream->stop_fd = -1;
    question_release(&exchange->question);
    request_body_release(&exchange->body);
    request_head_release(&exchange->head);
}

static void refuse_connection(const struct proxy *proxy,
                              const struct inspected_connection *connection, struct error *reason)
{
    const struct host_label label = host_label_of(&connection->host, connection->port);
    error_prefix(reason, "%s", label.text);
    host_log_refuse(proxy->host_log, &label, reason->message);
}

static void list_request(struct exchange *exchange)
{
    exchange->listed = request_log_open(&exchange->proxy->host_log->requests, exchange->head.method,
                                        exchange->head.url.text);
}

static bool refuse(struct exchange *exchange, int http_status, const char *reason)
{
    exchange_record(exchange, 0, reason);
    exchange_answer_error(exchange, http_status, reason);
    return false;
}

/* False if none comes. Some clients put an empty line after a body. */
static bool await_request(struct client_stream *stream)
{
    struct error ignored;
    for (bool has_skipped = false;;) {
        if (!has_skipped && slice_starts_with(stream->input, "\r\n")) {
            stream->input = slice_from(stream->input, strlen("\r\n"));
            has_skipped = true;
        } else if (stream->input.length > 0 && !slice_is(stream->input, "\r")) {
            return true;
        } else if (client_stream_read_more(stream, clock_steady_ms() + IDLE_LIMIT_MS, &ignored) !=
                   STATUS_OK) {
            return false;
        }
    }
}

static enum status read_head(struct exchange *exchange, struct error *error)
{
    struct client_stream *stream = exchange->stream;
    int64_t deadline_ms = clock_steady_ms() + PROXY_HEAD_MS;
    size_t size = 0;
    while ((size = http_head_size(slice_upto(stream->input, REQUEST_HEAD_LIMIT))) == 0) {
        if (stream->input.length >= REQUEST_HEAD_LIMIT) {
            return fail(error, STATUS_TOO_LARGE, "the headers are over %zu bytes",
                        REQUEST_HEAD_LIMIT);
        }
        if (!request_head_may_start(stream->input)) {
            size = stream->input.length;
            break;
        }
        enum status status = client_stream_read_more(stream, deadline_ms, error);
        TRY(status == STATUS_OK ? status
                                : fail_within(error, status, "the headers are incomplete"));
    }
    struct slice text = slice_upto(stream->input, size);
    stream->input = slice_from(stream->input, size);
    return request_head_parse(text, stream->connection, &exchange->head, error);
}

static bool refuse_head(struct exchange *exchange, enum status status, struct error *reason)
{
    int http_status = status == STATUS_TOO_LARGE ? 431 : exchange_status_of(exchange, status);
    if (exchange->head.url.text != NULL) {
        list_request(exchange);
    } else {
        refuse_connection(exchange->proxy, exchange->stream->connection, reason);
    }
    return refuse(exchange, http_status, reason->message);
}

static enum status ask(struct exchange *exchange, struct error *error)
{
    const struct request_head *head = &exchange->head;
    AUTO_JSON json_t *args = NULL;
    TRY(json_yield(&args,
                   json_pack("{ss ss sO*}", "method", head->method, "url", head->url.text,
                             "headers", json_object_size(head->headers) > 0 ? head->headers : NULL),
                   error));
    TRY(git_push_describe(head, buffer_slice(&exchange->body.start), args, error));
    TRY(request_body_describe(&exchange->body, args, error));
    const struct question_subject subject = {
        .args = args,
        .lacks_body = !exchange->body.is_read,
        .client_fd = exchange->stream->connection->client_fd,
        .client_port = exchange->stream->connection->client_port,
        .on_held = request_log_hold,
        .listener = exchange->listed,
    };
    question_ask(&exchange->proxy->line, &subject, &exchange->question);
    return STATUS_OK;
}

static enum status decide(struct exchange *exchange, struct error *error)
{
    const struct answer *answer = &exchange->question.answer;
    TRY(ask(exchange, error));
    if (answer->kind != ANSWER_NEEDS_BODY) {
        return STATUS_OK;
    }
    TRY(request_body_spool(&exchange->body, answer->body_fd, answer->body_limit, error));
    TRY(ask(exchange, error));
    return answer->kind != ANSWER_NEEDS_BODY
               ? STATUS_OK
               : fail(error, STATUS_SYSTEM, "the gateway asked for the body twice");
}

static enum status read_start_of_body(struct exchange *exchange, struct error *error)
{
    TRY(exchange->head.expects_continue
            ? client_stream_write(exchange->stream, slice_of(CONTINUE), error)
            : STATUS_OK);
    return request_body_read_start(&exchange->body, error);
}

/* False if the connection cannot take another. */
static bool serve_request(struct exchange *exchange)
{
    struct error error;
    enum status status = read_head(exchange, &error);
    if (status != STATUS_OK) {
        return refuse_head(exchange, status, &error);
    }
    list_request(exchange);
    if (exchange->head.wants_upgrade) {
        return refuse(exchange, 426,
                      "Requests to this host are inspected, so a connection cannot be upgraded to "
                      "WebSocket or another protocol. Use plain HTTP requests.");
    }
    status = read_start_of_body(exchange, &error);
    if (status == STATUS_OK &&
        git_push_is_probe(&exchange->head, buffer_slice(&exchange->body.start))) {
        request_log_forget(TAKE(exchange->listed));
        return client_stream_write(exchange->stream, slice_of(PROBE_REPLY), &error) == STATUS_OK &&
               !exchange->head.is_last;
    }
    status = status == STATUS_OK ? decide(exchange, &error) : status;
    if (status != STATUS_OK) {
        return refuse(exchange, exchange_status_of(exchange, status), error.message);
    }
    const struct answer *answer = &exchange->question.answer;
    return answer->kind == ANSWER_PASS || answer->kind == ANSWER_SEND
               ? exchange_forward(exchange)
               : refuse(exchange, answer->http_status, answer->reason.message);
}

static void serve_requests(const struct proxy *proxy, struct client_stream *stream)
{
    AUTO_HTTP_CLIENT struct http_client server = {0};
    for (bool goes_on = true; goes_on;) {
        struct exchange exchange = {
            .proxy = proxy,
            .stream = stream,
            .server = &server,
            .patience_ms = EXCHANGE_PATIENCE_MS,
            .question = QUESTION_NONE,
        };
        exchange.body = request_body_make(stream, &exchange.head);
        goes_on = serve_request(&exchange);
        exchange_release(&exchange);
        goes_on = goes_on && await_request(stream);
    }
}

/*
 * A client that pins a certificate leaves without a word. So does a pool that has a connection to
 * spare, but that one was not alone.
 */
bool inspect_serve(const struct proxy *proxy, const struct inspected_connection *connection)
{
    static atomic_uint begun;
    static atomic_uint ended;
    const unsigned ended_before = ended;
    begun++;
    struct error error;
    AUTO_CLIENT_STREAM struct client_stream stream = {0};
    const enum status status = client_stream_open(&stream, connection, proxy->authority,
                                                  clock_steady_ms() + HANDSHAKE_LIMIT_MS, &error);
    if (status == STATUS_OK && await_request(&stream)) {
        serve_requests(proxy, &stream);
    } else if (status != STATUS_OK && status != STATUS_NOT_FOUND) {
        refuse_connection(proxy, connection, &error);
    } else if (connection->is_tls && !stream.has_timed_out && begun == ended_before + 1) {
        error_set(&error, "the client saw the sandbox's certificate, and left without a "
                          "request. " CLIENT_STREAM_TRUST_ADVICE);
        refuse_connection(proxy, connection, &error);
    }
    ended++;
    return status != STATUS_OK || !stream.is_broken;
}
