#include "sandbox/ipc/wire.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <sys/socket.h>

union fd_space {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct wire_fds))];
};

static enum status send_all(int socket_fd, struct slice bytes, int flags, struct error *error)
{
    while (bytes.length > 0) {
        ssize_t count = send(socket_fd, bytes.data, bytes.length, MSG_NOSIGNAL | flags);
        if (count < 0 && errno != EINTR) {
            return fail_errno(error, "cannot send a message");
        }
        bytes = slice_from(bytes, count < 0 ? 0 : (size_t)count);
    }
    return STATUS_OK;
}

static enum status receive_all(int socket_fd, void *bytes, size_t size, struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(socket_fd, (char *)bytes + done, size - done, 0);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return fail(error, STATUS_UNAVAILABLE, "the other process went away or fell silent");
        }
        done += count < 0 ? 0 : (size_t)count;
    }
    return STATUS_OK;
}

static enum status send_message(int socket_fd, const json_t *message, size_t limit_bytes, int flags,
                                struct error *error)
{
    uint32_t length = 0;
    AUTO_BUFFER struct buffer frame = buffer_make(sizeof length + limit_bytes);
    buffer_append(&frame, slice_make(&length, sizeof length));
    json_append(&frame, message);
    TRY(buffer_check(&frame, error));
    length = (uint32_t)(frame.length - sizeof length);
    memcpy(frame.data, &length, sizeof length);
    return send_all(socket_fd, buffer_slice(&frame), flags, error);
}

enum status wire_send(int socket_fd, const json_t *message, size_t limit_bytes, struct error *error)
{
    return send_message(socket_fd, message, limit_bytes, 0, error);
}

enum status wire_receive(int socket_fd, size_t limit_bytes, json_t **message, struct error *error)
{
    uint32_t length = 0;
    TRY(receive_all(socket_fd, &length, sizeof length, error));
    if (length > limit_bytes) {
        return fail(error, STATUS_TOO_LARGE, "a message is longer than %zu bytes", limit_bytes);
    }
    AUTO_FREE char *text = malloc((size_t)length + 1);
    if (text == NULL) {
        return fail_memory(error);
    }
    TRY(receive_all(socket_fd, text, length, error));
    return json_parse_stored(slice_make(text, length), message, error);
}

void wire_partial_release(struct wire_partial *partial)
{
    free(partial->text);
    *partial = (struct wire_partial){0};
}

/* Into the `size` bytes of a part that begins at `start` in the message. */
static enum status receive_part(int socket_fd, char *part, size_t start, size_t size,
                                size_t *received, struct error *error)
{
    if (*received >= start + size) {
        return STATUS_OK;
    }
    const size_t done = *received - start;
    ssize_t count = TEMP_FAILURE_RETRY(recv(socket_fd, part + done, size - done, MSG_DONTWAIT));
    if (count == 0 || (count < 0 && errno != EAGAIN)) {
        return fail(error, count < 0 && errno == ECONNRESET ? STATUS_CONFLICT : STATUS_UNAVAILABLE,
                    "the other process went away");
    }
    *received += count < 0 ? 0 : (size_t)count;
    return STATUS_OK;
}

enum status wire_receive_more(int socket_fd, size_t limit_bytes, struct wire_partial *partial,
                              bool *is_whole, struct error *error)
{
    const size_t head = sizeof partial->length;
    *is_whole = false;
    TRY(receive_part(socket_fd, (char *)&partial->length, 0, head, &partial->received, error));
    if (partial->received < head) {
        return STATUS_OK;
    }
    if (partial->length > limit_bytes) {
        return fail(error, STATUS_TOO_LARGE, "a message is longer than %zu bytes", limit_bytes);
    }
    if (partial->text == NULL && (partial->text = malloc((size_t)partial->length + 1)) == NULL) {
        return fail_memory(error);
    }
    TRY(receive_part(socket_fd, partial->text, head, partial->length, &partial->received, error));
    *is_whole = partial->received == head + partial->length;
    return STATUS_OK;
}

enum status wire_partial_parse(struct wire_partial *partial, json_t **message, struct error *error)
{
    enum status status =
        json_parse_stored(slice_make(partial->text, partial->length), message, error);
    wire_partial_release(partial);
    return status;
}

void wire_fds_close(struct wire_fds *fds)
{
    for (size_t index = 0; index < WIRE_MOST_FDS; index++) {
        fd_close(&fds->items[index]);
    }
}

static enum status send_packet(int socket_fd, struct slice packet, struct wire_fds fds, int flags,
                               struct error *error)
{
    size_t count = 0;
    while (count < WIRE_MOST_FDS && fds.items[count] >= 0) {
        count++;
    }
    union fd_space space = {.bytes = {0}};
    struct iovec part = {(void *)packet.data, packet.length};
    struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
    if (count > 0) {
        space.header.cmsg_level = SOL_SOCKET;
        space.header.cmsg_type = SCM_RIGHTS;
        space.header.cmsg_len = CMSG_LEN(count * sizeof(int));
        memcpy(space.bytes + CMSG_LEN(0), fds.items, count * sizeof(int));
        message.msg_control = &space;
        message.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    if (TEMP_FAILURE_RETRY(sendmsg(socket_fd, &message, MSG_NOSIGNAL | flags)) < 0) {
        return fail_errno(error, "cannot send a message");
    }
    return STATUS_OK;
}

enum status wire_send_packet(int socket_fd, struct slice packet, struct wire_fds fds,
                             struct error *error)
{
    return send_packet(socket_fd, packet, fds, 0, error);
}

enum status wire_send_at_once(int socket_fd, const json_t *message, size_t limit_bytes,
                              int passed_fd, struct error *error)
{
    TRY(send_message(socket_fd, message, limit_bytes, MSG_DONTWAIT, error));
    return passed_fd < 0 ? STATUS_OK
                         : send_packet(socket_fd, slice_of("f"), (struct wire_fds){{passed_fd, -1}},
                                       MSG_DONTWAIT, error);
}

enum status wire_receive_packet(int socket_fd, void *packet, size_t size, struct wire_fds *fds,
                                struct error *error)
{
    union fd_space space = {.bytes = {0}};
    struct iovec part = {packet, size};
    struct msghdr message = {.msg_iov = &part,
                             .msg_iovlen = 1,
                             .msg_control = &space,
                             .msg_controllen = CMSG_LEN(sizeof *fds)};
    ssize_t count = TEMP_FAILURE_RETRY(recvmsg(socket_fd, &message, MSG_CMSG_CLOEXEC));
    /* Even an empty packet can bring some, which must then be closed. */
    if (count >= 0 && space.header.cmsg_level == SOL_SOCKET &&
        space.header.cmsg_type == SCM_RIGHTS) {
        memcpy(fds->items, space.bytes + CMSG_LEN(0), space.header.cmsg_len - CMSG_LEN(0));
    }
    if (count <= 0) {
        return fail(error, STATUS_UNAVAILABLE, "the other process went away");
    }
    if ((size_t)count != size || (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC)) != 0) {
        return fail(error, STATUS_MALFORMED, "a message arrived in part");
    }
    return STATUS_OK;
}

bool wire_await(int fd, int64_t timeout_ms)
{
    struct pollfd watched = {.fd = fd, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&watched, 1, timeout_ms > INT_MAX ? -1 : (int)timeout_ms)) > 0;
}
