/* Bounded messages and descriptors over Unix sockets. Whatever arrives is untrusted. */
#pragma once

#include "base/json.h"

#define WIRE_JOB_LIMIT (128 * MIB)
#define WIRE_MOST_FDS 2

/* A message is its length in four bytes, then JSON. A failed send has not sent all of it. */
MUST_CHECK enum status wire_send(int socket_fd, const json_t *message, size_t limit_bytes,
                                 struct error *error);
MUST_CHECK enum status wire_receive(int socket_fd, size_t limit_bytes, json_t **message,
                                    struct error *error);

/*
 * For whoever must wait for no peer: the message fails if it does not fit in the socket. Unless
 * `passed_fd` is -1, a packet of one byte follows with that.
 */
MUST_CHECK enum status wire_send_at_once(int socket_fd, const json_t *message, size_t limit_bytes,
                                         int passed_fd, struct error *error);

/* A message that is on its way in. All zeros at first. */
struct wire_partial {
    uint32_t length;
    size_t received; /* of that, and then of the text */
    char *text;
};

void wire_partial_release(struct wire_partial *partial);

/*
 * Takes what has come of it, and never waits. STATUS_UNAVAILABLE once the peer is gone; but
 * STATUS_CONFLICT if it has gone without reading all that it was sent.
 */
MUST_CHECK enum status wire_receive_more(int socket_fd, size_t limit_bytes,
                                         struct wire_partial *partial, bool *is_whole,
                                         struct error *error);

/* Once it is whole. Leaves `partial` ready for the next. */
MUST_CHECK enum status wire_partial_parse(struct wire_partial *partial, json_t **message,
                                          struct error *error);

/* Descriptors that travel with a packet; -1 from the first unused place on. */
struct wire_fds {
    int items[WIRE_MOST_FDS];
};

#define WIRE_NO_FDS ((struct wire_fds){{-1, -1}})

void wire_fds_close(struct wire_fds *fds);
#define AUTO_WIRE_FDS CLEANUP(wire_fds_close)

/* For SOCK_SEQPACKET. The sender keeps its descriptors. */
MUST_CHECK enum status wire_send_packet(int socket_fd, struct slice packet, struct wire_fds fds,
                                        struct error *error);

/* STATUS_UNAVAILABLE once the peer is gone; STATUS_MALFORMED unless exactly `size` bytes came. */
MUST_CHECK enum status wire_receive_packet(int socket_fd, void *packet, size_t size,
                                           struct wire_fds *fds, struct error *error);

/* Whether there is something to read, or the peer has gone, within the time; -1 waits for ever. */
bool wire_await(int fd, int64_t timeout_ms);
