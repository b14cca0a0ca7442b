#include "gateway/pipeline/requests/answers.h"

#include <sys/socket.h>

#include "sandbox/egress/question/question_messages.h"
#include "sandbox/ipc/wire.h"

#define HTTP_BAD_REQUEST 400
#define HTTP_TOO_LARGE 413
#define HTTP_THROTTLED 429
#define HTTP_UNAVAILABLE 503

struct refusal refusal_of_failure(enum status status, const struct error *error)
{
    struct refusal refusal = {.http_status = HTTP_REFUSED};
    if (status_is_fault(status)) {
        refusal.http_status = HTTP_UNAVAILABLE;
    } else if (status == STATUS_MALFORMED || status == STATUS_INVALID) {
        refusal.http_status = HTTP_BAD_REQUEST;
    } else if (status == STATUS_TOO_LARGE) {
        refusal.http_status = HTTP_TOO_LARGE;
    } else if (status == STATUS_THROTTLED) {
        refusal.http_status = HTTP_THROTTLED;
    }
    error_set(&refusal.reason, "%s%s", error->message,
              slice_ends_with(slice_of(error->message), ".") ? "" : ".");
    return refusal;
}

static const char *reason_of(const struct action *action)
{
    return slice_of(json_get_text(action->gates[GATE_RUN].decision, "reason")).data;
}

static struct slice comment_of(const struct action *action)
{
    for (size_t at = action->vote_count; at > 0; at--) {
        if (!action->votes[at - 1].approves) {
            return slice_of(action->votes[at - 1].comment);
        }
    }
    return slice_of(action->stop_comment);
}

struct refusal refusal_of_action(const struct action *action)
{
    struct refusal refusal = {.http_status = HTTP_REFUSED};
    const char *id = action->id.text;
    const struct slice comment = comment_of(action);
    const char *lead = comment.length > 0 ? " The comment: " : "";
    if (action->status == ACTION_REJECTED) {
        error_set(&refusal.reason, "a person rejected it (%s).%s%.*s", id, lead,
                  SLICE_PRINT(comment));
    } else if (action->status == ACTION_EXPIRED) {
        error_set(&refusal.reason, "it expired before it was approved (%s).", id);
    } else {
        const char *why = action->cause != NULL             ? action->cause
                          : action->status == ACTION_DENIED ? reason_of(action)
                                                            : "";
        error_set(&refusal.reason, "it was not sent (%s is %s).%s%s%s%.*s", id,
                  ACTION_STATUS_NAMES[action->status], why[0] == '\0' ? "" : " ", why, lead,
                  SLICE_PRINT(comment));
    }
    return refusal;
}

/* Not a 5xx or a 429, which many clients would send again at once, and be held again. */
struct refusal refusal_of_waiting(const char *action, bool is_gateway_stopping)
{
    struct refusal refusal = {.http_status = HTTP_REFUSED};
    error_set(
        &refusal.reason,
        "it still waits for approval as %s%s, so it was not sent. Once that is approved, send the "
        "same again.",
        action, is_gateway_stopping ? ", and the gateway is stopping" : "");
    return refusal;
}

/* Takes over the message. */
static enum status tell(int socket_fd, json_t *message, int passed_fd, struct error *error)
{
    AUTO_JSON json_t *told = message;
    return told == NULL
               ? fail_memory(error)
               : wire_send_at_once(socket_fd, told, ANSWER_MESSAGE_LIMIT, passed_fd, error);
}

static void tell_or_cut_off(int socket_fd, json_t *message)
{
    struct error ignored;
    if (tell(socket_fd, message, -1, &ignored) != STATUS_OK) {
        shutdown(socket_fd, SHUT_RDWR);
    }
}

void answer_refuse(int socket_fd, const struct refusal *refusal, const char *action)
{
    tell_or_cut_off(socket_fd, json_pack("{si si ss ss}", "kind", ANSWER_REFUSE, "status",
                                         refusal->http_status, "reason", refusal->reason.message,
                                         "action", action));
}

void answer_pass(int socket_fd, const char *action, const struct request_secrets *secrets)
{
    tell_or_cut_off(socket_fd, json_pack("{si ss sO*}", "kind", ANSWER_PASS, "action", action,
                                         "scrubbed", secrets->scrubbed));
}

void answer_held(int socket_fd, const struct action *action)
{
    struct error reason;
    error_set(&reason, "%s", reason_of(action));
    tell_or_cut_off(socket_fd, json_pack("{sb ss ss}", "held", true, "action", action->id.text,
                                         "reason", reason.message));
}

enum status answer_send(int socket_fd, const char *action, const struct request_secrets *secrets,
                        struct error *error)
{
    return tell(socket_fd,
                json_pack("{si ss sO* sO*}", "kind", ANSWER_SEND, "action", action, "headers",
                          secrets->headers, "scrubbed", secrets->scrubbed),
                -1, error);
}

enum status answer_needs_body(int socket_fd, int body_fd, int64_t limit_bytes, struct error *error)
{
    return tell(
        socket_fd,
        json_pack("{si sI}", "kind", ANSWER_NEEDS_BODY, "body_limit", (json_int_t)limit_bytes),
        body_fd, error);
}
