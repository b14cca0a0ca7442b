/* Asks the gateway about a connection as a whole. Parallel ones to a host share one question. */
#pragma once

#include "sandbox/egress/proxy.h"

struct connection_subject {
    struct host_label label;
    bool is_unlisted; /* if not, the host is inspected and this connection cannot be */
    int client_fd;
    uint16_t client_port;
};

/* Blocks while people are asked. STATUS_FORBIDDEN, with the gateway's reason, unless it is open. */
MUST_CHECK enum status connection_question_ask(const struct proxy *proxy,
                                               const struct connection_subject *subject,
                                               struct error *error);
