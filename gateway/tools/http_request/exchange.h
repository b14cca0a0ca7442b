/* One request and its reply, through libcurl: sent at most once, to a checked address. */
#pragma once

#include "base/url.h"
#include "sandbox/egress/rules.h"

#define EXCHANGE_HEADERS_LIMIT (64 * KIB)

/* Everything is borrowed. */
struct exchange_request {
    const struct url *url;
    const char *method;
    struct slice header_lines; /* "Name: value\n" each */
    const struct slice *body;  /* or NULL */
    const struct egress_rules *rules;
    size_t body_limit;   /* of the reply, after decompression */
    int64_t deadline_ms; /* by the steady clock */
    int cancel_fd;       /* or -1 */
};

/* How far it got. */
enum exchange_stage {
    EXCHANGE_UNSENT = 0,
    EXCHANGE_REFUSED, /* unsent, because the rules permit none of the host's addresses */
    EXCHANGE_UNANSWERED,
    EXCHANGE_BROKEN_OFF, /* the status and headers came, and not all of the body */
    EXCHANGE_ANSWERED,   /* in full, or up to the limit */
};

struct exchange_reply {
    enum exchange_stage stage;
    struct error cause; /* short of EXCHANGE_ANSWERED; holds nothing that the server sent */
    bool cancelled;
    long status;
    struct buffer header_lines; /* as they came, without the status line */
    struct buffer body;
};

void exchange_reply_release(struct exchange_reply *reply);
#define AUTO_REPLY CLEANUP(exchange_reply_release)

/* Fills a zeroed reply. For any thread. */
void exchange_run(const struct exchange_request *request, struct exchange_reply *reply);
