#include "sandbox/egress/inspect/exchange.h"

#include "sandbox/egress/parse/http_head.h"
#include "sandbox/egress/refusal.h"

void exchange_answer_error(struct exchange *exchange, int http_status, const char *reason)
{
    struct error ignored;
    AUTO_BUFFER struct buffer reply = buffer_make(REFUSAL_REPLY_LIMIT);
    refusal_append_reply(&reply, http_status, reason);
    if (strcmp(exchange->head.method, "HEAD") == 0) {
        buffer_truncate(&reply, http_head_size(buffer_slice(&reply)));
    }
    exchange->stream->stop_fd = -1;
    client_stream_write(exchange->stream, buffer_slice(&reply), &ignored);
}

void exchange_record(struct exchange *exchange, int server_status, const char *refusal)
{
    request_log_close(
        &exchange->proxy->host_log->requests, TAKE(exchange->listed),
        &(struct request_end){server_status, exchange->question.answer.action, refusal});
}

int exchange_status_of(const struct exchange *exchange, enum status status)
{
    if (exchange->stream->has_timed_out) {
        return 408;
    }
    if (status_is_fault(status)) {
        return 503;
    }
    if (status == STATUS_TOO_LARGE) {
        return 413;
    }
    return status == STATUS_FORBIDDEN ? 403 : 400;
}
