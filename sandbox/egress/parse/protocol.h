/* Which protocol a client speaks, by its first bytes. No I/O. */
#pragma once

#include "base/buffer.h"

/* How far into another protocol a change to TLS is looked for. */
#define STARTTLS_WINDOW (16 * KIB)

enum protocol {
    PROTOCOL_UNKNOWN = 0, /* as yet: no server can act on these bytes as TLS or HTTP */
    PROTOCOL_TLS,
    PROTOCOL_HTTP, /* version 1, or something that a lenient server would take for it */
    PROTOCOL_OTHER,
};

/* More bytes change the answer only if it is PROTOCOL_UNKNOWN. */
enum protocol protocol_of(struct slice first_bytes);

/*
 * A server that answers without reading a body takes it for the next request, which no rule has
 * seen. False if the body is empty or plainly begins with no method, as JSON and forms do.
 */
bool protocol_could_be_request(struct slice start_of_body);

/* Begin with zeros. */
struct starttls_search {
    size_t at;
    bool is_announced;
};

/*
 * Whether another protocol has changed to TLS, and then `search->at` is where. It knows PostgreSQL,
 * MySQL, LDAP, and those that say STARTTLS or the like. Each call gives all the bytes so far.
 */
bool protocol_find_starttls(struct starttls_search *search, struct slice first_bytes);
