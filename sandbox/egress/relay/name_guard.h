/*
 * Keeps a connection that is not inspected to the host that was allowed, since one address may
 * serve many. TLS must name that host. Plain HTTP is one request, with that host's name. No I/O.
 *
 * It is given what each side sends, and says what the other is to get. Bytes are held back only
 * within a ClientHello or an HTTP head, so no other protocol waits.
 */
#pragma once

#include "base/host.h"
#include "sandbox/egress/parse/protocol.h"

#define NAME_GUARD_CHUNK_LIMIT (32 * KIB) /* that is given in one call */

enum guard_stage {
    GUARD_OPENING = 0,
    GUARD_STARTTLS, /* another protocol, which may yet change to TLS */
    GUARD_HELLO,
    GUARD_HEAD,
    GUARD_BODY,
    GUARD_UPGRADE, /* what follows the request waits for the server to agree */
    GUARD_SHUT,    /* what follows the request is dropped */
    GUARD_OPEN,
};

struct name_guard {
    /* The caller sends these on, and empties them. */
    struct buffer to_server;
    struct buffer to_client;
    enum protocol protocol;

    struct host host;
    uint16_t port;
    bool is_for_proxy;
    bool is_relaxed;
    enum guard_stage stage;
    struct buffer held; /* the client's bytes that are still being read */
    size_t passed;      /* how many of those are in `to_server` already */
    uint64_t unread;    /* what is left of a body, or of a record that is no hello */
    struct starttls_search starttls;
    bool has_hello;
    bool wants_upgrade;
    bool awaits_reply;
    struct buffer reply; /* the server's first bytes after a hello or a request */
};

/* `is_for_proxy`: the client starts with a request for an absolute URL. */
struct name_guard name_guard_make(const struct host *host, uint16_t port, bool is_for_proxy);

/* For a server of code's own, which may be told any name. */
void name_guard_relax(struct name_guard *guard);

void name_guard_release(struct name_guard *guard);
#define AUTO_NAME_GUARD CLEANUP(name_guard_release)

/* After a failure, nothing more may be sent to the server. */
MUST_CHECK enum status name_guard_from_client(struct name_guard *guard, struct slice bytes,
                                              struct error *error);
MUST_CHECK enum status name_guard_from_server(struct name_guard *guard, struct slice bytes,
                                              struct error *error);

/* How many of that side's next bytes may go past without being given. */
uint64_t name_guard_client_allowance(const struct name_guard *guard);
uint64_t name_guard_server_allowance(const struct name_guard *guard);

/* Tells it that so many of the client's have. */
void name_guard_client_passed(struct name_guard *guard, size_t count);

/* Whether the client is midway through a first ClientHello or a head. */
bool name_guard_awaits_client(const struct name_guard *guard);
