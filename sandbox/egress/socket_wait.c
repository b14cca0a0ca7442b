#include "sandbox/egress/socket_wait.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

#include "base/clock.h"

#define LINGER_MS SECOND_MS
/* Many clients read nothing until they have sent all. */
#define LONGEST_LINGER_MS (30 * SECOND_MS)
#define DELIVERY_MS (10 * SECOND_MS)
#define PROBE_AFTER_SECONDS 60
#define PROBE_EVERY_SECONDS 30

static void set_option(int fd, int level, int name, int value)
{
    setsockopt(fd, level, name, &value, sizeof value);
}

bool socket_wait(int fd, short events, int64_t deadline_ms)
{
    for (int64_t left_ms = 0; (left_ms = deadline_ms - clock_steady_ms()) > 0;) {
        if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, (int)left_ms) > 0) {
            return true;
        }
    }
    return false;
}

static bool peek(int fd, struct buffer *seen)
{
    AUTO_FREE char *bytes = malloc(seen->limit);
    ssize_t count = bytes == NULL ? -1 : recv(fd, bytes, seen->limit, MSG_PEEK);
    if (count <= (ssize_t)seen->length) {
        return false;
    }
    buffer_append(seen, slice_from(slice_make(bytes, (size_t)count), seen->length));
    return seen->fault == STATUS_OK;
}

bool socket_peek_more(int fd, struct buffer *seen, int64_t deadline_ms)
{
    if (seen->length == seen->limit) {
        return false;
    }
    if (seen->length == 0) {
        return socket_wait(fd, POLLIN, deadline_ms) && peek(fd, seen);
    }
    set_option(fd, SOL_SOCKET, SO_RCVLOWAT, (int)seen->length + 1);
    const bool is_ready = socket_wait(fd, POLLIN, deadline_ms);
    set_option(fd, SOL_SOCKET, SO_RCVLOWAT, 1);
    return is_ready && peek(fd, seen);
}

bool socket_skip(int fd, size_t count)
{
    char ignored[4 * KIB];
    for (ssize_t skipped = 1; count > 0 && skipped > 0;) {
        skipped = recv(fd, ignored, count < sizeof ignored ? count : sizeof ignored, 0);
        count -= skipped > 0 ? (size_t)skipped : 0;
    }
    return count == 0;
}

bool socket_has_hung_up(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLRDHUP}, 1, 0) > 0;
}

void socket_tune(int fd)
{
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_AFTER_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_EVERY_SECONDS);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
}

void socket_linger(int fd)
{
    shutdown(fd, SHUT_WR);
    const int64_t deadline_ms = clock_steady_ms() + LONGEST_LINGER_MS;
    char ignored[16 * KIB];
    while (clock_steady_ms() < deadline_ms &&
           socket_wait(fd, POLLIN, clock_steady_ms() + LINGER_MS) &&
           recv(fd, ignored, sizeof ignored, 0) > 0) {
    }
}

void socket_abort(int fd)
{
    /* A reset drops what has not left yet. With this mark, the socket is writable once all has. */
    set_option(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
    socket_wait(fd, POLLOUT, clock_steady_ms() + DELIVERY_MS);
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
}
