#include "sandbox/egress/inspect/git_push.h"

#define ZLIB_CONST
#include <zlib.h>

#include "base/encoding.h"
#include "base/text.h"

#define COMMANDS_LIMIT (256 * KIB)
#define PACKET_PREFIX_SIZE 4
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define SHA1_SIZE ((size_t)20)
#define SHA256_SIZE ((size_t)32)

static bool is_push(const struct request_head *head)
{
    return strcmp(head->method, "POST") == 0 &&
           slice_ends_with(slice_of(head->url.path), "/git-receive-pack");
}

bool git_push_is_probe(const struct request_head *head, struct slice whole_body)
{
    return is_push(head) && slice_is(whole_body, "0000");
}

/* As much as can be unpacked, since the start of a body breaks off anywhere. */
static enum status unpack(struct slice packed, struct buffer *out, bool *is_whole,
                          struct error *error)
{
    z_stream stream = {
        .next_in = (const Bytef *)packed.data,
        .avail_in = (uInt)packed.length,
        .next_out = (Bytef *)buffer_extend(out, COMMANDS_LIMIT),
        .avail_out = COMMANDS_LIMIT,
    };
    if (stream.next_out == NULL || inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) {
        return fail_memory(error);
    }
    int result = inflate(&stream, Z_SYNC_FLUSH);
    buffer_truncate(out, stream.total_out);
    *is_whole &= result == Z_STREAM_END && stream.avail_in == 0;
    inflateEnd(&stream);
    return result == Z_MEM_ERROR ? fail_memory(error) : STATUS_OK;
}

/* An id of zeros stands for no commit, and is left out. */
static enum status put_id(json_t *ref, const char *key, struct slice id, struct error *error)
{
    static const unsigned char ZEROS[SHA256_SIZE];
    unsigned char bytes[SHA256_SIZE] = {0};
    if (!hex_decode(id, bytes, SHA1_SIZE) && !hex_decode(id, bytes, SHA256_SIZE)) {
        return STATUS_MALFORMED;
    }
    return memcmp(bytes, ZEROS, sizeof bytes) == 0 ? STATUS_OK
                                                   : json_put(ref, key, json_from_bytes(id), error);
}

/* "OLD NEW NAME", and after a NUL the client's capabilities. */
static enum status add_command(json_t *refs, struct slice packet, struct error *error)
{
    if (slice_starts_with(packet, "shallow ")) {
        return STATUS_OK;
    }
    struct slice name;
    struct slice old_id;
    struct slice new_id;
    packet.length -= slice_ends_with(packet, "\n");
    slice_cut(&packet, '\0', &name);
    if (!slice_cut(&name, ' ', &old_id) || !slice_cut(&name, ' ', &new_id) || name.length == 0 ||
        !text_is_valid(name)) {
        return STATUS_MALFORMED;
    }
    AUTO_JSON json_t *ref = json_object();
    TRY(json_put(ref, "name", json_from_bytes(name), error));
    TRY(put_id(ref, "old", old_id, error));
    TRY(put_id(ref, "new", new_id, error));
    return json_push(refs, TAKE(ref), error);
}

static enum status add_option(json_t *options, struct slice packet, struct error *error)
{
    packet.length -= slice_ends_with(packet, "\n");
    return text_is_valid(packet) && memchr(packet.data, '\0', packet.length) == NULL
               ? json_push(options, json_from_bytes(packet), error)
               : STATUS_MALFORMED;
}

typedef enum status packet_reader(json_t *list, struct slice packet, struct error *error);

/* Each packet starts with its whole size in four hex digits, and 0000 ends a list of them. */
static enum status read_packets(struct slice *rest, packet_reader *add, json_t *list,
                                struct error *error)
{
    while (!slice_starts_with(*rest, "0000")) {
        unsigned char bytes[2];
        if (!hex_decode(slice_upto(*rest, PACKET_PREFIX_SIZE), bytes, sizeof bytes)) {
            return STATUS_MALFORMED;
        }
        size_t size = (size_t)bytes[0] << 8 | bytes[1];
        if (size <= PACKET_PREFIX_SIZE || size > rest->length) {
            return STATUS_MALFORMED;
        }
        TRY(add(list, slice_from(slice_upto(*rest, size), PACKET_PREFIX_SIZE), error));
        *rest = slice_from(*rest, size);
    }
    *rest = slice_from(*rest, PACKET_PREFIX_SIZE);
    return STATUS_OK;
}

/* Options stand between the commands and the pack, and can make a server merge or skip checks. */
static enum status read_push(struct slice rest, bool is_whole, json_t *args, struct error *error)
{
    AUTO_JSON json_t *refs = json_array();
    AUTO_JSON json_t *options = json_array();
    TRY(read_packets(&rest, add_command, refs, error));
    if (!slice_starts_with(rest, "PACK") && (rest.length > 0 || !is_whole)) {
        TRY(read_packets(&rest, add_option, options, error));
    }
    if (json_array_size(refs) == 0) {
        return STATUS_OK;
    }
    TRY(json_put(args, "refs", TAKE(refs), error));
    return json_array_size(options) == 0 ? STATUS_OK
                                         : json_put(args, "push_options", TAKE(options), error);
}

enum status git_push_describe(const struct request_head *head, struct slice body, json_t *args,
                              struct error *error)
{
    struct slice coding = request_head_find(head, "content-encoding");
    bool is_packed = slice_is(coding, "gzip") || slice_is(coding, "x-gzip");
    if (!is_push(head) || (coding.length > 0 && !is_packed)) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer unpacked = buffer_make(COMMANDS_LIMIT);
    bool is_whole = body.length < COMMANDS_LIMIT;
    body = slice_upto(body, COMMANDS_LIMIT);
    if (is_packed) {
        TRY(unpack(body, &unpacked, &is_whole, error));
        body = buffer_slice(&unpacked);
    }
    enum status status = read_push(body, is_whole, args, error);
    return status_is_fault(status) ? status : STATUS_OK;
}
