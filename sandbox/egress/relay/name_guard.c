#include "sandbox/egress/relay/name_guard.h"

#include "sandbox/egress/parse/http_parse.h"
#include "sandbox/egress/parse/tls_hello.h"

#define REPLY_HEAD_LIMIT (128 * KIB)
#define SERVER_HELLO_START_SIZE 64
#define BUFFER_LIMIT (4 * (REPLY_HEAD_LIMIT + NAME_GUARD_CHUNK_LIMIT))

struct name_guard name_guard_make(const struct host *host, uint16_t port, bool is_for_proxy)
{
    return (struct name_guard){
        .to_server = buffer_make(BUFFER_LIMIT),
        .to_client = buffer_make(BUFFER_LIMIT),
        .protocol = is_for_proxy ? PROTOCOL_HTTP : PROTOCOL_UNKNOWN,
        .host = *host,
        .port = port,
        .is_for_proxy = is_for_proxy,
        .stage = is_for_proxy ? GUARD_HEAD : GUARD_OPENING,
        .held = buffer_make(BUFFER_LIMIT),
        .reply = buffer_make(BUFFER_LIMIT),
    };
}

void name_guard_relax(struct name_guard *guard)
{
    guard->is_relaxed = true;
    guard->stage = guard->is_for_proxy ? GUARD_HEAD : GUARD_OPEN;
}

void name_guard_release(struct name_guard *guard)
{
    buffer_release(&guard->to_server);
    buffer_release(&guard->to_client);
    buffer_release(&guard->held);
    buffer_release(&guard->reply);
}

static void drop_start(struct buffer *buffer, size_t count)
{
    if (count >= buffer->length) {
        buffer_release(buffer);
    } else if (count > 0) {
        memmove(buffer->data, buffer->data + count, buffer->length - count);
        buffer_truncate(buffer, buffer->length - count);
    }
}

/* Lets the server have the first `end` bytes that are held. */
static void pass(struct name_guard *guard, size_t end)
{
    buffer_append(&guard->to_server,
                  slice_from(slice_upto(buffer_slice(&guard->held), end), guard->passed));
    guard->passed = end > guard->passed ? end : guard->passed;
}

static void forget(struct name_guard *guard, size_t count)
{
    drop_start(&guard->held, count);
    guard->passed -= count < guard->passed ? count : guard->passed;
}

static void pass_and_forget(struct name_guard *guard, size_t count)
{
    pass(guard, count);
    forget(guard, count);
}

static void pass_unread(struct name_guard *guard)
{
    const size_t count = guard->unread < guard->held.length ? guard->unread : guard->held.length;
    pass_and_forget(guard, count);
    guard->unread -= count;
}

static void read_opening(struct name_guard *guard)
{
    static const enum guard_stage STAGES[] = {
        [PROTOCOL_UNKNOWN] = GUARD_OPENING,
        [PROTOCOL_TLS] = GUARD_HELLO,
        [PROTOCOL_HTTP] = GUARD_HEAD,
        [PROTOCOL_OTHER] = GUARD_STARTTLS,
    };
    guard->protocol = protocol_of(buffer_slice(&guard->held));
    guard->stage = STAGES[guard->protocol];
    if (guard->stage == GUARD_OPENING) {
        pass(guard, guard->held.length);
    }
}

static void find_starttls(struct name_guard *guard)
{
    if (protocol_find_starttls(&guard->starttls, buffer_slice(&guard->held))) {
        pass_and_forget(guard, guard->starttls.at);
        guard->protocol = PROTOCOL_TLS;
        guard->stage = GUARD_HELLO;
        return;
    }
    pass(guard, guard->held.length);
    if (guard->held.length >= STARTTLS_WINDOW) {
        guard->stage = GUARD_OPEN;
    }
}

/* Until the server has accepted the first hello, it may ask for a second and go by that. */
static enum status read_records(struct name_guard *guard, struct error *error)
{
    for (pass_unread(guard); guard->held.length >= TLS_RECORD_HEADER_SIZE; pass_unread(guard)) {
        const struct slice held = buffer_slice(&guard->held);
        if (guard->has_hello && held.data[0] != TLS_HANDSHAKE) {
            guard->unread = tls_record_size(held);
            continue;
        }
        struct tls_hello hello;
        TRY(tls_hello_read(held, &hello, error));
        if (hello.size == 0) {
            break;
        }
        /* Many database and mail clients send no name, and their servers need none. */
        TRY(tls_hello_check_name(&hello, &guard->host, guard->starttls.at > 0, error));
        guard->unread = hello.size;
        if (guard->has_hello) {
            guard->stage = GUARD_OPEN;
            guard->awaits_reply = false;
            break;
        }
        guard->has_hello = true;
        guard->awaits_reply = true;
    }
    return STATUS_OK;
}

static enum status read_head(struct name_guard *guard, struct error *error)
{
    const struct slice held = slice_upto(buffer_slice(&guard->held), HTTP_HEAD_LIMIT);
    size_t start = 0; /* servers pass over empty lines */
    while (start < held.length && (held.data[start] == '\r' || held.data[start] == '\n')) {
        start++;
    }
    const struct slice rest = slice_from(held, start);
    const struct slice head = slice_upto(rest, http_head_size(rest));
    if (head.length == 0) {
        return held.length < HTTP_HEAD_LIMIT
                   ? STATUS_OK
                   : fail(error, STATUS_TOO_LARGE, "the headers are over %zu bytes",
                          HTTP_HEAD_LIMIT);
    }
    struct proxy_request request = {
        .takes_any_host = guard->is_relaxed, .host = guard->host, .port = guard->port};
    AUTO_BUFFER struct buffer onward = buffer_make(BUFFER_LIMIT);
    if (guard->is_for_proxy) {
        TRY(http_parse_request(head, &request, &onward, error));
    } else {
        buffer_append(&onward, slice_upto(held, start));
        TRY(http_parse_direct_request(head, &request, &onward, error));
    }
    /* What has passed is a part of the request line, which stays as it is. */
    buffer_append(&guard->to_server, slice_from(buffer_slice(&onward), guard->passed));
    forget(guard, start + head.length);
    guard->unread = request.body_bytes;
    guard->wants_upgrade = request.wants_upgrade;
    guard->awaits_reply = true;
    guard->stage = GUARD_BODY;
    return STATUS_OK;
}

static enum status step(struct name_guard *guard, struct error *error)
{
    switch (guard->stage) {
    case GUARD_OPENING:
        read_opening(guard);
        break;
    case GUARD_STARTTLS:
        find_starttls(guard);
        break;
    case GUARD_HELLO:
        return read_records(guard, error);
    case GUARD_HEAD:
        return read_head(guard, error);
    case GUARD_BODY:
        pass_unread(guard);
        if (guard->unread == 0) {
            guard->stage = guard->wants_upgrade ? GUARD_UPGRADE : GUARD_SHUT;
        }
        break;
    case GUARD_UPGRADE:
        if (guard->held.length > HTTP_HEAD_LIMIT) {
            return fail(error, STATUS_MALFORMED, "the client did not wait for its upgrade");
        }
        break;
    case GUARD_SHUT:
        forget(guard, guard->held.length);
        break;
    case GUARD_OPEN:
        pass_and_forget(guard, guard->held.length);
        break;
    }
    return STATUS_OK;
}

static enum status advance(struct name_guard *guard, struct error *error)
{
    enum guard_stage before = GUARD_OPENING;
    do {
        before = guard->stage;
        TRY(step(guard, error));
    } while (guard->stage != before);
    return buffer_check(&guard->to_server, error);
}

enum status name_guard_from_client(struct name_guard *guard, struct slice bytes,
                                   struct error *error)
{
    buffer_append(&guard->held, bytes);
    TRY(buffer_check(&guard->held, error));
    return advance(guard, error);
}

static void read_server_hello(struct name_guard *guard, struct slice bytes)
{
    buffer_append(&guard->to_client, bytes);
    buffer_append(&guard->reply, slice_upto(bytes, SERVER_HELLO_START_SIZE));
    if (tls_server_has_accepted(buffer_slice(&guard->reply))) {
        guard->stage = GUARD_OPEN;
    }
    guard->awaits_reply =
        guard->stage != GUARD_OPEN && guard->reply.length < SERVER_HELLO_START_SIZE;
}

static enum status read_reply(struct name_guard *guard, struct slice bytes, struct error *error)
{
    buffer_append(&guard->reply, bytes);
    TRY(buffer_check(&guard->reply, error));
    struct slice rest = buffer_slice(&guard->reply);
    enum http_reply kind = HTTP_REPLY_INTERIM;
    for (size_t size = 0; kind == HTTP_REPLY_INTERIM && (size = http_head_size(rest)) > 0;) {
        kind = http_parse_reply(slice_upto(rest, size), &guard->to_client);
        rest = slice_from(rest, size);
    }
    if (kind == HTTP_REPLY_INTERIM) {
        drop_start(&guard->reply, guard->reply.length - rest.length);
        return rest.length <= REPLY_HEAD_LIMIT
                   ? STATUS_OK
                   : fail(error, STATUS_UNAVAILABLE, "the reply's headers are over %zu bytes",
                          REPLY_HEAD_LIMIT);
    }
    buffer_append(&guard->to_client, rest);
    buffer_release(&guard->reply);
    if (guard->wants_upgrade) {
        guard->stage = kind == HTTP_REPLY_UPGRADE ? GUARD_OPEN : GUARD_BODY;
    }
    guard->wants_upgrade = false;
    guard->awaits_reply = false;
    return STATUS_OK;
}

enum status name_guard_from_server(struct name_guard *guard, struct slice bytes,
                                   struct error *error)
{
    if (!guard->awaits_reply) {
        buffer_append(&guard->to_client, bytes);
        return buffer_check(&guard->to_client, error);
    }
    if (guard->protocol == PROTOCOL_TLS) {
        read_server_hello(guard, bytes);
    } else {
        TRY(read_reply(guard, bytes, error));
    }
    TRY(buffer_check(&guard->to_client, error));
    return advance(guard, error);
}

uint64_t name_guard_client_allowance(const struct name_guard *guard)
{
    if (guard->stage == GUARD_OPEN) {
        return UINT64_MAX;
    }
    return guard->stage == GUARD_BODY ? guard->unread : 0;
}

uint64_t name_guard_server_allowance(const struct name_guard *guard)
{
    return guard->awaits_reply ? 0 : UINT64_MAX;
}

void name_guard_client_passed(struct name_guard *guard, size_t count)
{
    if (guard->stage == GUARD_BODY) {
        guard->unread -= count;
    }
}

bool name_guard_awaits_client(const struct name_guard *guard)
{
    return guard->stage == GUARD_HEAD || (guard->stage == GUARD_HELLO && !guard->has_hello);
}
