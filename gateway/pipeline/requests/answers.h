/* What a proxy is told, as sandbox/egress/question/question_messages.h has it. Nothing here waits.
 */
#pragma once

#include "approvals/model/action.h"
#include "gateway/config/code_secrets.h"

#define HTTP_REFUSED 403

struct refusal {
    int http_status;
    struct error reason; /* a sentence that an agent can act on */
};

struct refusal refusal_of_failure(enum status status, const struct error *error);

/* For one that has ended without being sent. */
struct refusal refusal_of_action(const struct action *action);

/* For one that is still pending. */
struct refusal refusal_of_waiting(const char *action, bool is_gateway_stopping);

/* `action` may be empty. A proxy that does not take one of these three is cut off. */
void answer_refuse(int socket_fd, const struct refusal *refusal, const char *action);
void answer_pass(int socket_fd, const char *action, const struct request_secrets *secrets);
void answer_held(int socket_fd, const struct action *action);

MUST_CHECK enum status answer_send(int socket_fd, const char *action,
                                   const struct request_secrets *secrets, struct error *error);
MUST_CHECK enum status answer_needs_body(int socket_fd, int body_fd, int64_t limit_bytes,
                                         struct error *error);
