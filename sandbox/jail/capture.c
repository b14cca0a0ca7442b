#include "sandbox/jail/capture.h"

#include <errno.h>

#include "base/text.h"

#define LONGEST_CHARACTER 4
#define LAST_WORDS_BYTES 512
#define TAIL_BYTES (4 * KIB)

struct capture capture_make(size_t limit_bytes, const struct scrubber *scrubber)
{
    const size_t margin = scrubber_margin(scrubber);
    return (struct capture){.scrubber = scrubber,
                            .limit_bytes = limit_bytes,
                            .kept = buffer_make(limit_bytes + margin),
                            .tail = buffer_make(TAIL_BYTES + margin)};
}

void capture_release(struct capture *capture)
{
    buffer_release(&capture->kept);
    buffer_release(&capture->tail);
}

static struct slice last_of(struct slice bytes, size_t count)
{
    return slice_from(bytes, bytes.length > count ? bytes.length - count : 0);
}

static void keep_tail(struct buffer *tail, struct slice bytes)
{
    const struct slice fresh = last_of(bytes, tail->limit);
    const struct slice old = last_of(buffer_slice(tail), tail->limit - fresh.length);
    if (old.length < tail->length) {
        memmove(tail->data, old.data, old.length);
        buffer_truncate(tail, old.length);
    }
    buffer_append(tail, fresh);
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
    capture->total_bytes += bytes.length;
    keep_tail(&capture->tail, bytes);
}

struct slice capture_tail(const struct capture *capture)
{
    return last_of(buffer_slice(&capture->tail), TAIL_BYTES);
}

bool capture_tail_has(const struct capture *capture, const char *words)
{
    struct slice last = last_of(capture_tail(capture), LAST_WORDS_BYTES);
    return memmem(last.data, last.length, words, strlen(words)) != NULL;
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
    size_t limit = capture->limit_bytes;
    size_t half = limit / 2;
    return limit - (other->kept.length < half ? other->kept.length : half);
}

static bool is_cut(const struct capture *capture, size_t share)
{
    return capture->total_bytes > share;
}

struct keys {
    const char *text;
    const char *encoded;
    const char *tail;
    const char *total;
};

/* A build's verdict and a test run's summary come last. */
static enum status put_tail(const struct capture *capture, size_t given, const struct keys *keys,
                            json_t *result, struct error *error)
{
    size_t left = capture->total_bytes - given;
    size_t most = capture->limit_bytes / 2;
    struct slice tail = last_of(capture_tail(capture), left < most ? left : most);
    for (int at = 1; at < LONGEST_CHARACTER && tail.length > 0 && (tail.data[0] & 0xC0) == 0x80;
         at++) {
        tail = slice_from(tail, 1);
    }
    AUTO_BUFFER struct buffer clean = buffer_make(TAIL_BYTES * sizeof SCRUB_MARK);
    TRY(buffer_check(&capture->tail, error));
    TRY(scrub_from(capture->scrubber, buffer_slice(&capture->tail),
                   capture->tail.length - tail.length, &clean, error));
    TRY(json_put(result, keys->tail, json_from_bytes(buffer_slice(&clean)), error));
    return json_put(result, keys->total, json_integer((json_int_t)capture->total_bytes), error);
}

static enum status put_stream(const struct capture *capture, size_t share, const struct keys *keys,
                              json_t *result, struct error *error)
{
    TRY(buffer_check(&capture->kept, error));
    struct slice bytes = slice_upto(buffer_slice(&capture->kept), share);
    if (is_cut(capture, share)) {
        bytes = without_last_fragment(bytes);
        TRY(put_tail(capture, bytes.length, keys, result, error));
    }
    AUTO_BUFFER struct buffer clean = buffer_make(bytes.length * sizeof SCRUB_MARK);
    if (!scrubber_is_empty(capture->scrubber)) {
        TRY(scrub(capture->scrubber, buffer_slice(&capture->kept), bytes.length, &clean, error));
        bytes = buffer_slice(&clean);
    }
    TRY(json_put(result, keys->text, json_from_bytes(bytes), error));
    return is_utf8(bytes) ? STATUS_OK
                          : json_put(result, keys->encoded, json_from_base64_of(bytes), error);
}

enum status capture_report(const struct capture *out, const struct capture *err, json_t *result,
                           struct error *error)
{
    static const struct keys of_out = {"stdout", "stdout_base64", "stdout_tail", "stdout_bytes"};
    static const struct keys of_err = {"stderr", "stderr_base64", "stderr_tail", "stderr_bytes"};
    size_t out_share = share_of(out, err);
    size_t out_taken = out->kept.length < out_share ? out->kept.length : out_share;
    size_t err_share = err->limit_bytes - out_taken;
    TRY(put_stream(out, out_share, &of_out, result, error));
    TRY(put_stream(err, err_share, &of_err, result, error));
    return json_put(result, "truncated",
                    json_boolean(is_cut(out, out_share) || is_cut(err, err_share)), error);
}
