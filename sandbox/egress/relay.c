#include "sandbox/egress/relay.h"

#include <errno.h>
#include <poll.h>

#define CHUNK_SIZE (64 * KIB)
#define FLOW_LIMIT (4 * CHUNK_SIZE)

/* One direction. It reads only once all that it read before is written. */
struct flow {
    int from_fd;
    int to_fd;
    struct buffer waiting;
    size_t written;
    uint64_t bytes_left;
    bool ended;
    bool awaits_head;
    struct buffer head; /* what has come of it so far */
};

static void flow_release(struct flow *flow)
{
    buffer_release(&flow->waiting);
    buffer_release(&flow->head);
}

static bool is_writing(const struct flow *flow)
{
    return flow->written < flow->waiting.length;
}

static bool is_reading(const struct flow *flow)
{
    return !is_writing(flow) && !flow->ended && flow->bytes_left > 0;
}

static bool take_heads(struct flow *flow, struct slice bytes)
{
    buffer_append(&flow->head, bytes);
    struct slice rest = buffer_slice(&flow->head);
    for (size_t size = 0; flow->awaits_head && (size = http_parse_head_size(rest)) > 0;) {
        flow->awaits_head = !http_parse_reply(slice_upto(rest, size), &flow->waiting);
        rest = slice_from(rest, size);
    }
    if (!flow->awaits_head) {
        buffer_append(&flow->waiting, rest);
    } else if (rest.length < flow->head.length) {
        memmove(flow->head.data, rest.data, rest.length);
        buffer_truncate(&flow->head, rest.length);
    }
    return flow->head.fault == STATUS_OK && (!flow->awaits_head || rest.length <= HTTP_HEAD_LIMIT);
}

static bool flow_read(struct flow *flow)
{
    char chunk[CHUNK_SIZE];
    size_t wanted = flow->bytes_left < sizeof chunk ? flow->bytes_left : sizeof chunk;
    ssize_t count = recv(flow->from_fd, chunk, wanted, 0);
    if (count < 0) {
        return errno == EAGAIN || errno == EINTR;
    }
    if (count == 0) {
        flow->ended = true;
        return shutdown(flow->to_fd, SHUT_WR) == 0;
    }
    flow->bytes_left -= (uint64_t)count;
    flow->written = 0;
    buffer_reset(&flow->waiting);
    if (!flow->awaits_head) {
        buffer_append(&flow->waiting, slice_make(chunk, (size_t)count));
    } else if (!take_heads(flow, slice_make(chunk, (size_t)count))) {
        return false;
    }
    return flow->waiting.fault == STATUS_OK;
}

static bool flow_write(struct flow *flow)
{
    struct slice rest = slice_from(buffer_slice(&flow->waiting), flow->written);
    ssize_t count = send(flow->to_fd, rest.data, rest.length, MSG_NOSIGNAL);
    if (count < 0) {
        return errno == EAGAIN || errno == EINTR;
    }
    flow->written += (size_t)count;
    return true;
}

static struct pollfd flow_interest(const struct flow *flow)
{
    if (is_writing(flow)) {
        return (struct pollfd){.fd = flow->to_fd, .events = POLLOUT};
    }
    return (struct pollfd){.fd = is_reading(flow) ? flow->from_fd : -1, .events = POLLIN};
}

static bool flow_advance(struct flow *flow)
{
    return (!is_reading(flow) || flow_read(flow)) && (!is_writing(flow) || flow_write(flow));
}

static struct flow flow_make(int from_fd, int to_fd, struct slice opening, uint64_t bytes_left)
{
    struct flow flow = {
        .from_fd = from_fd,
        .to_fd = to_fd,
        .waiting = buffer_make(FLOW_LIMIT),
        .bytes_left = bytes_left,
        .head = buffer_make(FLOW_LIMIT),
    };
    buffer_append(&flow.waiting, opening);
    return flow;
}

void relay_run(int client_fd, int server_fd, const struct relay_opening *opening)
{
    CLEANUP(flow_release)
    struct flow up = flow_make(client_fd, server_fd, opening->to_server, opening->upload_bytes);
    CLEANUP(flow_release)
    struct flow down = flow_make(server_fd, client_fd, opening->to_client, UINT64_MAX);
    down.awaits_head = !opening->is_tunnel;
    if (up.waiting.fault != STATUS_OK || down.waiting.fault != STATUS_OK) {
        return;
    }
    /* A tunnel stays open in one direction after the other has ended. */
    while (!down.ended || (opening->is_tunnel && !up.ended)) {
        struct pollfd interests[] = {flow_interest(&up), flow_interest(&down)};
        int ready = poll(interests, COUNT_OF(interests), (int)RELAY_IDLE_MS);
        if (ready == 0 || (ready < 0 && errno != EINTR)) {
            return;
        }
        if (interests[0].revents != 0 && !flow_advance(&up)) {
            /* A server that refuses an upload midway may still have said why. */
            up.ended = true;
            up.written = up.waiting.length;
            shutdown(server_fd, SHUT_WR);
        }
        if (interests[1].revents != 0 && !flow_advance(&down)) {
            return;
        }
    }
}
