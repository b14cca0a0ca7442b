#include "sandbox/files/read.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/text.h"

/* Past the limit, enough is kept to tell where the last character ends. */
#define LOOK_AHEAD 4

#define HOLDS_SECRET \
    "The file holds a secret where this has " SCRUB_MARK ". Writing this text back would lose it."

struct reading {
    int64_t first_line;
    int64_t last_line;
    int64_t ended_lines;
    bool is_within_line;
    struct hasher hasher;
    struct buffer content;
};

static void reading_release(struct reading *reading)
{
    buffer_release(&reading->content);
}

static void take(struct reading *reading, struct slice bytes)
{
    hasher_add(&reading->hasher, bytes);
    while (bytes.length > 0) {
        const char *end = memchr(bytes.data, '\n', bytes.length);
        struct slice line = end == NULL ? bytes : slice_upto(bytes, (size_t)(end - bytes.data) + 1);
        int64_t number = reading->ended_lines + 1;
        if (number >= reading->first_line && number <= reading->last_line) {
            struct buffer *content = &reading->content;
            buffer_append(content, slice_upto(line, content->limit - content->length));
        }
        reading->ended_lines += end != NULL;
        reading->is_within_line = end == NULL;
        bytes = slice_from(bytes, line.length);
    }
}

static enum status take_all(struct reading *reading, int fd, struct error *error)
{
    char chunk[64 * KIB];
    ssize_t count = 0;
    hasher_start(&reading->hasher);
    while ((count = TEMP_FAILURE_RETRY(read(fd, chunk, sizeof chunk))) > 0) {
        take(reading, slice_make(chunk, (size_t)count));
    }
    return count < 0 ? fail_errno(error, "cannot read it") : buffer_check(&reading->content, error);
}

/* Whole lines, unless not even the first one fits. */
static struct slice fit(struct slice bytes, size_t limit)
{
    if (bytes.length <= limit) {
        return bytes;
    }
    const char *end = memrchr(bytes.data, '\n', limit);
    return end == NULL ? text_prefix(bytes, limit)
                       : slice_upto(bytes, (size_t)(end - bytes.data) + 1);
}

static enum status refuse_whole(intmax_t bytes, size_t limit, struct error *error)
{
    return fail(error, STATUS_TOO_LARGE,
                "it has %jd bytes, and read_file returns at most %zu: read a part of it with "
                "from_line and lines",
                bytes, limit);
}

enum status read_lines(int fd, const struct sandbox_job *job, size_t limit, json_t **result,
                       struct error *error)
{
    int64_t from = json_get_integer(job->args, "from_line");
    int64_t count = json_get_integer(job->args, "lines");
    bool is_ranged = from > 0 || count > 0;
    struct stat about;
    if (!is_ranged && fstat(fd, &about) == 0 && (size_t)about.st_size > limit) {
        return refuse_whole(about.st_size, limit, error);
    }
    CLEANUP(reading_release)
    struct reading reading = {
        .first_line = from > 0 ? from : 1,
        .content = buffer_make(limit + LOOK_AHEAD + scrubber_margin(&job->scrubber))};
    reading.last_line = count > 0 ? reading.first_line + count - 1 : INT64_MAX;
    TRY(take_all(&reading, fd, error));
    bool is_cut = reading.content.length > limit;
    if (is_cut && !is_ranged) {
        return refuse_whole(lseek(fd, 0, SEEK_CUR), limit, error);
    }
    struct slice bytes = fit(buffer_slice(&reading.content), limit);
    AUTO_BUFFER struct buffer clean = buffer_make(bytes.length * sizeof SCRUB_MARK);
    TRY(scrub(&job->scrubber, buffer_slice(&reading.content), bytes.length, &clean, error));
    const char *notice = slice_equal(bytes, buffer_slice(&clean)) ? NULL : HOLDS_SECRET;
    bytes = buffer_slice(&clean);
    struct hash hash = hasher_finish(&reading.hasher);
    char digits[2 * HASH_SIZE + 1];
    hex_encode(hash_slice(&hash), digits);
    bool is_text = text_is_valid(bytes);
    return json_yield(result,
                      json_pack("{so sI ss so* ss*}", is_text ? "content" : "content_base64",
                                is_text ? json_from_bytes(bytes) : json_from_base64_of(bytes),
                                "total_lines",
                                (json_int_t)reading.ended_lines + reading.is_within_line, "sha256",
                                digits, "truncated", is_cut ? json_true() : NULL, "notice", notice),
                      error);
}
