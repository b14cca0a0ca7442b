#include "sandbox/egress/relay/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "sandbox/egress/socket_wait.h"

/*
 * A flow borrows a pipe only while it has bytes in it. There are few, since a user whose pipes hold
 * too much in all gets tiny ones in every other program too.
 */
#define PIPE_COUNT 4
#define PIPE_SIZE (256 * KIB)

/* The stack of each connection's thread keeps what it has touched. */
#define CHUNK_SIZE (8 * KIB)

struct spare_pipe {
    atomic_bool is_taken;
    bool is_made;
    int ends[2];
};

static struct spare_pipe pipes[PIPE_COUNT];

/* One direction. It reads only once all that it read before is written. */
struct flow {
    int from_fd;
    int to_fd;
    bool is_upward;
    struct name_guard *guard;
    struct buffer *waiting; /* the guard's */
    size_t written;
    struct spare_pipe *pipe;
    size_t piped;
    bool is_blocked; /* it has left bytes unread that the other side had no room for */
    bool has_ended;
    bool source_broke;
    bool target_is_gone;
    bool target_broke;
};

static struct spare_pipe *borrow_pipe(void)
{
    for (struct spare_pipe *pipe = pipes; pipe < pipes + PIPE_COUNT; pipe++) {
        if (atomic_exchange(&pipe->is_taken, true)) {
            continue;
        }
        if (!pipe->is_made && pipe2(pipe->ends, O_NONBLOCK | O_CLOEXEC) == 0) {
            pipe->is_made = true;
            fcntl(pipe->ends[1], F_SETPIPE_SZ, (int)PIPE_SIZE);
        }
        if (pipe->is_made) {
            return pipe;
        }
        pipe->is_taken = false;
    }
    return NULL;
}

static void return_pipe(struct flow *flow)
{
    struct spare_pipe *pipe = TAKE(flow->pipe);
    if (pipe == NULL) {
        return;
    }
    if (flow->piped > 0) { /* no other connection may get these */
        close(pipe->ends[0]);
        close(pipe->ends[1]);
        pipe->is_made = false;
        flow->piped = 0;
    }
    pipe->is_taken = false;
}

static bool is_writing(const struct flow *flow)
{
    return flow->piped > 0 || flow->waiting->length > 0;
}

/* These two take what a call gave, and say whether it moved any bytes. */
static bool did_read(struct flow *flow, ssize_t count)
{
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) {
        flow->has_ended = true;
        flow->source_broke |= count < 0;
        if (!flow->source_broke) {
            shutdown(flow->to_fd, SHUT_WR);
        }
    }
    return count > 0;
}

static bool did_write(struct flow *flow, ssize_t count)
{
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
        flow->has_ended = true;
        flow->target_is_gone = true;
        flow->target_broke = errno != EPIPE; /* which follows an orderly close */
    }
    return count > 0;
}

static void write_waiting(struct flow *flow)
{
    if (flow->piped > 0) {
        ssize_t count =
            splice(flow->pipe->ends[0], NULL, flow->to_fd, NULL, flow->piped, SPLICE_F_NONBLOCK);
        flow->piped -= did_write(flow, count) ? (size_t)count : 0;
    } else if (flow->waiting->length > 0) {
        struct slice rest = slice_from(buffer_slice(flow->waiting), flow->written);
        ssize_t count = send(flow->to_fd, rest.data, rest.length, MSG_NOSIGNAL);
        flow->written += did_write(flow, count) ? (size_t)count : 0;
        if (flow->written == flow->waiting->length) {
            buffer_release(flow->waiting);
            flow->written = 0;
        }
    }
    if (flow->piped == 0 || flow->has_ended) {
        return_pipe(flow);
    }
}

/* Without a pipe, what the other side does not take stays unread, so nothing is kept here. */
static size_t copy(struct flow *flow, uint64_t allowance)
{
    const size_t size = allowance < PIPE_SIZE / 4 ? allowance : PIPE_SIZE / 4;
    AUTO_FREE char *chunk = malloc(size);
    ssize_t seen = chunk == NULL ? -1 : recv(flow->from_fd, chunk, size, MSG_PEEK);
    if (!did_read(flow, seen)) {
        return 0;
    }
    ssize_t sent = send(flow->to_fd, chunk, (size_t)seen, MSG_NOSIGNAL);
    flow->is_blocked = sent < seen;
    if (!did_write(flow, sent)) {
        return 0;
    }
    if (recv(flow->from_fd, chunk, (size_t)sent, MSG_TRUNC) != sent) {
        flow->has_ended = true;
        flow->source_broke = true;
    }
    return (size_t)sent;
}

static size_t pass_unseen(struct flow *flow, uint64_t allowance)
{
    flow->pipe = borrow_pipe();
    if (flow->pipe != NULL) {
        ssize_t count = splice(flow->from_fd, NULL, flow->pipe->ends[1], NULL,
                               allowance < PIPE_SIZE ? allowance : PIPE_SIZE, SPLICE_F_NONBLOCK);
        if (count > 0 || (count < 0 && errno != EAGAIN)) {
            flow->piped = did_read(flow, count) ? (size_t)count : 0;
            return flow->piped;
        }
        /* Only recv() tells the end from urgent data, at which splice() stops too. */
        return_pipe(flow);
    }
    return copy(flow, allowance);
}

static enum status read_more(struct flow *flow, struct error *error)
{
    struct name_guard *guard = flow->guard;
    const uint64_t allowance =
        flow->is_upward ? name_guard_client_allowance(guard) : name_guard_server_allowance(guard);
    if (allowance > 0) {
        const size_t count = pass_unseen(flow, allowance);
        name_guard_client_passed(guard, flow->is_upward ? count : 0);
        return STATUS_OK;
    }
    char chunk[CHUNK_SIZE];
    ssize_t count = recv(flow->from_fd, chunk, sizeof chunk, 0);
    if (!did_read(flow, count)) {
        return STATUS_OK;
    }
    const struct slice bytes = slice_make(chunk, (size_t)count);
    return flow->is_upward ? name_guard_from_client(guard, bytes, error)
                           : name_guard_from_server(guard, bytes, error);
}

/* The target is always watched, so that a quiet flow ends when that is reset. */
static void state_interest(const struct flow *flow, struct pollfd *source, struct pollfd *target)
{
    const bool needs_room = is_writing(flow) || flow->is_blocked;
    *source = (struct pollfd){flow->has_ended || needs_room ? -1 : flow->from_fd, POLLIN, 0};
    *target = (struct pollfd){flow->has_ended ? -1 : flow->to_fd, needs_room ? POLLOUT : 0, 0};
}

static enum status advance(struct flow *flow, const struct pollfd *source,
                           const struct pollfd *target, struct error *error)
{
    if ((target->revents & (POLLERR | POLLHUP)) != 0) {
        flow->has_ended = true;
        flow->target_is_gone = true;
        return_pipe(flow);
    } else if (source->revents != 0 || target->revents != 0) {
        flow->is_blocked = false;
        TRY(is_writing(flow) ? STATUS_OK : read_more(flow, error));
        write_waiting(flow);
    }
    return STATUS_OK;
}

/* For poll(). The first time that the guard waits for the client sets the deadline. */
static int time_left(const struct relay *relay, int64_t *deadline_ms)
{
    if (!name_guard_awaits_client(relay->guard)) {
        return -1;
    }
    const int64_t now_ms = clock_steady_ms();
    *deadline_ms = *deadline_ms == 0 ? now_ms + relay->head_ms : *deadline_ms;
    return *deadline_ms > now_ms ? (int)(*deadline_ms - now_ms) : 0;
}

static enum status carry(const struct relay *relay, struct flow *up, struct flow *down,
                         struct error *error)
{
    int64_t deadline_ms = 0;
    while (!up->has_ended || !down->has_ended) {
        struct pollfd interests[4];
        state_interest(up, &interests[0], &interests[1]);
        state_interest(down, &interests[2], &interests[3]);
        const int left_ms = time_left(relay, &deadline_ms);
        if (left_ms == 0) {
            return fail(error, STATUS_MALFORMED, "the %s took too long to arrive",
                        relay->guard->protocol == PROTOCOL_TLS ? "TLS ClientHello" : "headers");
        }
        if (poll(interests, COUNT_OF(interests), left_ms) < 0 && errno != EINTR) {
            return fail_errno(error, "cannot wait for the connection");
        }
        const bool had_ended = up->has_ended;
        TRY(advance(up, &interests[0], &interests[1], error));
        /* A server that refuses an upload midway may still have said why, so this goes on. */
        down->source_broke |= up->target_broke;
        TRY(advance(down, &interests[2], &interests[3], error));
        up->source_broke |= down->target_broke;
        if (up->has_ended && !had_ended && relay->on_sent != NULL) {
            relay->on_sent(relay->listener);
        }
    }
    return STATUS_OK;
}

enum status relay_run(const struct relay *relay, bool *is_broken, struct error *error)
{
    struct name_guard *guard = relay->guard;
    CLEANUP(return_pipe)
    struct flow up = {.from_fd = relay->client_fd,
                      .to_fd = relay->server_fd,
                      .is_upward = true,
                      .guard = guard,
                      .waiting = &guard->to_server};
    CLEANUP(return_pipe)
    struct flow down = {.from_fd = relay->server_fd,
                        .to_fd = relay->client_fd,
                        .guard = guard,
                        .waiting = &guard->to_client};
    const enum status status = carry(relay, &up, &down, error);
    /* A reset also tells a side that only writes that nobody reads. */
    if (up.source_broke || down.target_is_gone) {
        socket_abort(relay->server_fd);
    }
    *is_broken = down.source_broke || up.target_is_gone;
    return status;
}
