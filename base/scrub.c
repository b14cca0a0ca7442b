#include "base/scrub.h"

#include <errno.h>

#include "base/scrub_reading.h"

/* The bytes that one character can take under the layers of escapes, and that many do each. */
#define WIDEST_CHARACTER 24
#define WIDEST_ON_AVERAGE 6
#define MANY_CHARACTERS 128

#define READ_AT_ONCE (256 * KIB)

size_t scrubber_margin(const struct scrubber *scrubber)
{
    const size_t few = scrubber->longest < MANY_CHARACTERS ? scrubber->longest : MANY_CHARACTERS;
    return few * WIDEST_CHARACTER + (scrubber->longest - few) * WIDEST_ON_AVERAGE;
}

enum status scrubber_finds(const struct scrubber *scrubber, struct slice text, bool *is_found,
                           struct error *error)
{
    *is_found = false;
    if (scrubber_is_empty(scrubber)) {
        return STATUS_OK;
    }
    AUTO_READING struct reading reading = {0};
    TRY(scrub_reading_make(text, scrubber->shape, false, &reading, error));
    do {
        *is_found = scrub_reading_search(scrubber, &reading, &(size_t){0}) > 0;
    } while (!*is_found && scrub_reading_unescape(&reading));
    return STATUS_OK;
}

enum status scrubber_finds_in_file(const struct scrubber *scrubber, int fd, int64_t offset,
                                   int64_t length, bool *is_found, struct error *error)
{
    *is_found = false;
    if (scrubber_is_empty(scrubber)) {
        return STATUS_OK;
    }
    const size_t most = READ_AT_ONCE + scrubber_margin(scrubber);
    AUTO_BUFFER struct buffer part = buffer_make(most);
    for (int64_t at = 0; at < length && !*is_found; at += READ_AT_ONCE) {
        const size_t wanted = (size_t)(length - at) < most ? (size_t)(length - at) : most;
        buffer_reset(&part);
        char *bytes = buffer_extend(&part, wanted);
        TRY(buffer_check(&part, error));
        const ssize_t count = TEMP_FAILURE_RETRY(pread(fd, bytes, wanted, offset + at));
        if (count != (ssize_t)wanted) {
            return count < 0 ? fail_errno(error, "cannot read it")
                             : fail(error, STATUS_CONFLICT, "it has just become shorter");
        }
        TRY(scrubber_finds(scrubber, buffer_slice(&part), is_found, error));
    }
    return STATUS_OK;
}

static bool is_line_break(char byte)
{
    return byte == '\n' || byte == '\r';
}

/* Gives a flag for each byte that belongs to a secret; or leaves NULL, if none does. */
static enum status cover(const struct scrubber *scrubber, struct slice text, bool **covered,
                         struct error *error)
{
    bool is_found = false;
    TRY(scrubber_finds(scrubber, text, &is_found, error));
    if (!is_found) {
        return STATUS_OK;
    }
    *covered = calloc(text.length + 1, sizeof **covered);
    if (*covered == NULL) {
        return fail_memory(error);
    }
    AUTO_READING struct reading reading = {0};
    TRY(scrub_reading_make(text, scrubber->shape, true, &reading, error));
    do {
        for (size_t end = 0, length = 0;
             (length = scrub_reading_search(scrubber, &reading, &end)) > 0;) {
            /* A match reaches up to the next character, and so takes in the breaks before that. */
            const size_t from = reading.origins[end - length];
            size_t to = reading.origins[end];
            while (is_line_break(text.data[to - 1])) {
                to--;
            }
            memset(*covered + from, true, to - from);
        }
    } while (scrub_reading_unescape(&reading));
    return STATUS_OK;
}

/* Appends from `*at` up to `end`, or to the end of a secret that lies across that. */
static enum status append_until(const struct scrubber *scrubber, struct slice text, size_t end,
                                struct scrub_place *at, struct buffer *out, struct error *error)
{
    AUTO_FREE bool *covered = NULL;
    TRY(at->offset < end ? cover(scrubber, text, &covered, error) : STATUS_OK);
    while (at->offset < end) {
        const size_t start = at->offset;
        const bool is_secret = covered != NULL && covered[start];
        if (is_secret) {
            buffer_append_text(out, at->follows_mark ? "" : SCRUB_MARK);
            at->offset = (size_t)((bool *)rawmemchr(covered + start, false) - covered);
        } else {
            const bool *next = covered == NULL ? NULL : memchr(covered + start, true, end - start);
            at->offset = next == NULL ? end : (size_t)(next - covered);
            buffer_append(out, slice_make(text.data + start, at->offset - start));
        }
        at->follows_mark = is_secret;
    }
    return buffer_check(out, error);
}

enum status scrub(const struct scrubber *scrubber, struct slice text, size_t kept,
                  struct buffer *out, struct error *error)
{
    return append_until(scrubber, text, slice_upto(text, kept).length, &(struct scrub_place){0},
                        out, error);
}

enum status scrub_from(const struct scrubber *scrubber, struct slice text, size_t skipped,
                       struct buffer *out, struct error *error)
{
    return append_until(scrubber, text, text.length, &(struct scrub_place){.offset = skipped}, out,
                        error);
}

void scrub_stream_release(struct scrub_stream *stream)
{
    buffer_release(&stream->tail);
}

/* Whether the text's last line is as full as a program makes one that wraps base64 or hex. */
static bool ends_in_wrapped_line(struct slice text)
{
    enum {
        OF_XXD = 60,
        OF_PEM = 64,
        OF_SSH = 70,
        OF_MIME = 76
    };
    text.length -= slice_ends_with(text, "\n");
    text.length -= slice_ends_with(text, "\r");
    size_t width = 0;
    for (; width < text.length && !is_line_break(text.data[text.length - 1 - width]); width++) {
        const char byte = text.data[text.length - 1 - width];
        if (width == OF_MIME || byte == '\0' || strchr(SCRUB_BASE64_DIGITS, byte) == NULL) {
            return false;
        }
    }
    return width == OF_XXD || width == OF_PEM || width == OF_SSH || width == OF_MIME;
}

/* Up to where the text can be given out. This never looks at a secret. */
static size_t find_safe_end(const struct scrubber *scrubber, struct slice text)
{
    const size_t margin = scrubber_margin(scrubber);
    size_t end = text.length;
    for (; end > 0 && text.length - end < margin; end--) {
        const char byte = text.data[end - 1];
        if (is_line_break(byte) ? !ends_in_wrapped_line(slice_upto(text, end))
                                : scrubber->shape.lacks_closers && IS_CLOSER(byte)) {
            break;
        }
    }
    return end;
}

enum status scrub_stream_write(struct scrub_stream *stream, struct slice piece, struct buffer *out,
                               struct error *error)
{
    if (scrubber_is_empty(stream->scrubber)) {
        buffer_append(out, piece);
        return buffer_check(out, error);
    }
    struct buffer *tail = &stream->tail;
    buffer_append(tail, piece);
    TRY(buffer_check(tail, error));
    const struct slice text = buffer_slice(tail);
    TRY(append_until(stream->scrubber, text, find_safe_end(stream->scrubber, text), &stream->given,
                     out, error));

    /* What has been given out stays a while, so that the rest of a secret is still recognised. */
    const size_t margin = scrubber_margin(stream->scrubber);
    if (text.length > margin) {
        memmove(tail->data, text.data + text.length - margin, margin);
        buffer_truncate(tail, margin);
        stream->given.offset -= text.length - margin;
    }
    return STATUS_OK;
}

enum status scrub_stream_end(struct scrub_stream *stream, struct buffer *out, struct error *error)
{
    return append_until(stream->scrubber, buffer_slice(&stream->tail), stream->tail.length,
                        &stream->given, out, error);
}
