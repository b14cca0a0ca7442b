/*
 * Reads the head of a request to an inspected host. No I/O.
 *
 * None of the client's bytes go on as they are: the server gets a new head, made of what was
 * decided. What two servers could read in two ways is refused.
 */
#pragma once

#include "base/json.h"
#include "base/url.h"
#include "sandbox/egress/inspect/inspect.h"

#define REQUEST_HEAD_LIMIT (64 * KIB)
#define REQUEST_LONGEST_METHOD 32

/* Begin with zeros. Of a head that is refused, `method` and `url` are filled if they were read. */
struct request_head {
    char method[REQUEST_LONGEST_METHOD + 1]; /* in upper case */
    struct url url;
    json_t *headers; /* {name: value}, without those of one hop. Repeated ones are joined */

    bool has_body; /* though it may be empty */
    bool is_chunked;
    uint64_t body_bytes; /* unless it is chunked */

    bool is_http_1_0;
    bool is_last; /* of its connection */
    bool expects_continue;
    bool wants_upgrade; /* and would not go on in HTTP/1.1 */
};

void request_head_release(struct request_head *head);
#define AUTO_REQUEST_HEAD CLEANUP(request_head_release)

/* `text` ends with its empty line. STATUS_FORBIDDEN if it names another host or port. */
MUST_CHECK enum status request_head_parse(struct slice text,
                                          const struct inspected_connection *connection,
                                          struct request_head *head, struct error *error);

/* The value, whatever the name's case; empty if there is none. */
struct slice request_head_find(const struct request_head *head, const char *name);

/* False once the first bytes show another protocol, whose client would wait for an answer. */
bool request_head_may_start(struct slice start);
