/* Waiting on the proxy's sockets, which do not block. Deadlines are on the steady clock. */
#pragma once

#include "base/buffer.h"

/* False once the deadline has passed. */
bool socket_wait(int fd, short events, int64_t deadline_ms);

/*
 * Waits until more has come than `seen` holds, and puts it all there, up to the buffer's limit. It
 * stays unread. False at the deadline, at that limit, or if no more can come.
 */
bool socket_peek_more(int fd, struct buffer *seen, int64_t deadline_ms);

/* Drops bytes that have been peeked at. */
bool socket_skip(int fd, size_t count);

/* Whether the peer has closed its side. */
bool socket_has_hung_up(int fd);

/* Small writes leave at once, and a peer that is gone is noticed however quiet the line. */
void socket_tune(int fd);

/* Closing with unread bytes resets the connection, and the peer could lose what it was sent. */
void socket_linger(int fd);

/* Makes closing it a reset, so that the peer does not take a broken stream for a whole one. */
void socket_abort(int fd);
