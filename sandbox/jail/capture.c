#include "sandbox/jail/capture.h"

#include <errno.h>

#include "base/text.h"

#define LONGEST_CHARACTER 4

struct capture capture_make(size_t limit_bytes)
{
    return (struct capture){.kept = buffer_make(limit_bytes)};
}

void capture_release(struct capture *capture)
{
    buffer_release(&capture->kept);
}

static void keep_tail(struct capture *capture, struct slice bytes)
{
    const size_t size = sizeof capture->tail;
    struct slice fresh = slice_from(bytes, bytes.length > size ? bytes.length - size : 0);
    size_t old =
        capture->tail_length < size - fresh.length ? capture->tail_length : size - fresh.length;
    memmove(capture->tail, capture->tail + capture->tail_length - old, old);
    memcpy(capture->tail + old, fresh.data, fresh.length);
    capture->tail_length = old + fresh.length;
}

void capture_read(struct capture *capture, int *fd)
{
    static char chunk[64 * KIB];
    ssize_t count = TEMP_FAILURE_RETRY(read(*fd, chunk, sizeof chunk));
    if (count <= 0) {
        fd_close(fd);
        return;
    }
    struct slice bytes = slice_make(chunk, (size_t)count);
    size_t room = capture->kept.limit - capture->kept.length;
    buffer_append(&capture->kept, slice_upto(bytes, room));
    capture->has_dropped |= bytes.length > room;
    keep_tail(capture, bytes);
}

bool capture_tail_has(const struct capture *capture, const char *words)
{
    return memmem(capture->tail, capture->tail_length, words, strlen(words)) != NULL;
}

/* Drops the start of a character whose rest was cut off. */
static struct slice without_last_fragment(struct slice bytes)
{
    for (size_t back = 1; back < LONGEST_CHARACTER && back <= bytes.length; back++) {
        unsigned char byte = (unsigned char)bytes.data[bytes.length - back];
        size_t width = byte >= 0xF0 ? 4 : byte >= 0xE0 ? 3 : byte >= 0xC0 ? 2 : 1;
        if ((byte & 0xC0) != 0x80) {
            return slice_upto(bytes, width > back ? bytes.length - back : bytes.length);
        }
    }
    return bytes;
}

static bool is_utf8(struct slice bytes)
{
    while (bytes.length > 0) {
        uint32_t code_point = 0;
        size_t width = text_decode(bytes, &code_point);
        if (width == 0) {
            return false;
        }
        bytes = slice_from(bytes, width);
    }
    return true;
}

/* What is left of the limit once the other stream has had what it needs of its half. */
static size_t share_of(const struct capture *capture, const struct capture *other)
{
    size_t limit = capture->kept.limit;
    size_t half = limit / 2;
    return limit - (other->kept.length < half ? other->kept.length : half);
}

static bool is_cut(const struct capture *capture, size_t share)
{
    return capture->has_dropped || capture->kept.length > share;
}

static enum status put_stream(const struct capture *capture, size_t share, const char *text_key,
                              const char *bytes_key, json_t *result, struct error *error)
{
    TRY(buffer_check(&capture->kept, error));
    struct slice bytes = slice_upto(buffer_slice(&capture->kept), share);
    if (is_cut(capture, share)) {
        bytes = without_last_fragment(bytes);
    }
    TRY(json_put(result, text_key, json_from_bytes(bytes), error));
    return is_utf8(bytes) ? STATUS_OK
                          : json_put(result, bytes_key, json_from_base64_of(bytes), error);
}

enum status capture_report(const struct capture *out, const struct capture *err, json_t *result,
                           struct error *error)
{
    size_t out_share = share_of(out, err);
    size_t out_taken = out->kept.length < out_share ? out->kept.length : out_share;
    size_t err_share = err->kept.limit - out_taken;
    TRY(put_stream(out, out_share, "stdout", "stdout_base64", result, error));
    TRY(put_stream(err, err_share, "stderr", "stderr_base64", result, error));
    return json_put(result, "truncated",
                    json_boolean(is_cut(out, out_share) || is_cut(err, err_share)), error);
}
