/* Sends a request that was let through, and passes its reply on as it comes. */
#include <poll.h>
#include <pthread.h>

#include "base/http_header.h"
#include "sandbox/egress/inspect/exchange.h"
#include "sandbox/egress/parse/protocol.h"
#include "sandbox/egress/trust/upstream_trust.h"

#define BATCH_SIZE (256 * KIB)
#define BATCH_PATIENCE_MS 1

/* A client that has closed its side may still be reading, or may be gone. */
#define HALF_CLOSED_PATIENCE_MS (10 * SECOND_MS)

struct forwarding {
    struct exchange *exchange;
    struct scrubber scrubber;
    struct reply reply;
    bool is_action;
    bool is_last;
    int64_t last_progress_ms;

    /* Why it was broken off on this side, and the status that says so; or 0. */
    int failure_status;
    struct error failure;
};

static void forwarding_release(struct forwarding *forwarding)
{
    reply_release(&forwarding->reply);
    scrubber_release(&forwarding->scrubber);
}

/* Takes the outcome of a call that was given `&forwarding->failure`. */
static bool goes_on(struct forwarding *forwarding, enum status status, int http_status)
{
    if (status != STATUS_OK) {
        forwarding->failure_status = http_status;
    }
    return status == STATUS_OK;
}

static enum status connect_to_server(void *context, int *fd, struct error *error)
{
    struct forwarding *forwarding = context;
    const struct exchange *exchange = forwarding->exchange;
    const struct url *url = &exchange->head.url;
    enum status status = proxy_connect(exchange->proxy, &url->host, url->port, fd, error);
    if (!goes_on(forwarding, status, status == STATUS_FORBIDDEN ? 403 : 502)) {
        forwarding->failure = *error;
    }
    return status;
}

static X509_STORE *authorities(void *context)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static X509_STORE *store;
    struct forwarding *forwarding = context;
    pthread_mutex_lock(&lock);
    if (store == NULL) {
        int fd = forwarding->exchange->proxy->trusted_fd;
        goes_on(forwarding, upstream_trust_load(fd, &store, &forwarding->failure), 502);
    }
    X509_STORE *loaded = store;
    pthread_mutex_unlock(&lock);
    return loaded;
}

static enum status flush(struct forwarding *forwarding, struct error *error)
{
    struct buffer *out = &forwarding->reply.out;
    TRY(buffer_check(out, error));
    enum status status =
        client_stream_write(forwarding->exchange->stream, buffer_slice(out), error);
    buffer_reset(out);
    return status;
}

static ssize_t give_body(void *context, char *room, size_t size)
{
    struct forwarding *forwarding = context;
    struct exchange *exchange = forwarding->exchange;
    size_t count = 0;
    /* This may wait for a client that waits for the reply so far. */
    enum status status = flush(forwarding, &forwarding->failure);
    if (status == STATUS_OK) {
        status = request_body_give(&exchange->body, room, size, &count, &forwarding->failure);
    }
    forwarding->last_progress_ms = clock_steady_ms();
    return goes_on(forwarding, status, exchange_status_of(exchange, status)) ? (ssize_t)count : -1;
}

static bool take_head(void *context)
{
    struct forwarding *forwarding = context;
    struct exchange *exchange = forwarding->exchange;
    const struct http_client_response *response = &exchange->server->response;
    if (forwarding->is_action) {
        question_report_answered(&exchange->question, (int)response->status);
    }
    exchange_record(exchange, (int)response->status, NULL);
    forwarding->is_last = exchange->head.is_last || !exchange->body.is_read;
    forwarding->last_progress_ms = clock_steady_ms();
    return goes_on(forwarding,
                   reply_begin(&forwarding->reply, &exchange->head, response, forwarding->is_last,
                               &forwarding->failure),
                   502);
}

/* The newest piece is not written here, so that the end is reported before the client has it. */
static bool take_body(void *context, struct slice bytes)
{
    struct forwarding *forwarding = context;
    struct reply *reply = &forwarding->reply;
    struct error *error = &forwarding->failure;
    enum status status = STATUS_OK;
    if (reply->framing == REPLY_NOT_BEGUN) {
        status = fail(error, STATUS_UNAVAILABLE, "the server switched to another protocol");
    } else if (reply->out.length >= BATCH_SIZE) {
        status = flush(forwarding, error);
    }
    forwarding->last_progress_ms = clock_steady_ms();
    return goes_on(forwarding, status, 502) &&
           goes_on(forwarding, reply_add(reply, bytes, error), 502);
}

static bool has_client_left(const struct forwarding *forwarding, int64_t silence_ms)
{
    struct pollfd client = {.fd = forwarding->exchange->stream->connection->client_fd,
                            .events = POLLRDHUP};
    return poll(&client, 1, 0) > 0 && (forwarding->is_action || client.revents != POLLRDHUP ||
                                       silence_ms > HALF_CLOSED_PATIENCE_MS);
}

/* Comes before each wait, so nothing is held back. Once a reply has begun, it may rest for long. */
static bool is_wanted(void *context)
{
    struct forwarding *forwarding = context;
    struct error *error = &forwarding->failure;
    int64_t patience_ms = forwarding->exchange->patience_ms;
    int64_t silence_ms = clock_steady_ms() - forwarding->last_progress_ms;
    if (forwarding->reply.out.length > 0) {
        /* libcurl reads one TLS record a turn. Those that have come already are sent on together.
         */
        return (silence_ms <= BATCH_PATIENCE_MS &&
                http_client_has_input(forwarding->exchange->server)) ||
               goes_on(forwarding, flush(forwarding, error), 502);
    }
    if (has_client_left(forwarding, silence_ms)) {
        forwarding->exchange->stream->is_broken = true;
        return goes_on(forwarding, fail(error, STATUS_MALFORMED, "the client hung up"), 400);
    }
    return forwarding->reply.framing != REPLY_NOT_BEGUN || silence_ms <= patience_ms ||
           goes_on(forwarding,
                   fail(error, STATUS_UNAVAILABLE, "no reply came within %s",
                        clock_format_span(patience_ms).text),
                   504);
}

static bool is_replaced(json_t *replacements, const char *wanted)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (replacements, name, value) {
        if (header_text_is(slice_of(name), wanted)) {
            return true;
        }
    }
    return false;
}

static enum status list_headers(const struct forwarding *forwarding, struct buffer *lines,
                                struct error *error)
{
    json_t *replacements = forwarding->exchange->question.answer.headers;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (forwarding->exchange->head.headers, name, value) {
        if (!is_replaced(replacements, name) &&
            !(reply_is_scrubbed(&forwarding->reply) && header_asks_for_part(name))) {
            buffer_printf(lines, "%s: %s\n", name, json_string_value(value));
        }
    }
    json_object_foreach (replacements, name, value) {
        TRY(header_append(lines, name, json_slice(value), error));
    }
    return buffer_check(lines, error);
}

static enum status learn_secrets(struct forwarding *forwarding, struct error *error)
{
    const json_t *secrets = forwarding->exchange->question.answer.scrubbed;
    for (size_t at = 0; at < json_array_size(secrets); at++) {
        TRY(scrubber_add(&forwarding->scrubber, json_slice(json_array_get(secrets, at)).data,
                         error));
    }
    return STATUS_OK;
}

static enum status send_request(struct forwarding *forwarding, struct error *error)
{
    struct exchange *exchange = forwarding->exchange;
    const struct request_head *head = &exchange->head;
    AUTO_BUFFER struct buffer lines = buffer_make(MIB);
    TRY(learn_secrets(forwarding, error));
    TRY(list_headers(forwarding, &lines, error));
    bool only_reads = strcmp(head->method, "GET") == 0 || strcmp(head->method, "HEAD") == 0;
    const struct http_client_relayed relayed = {
        .may_resend = !forwarding->is_action && only_reads && !head->has_body,
        .is_last = protocol_could_be_request(buffer_slice(&exchange->body.start)),
        .unpacks = reply_is_scrubbed(&forwarding->reply),
        .connect = connect_to_server,
        .authorities = authorities,
        .give_body = head->has_body ? give_body : NULL,
        .body_bytes = request_body_size(&exchange->body),
        .take_head = take_head,
    };
    request_log_send(exchange->listed, exchange->question.answer.action);
    http_client_send(exchange->server,
                     &(struct http_client_request){
                         .peer = HTTP_PEER_CHOSEN_BY_CODE,
                         .method = head->method,
                         .url = head->url.text,
                         .header_lines = buffer_slice(&lines),
                         .context = forwarding,
                         .take_body = take_body,
                         .cancel_fd = forwarding->is_action ? &exchange->question.socket_fd : NULL,
                         .is_wanted = is_wanted,
                         .relayed = &relayed,
                     });
    return STATUS_OK;
}

static bool was_stopped(const struct forwarding *forwarding)
{
    struct pollfd stop = {.fd = forwarding->exchange->question.socket_fd, .events = POLLIN};
    return forwarding->is_action && poll(&stop, 1, 0) > 0;
}

static void explain_failure(struct forwarding *forwarding,
                            const struct http_client_response *response)
{
    struct error *failure = &forwarding->failure;
    if (was_stopped(forwarding)) {
        forwarding->failure_status = 403;
        error_set(failure, "it was stopped");
    } else if (forwarding->failure_status == 0) {
        forwarding->failure_status = response->failure == HTTP_FAILURE_TIMEOUT ? 504 : 502;
        error_set(failure, "%s",
                  response->detail[0] != '\0' ? response->detail
                  : response->stage == HTTP_STAGE_SENT && response->status_line.length == 0
                      ? "the server hung up, or does not speak HTTP"
                      : response->cause.message);
    }
}

/* Tells the gateway, the host log and the client, in that order. */
static void tell_of_failure(struct forwarding *forwarding, enum http_stage stage)
{
    struct exchange *exchange = forwarding->exchange;
    const struct host_label label =
        host_label_of(&exchange->head.url.host, exchange->head.url.port);
    if (forwarding->is_action && stage == HTTP_STAGE_UNSENT) {
        question_report_unsent(&exchange->question, forwarding->failure.message);
    } else if (forwarding->is_action) {
        /* A client may stop reading once it has what it wanted. */
        bool has_had_enough =
            stage == HTTP_STAGE_HEADERS && exchange->stream->is_broken && !was_stopped(forwarding);
        question_report_ended(&exchange->question,
                              has_had_enough ? NULL : forwarding->failure.message);
    }
    struct error cause = forwarding->failure;
    error_prefix(&cause,
                 stage == HTTP_STAGE_UNSENT ? "a request to %s was not sent"
                                            : "a request to %s broke off, and may have had effect",
                 label.text);
    bool is_refused = stage == HTTP_STAGE_UNSENT && forwarding->failure_status == 403;
    exchange_record(exchange, 0, is_refused ? forwarding->failure.message : NULL);
    if (forwarding->failure_status > 500 && !exchange->stream->is_broken &&
        exchange->server->response.failure != HTTP_FAILURE_ADDRESS) {
        host_log_unreached(exchange->proxy->host_log, &label, cause.message);
    }
    if (forwarding->reply.framing == REPLY_NOT_BEGUN) {
        exchange_answer_error(exchange, forwarding->failure_status, cause.message);
    } else if (flush(forwarding, &cause) == STATUS_OK) {
        exchange->stream->is_broken = true;
    }
}

bool exchange_forward(struct exchange *exchange)
{
    const struct answer *answer = &exchange->question.answer;
    CLEANUP(forwarding_release)
    struct forwarding forwarding = {
        .exchange = exchange,
        .is_action = answer->kind == ANSWER_SEND,
        .last_progress_ms = clock_steady_ms(),
    };
    struct error *error = &forwarding.failure;
    const struct http_client_response *response = &exchange->server->response;
    forwarding.reply =
        reply_make(json_array_size(answer->scrubbed) > 0 ? &forwarding.scrubber : NULL);
    exchange->stream->stop_fd = forwarding.is_action ? exchange->question.socket_fd : -1;
    if (!goes_on(&forwarding, send_request(&forwarding, error), 502)) {
        tell_of_failure(&forwarding, HTTP_STAGE_UNSENT);
        return false;
    }
    if (response->stage != HTTP_STAGE_COMPLETE ||
        !goes_on(&forwarding, reply_end(&forwarding.reply, error), 502)) {
        explain_failure(&forwarding, response);
        tell_of_failure(&forwarding, response->stage);
        return false;
    }
    exchange->stream->stop_fd = -1;
    if (forwarding.is_action) {
        question_report_ended(&exchange->question, NULL);
    }
    return flush(&forwarding, error) == STATUS_OK && !forwarding.is_last;
}
