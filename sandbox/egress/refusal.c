#include "sandbox/egress/refusal.h"

#include <sys/socket.h>

/* A record with one alert, which is fatal: access_denied. */
static const char ACCESS_DENIED[] = {21, 3, 3, 0, 2, 2, 49};

static int http_status_of(enum status status)
{
    switch (status) {
    case STATUS_MALFORMED:
    case STATUS_INVALID:
        return 400;
    case STATUS_FORBIDDEN:
        return 403;
    case STATUS_TOO_LARGE:
        return 431;
    case STATUS_THROTTLED:
        return 503;
    default:
        return 502;
    }
}

/* The reason goes in the status line too: of a refused tunnel, most clients show no more. */
void refusal_append_reply(struct buffer *reply, int http_status, const char *cause)
{
    struct error reason;
    error_set(&reason, "Assent's proxy: %s", cause);
    for (char *at = reason.message; *at != '\0'; at++) {
        if (*at < ' ' || *at > '~') {
            *at = '?';
        }
    }
    buffer_printf(reply,
                  "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %zu\r\n"
                  "Connection: close\r\n\r\n%s\n",
                  http_status, reason.message, strlen(reason.message) + 1, reason.message);
}

bool refusal_send(int client_fd, enum protocol protocol, enum status status,
                  const struct error *cause)
{
    if (protocol == PROTOCOL_HTTP) {
        AUTO_BUFFER struct buffer reply = buffer_make(REFUSAL_REPLY_LIMIT);
        refusal_append_reply(&reply, http_status_of(status), cause->message);
        send(client_fd, buffer_text(&reply), reply.length, MSG_NOSIGNAL);
        return true;
    }
    return protocol == PROTOCOL_TLS && !status_is_fault(status) &&
           send(client_fd, ACCESS_DENIED, sizeof ACCESS_DENIED, MSG_NOSIGNAL) > 0;
}
