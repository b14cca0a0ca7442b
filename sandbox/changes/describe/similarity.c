#include "sandbox/changes/describe/similarity.h"

#include "sandbox/review/diff.h"

#define PART_BYTES 64

struct text_part {
    uint32_t hash;
    uint32_t bytes;
};

void line_tally_release(struct line_tally *tally)
{
    free(tally->parts);
    *tally = (struct line_tally){0};
}

static int by_hash(const void *left, const void *right)
{
    const uint32_t first = ((const struct text_part *)left)->hash;
    const uint32_t second = ((const struct text_part *)right)->hash;
    return (first > second) - (first < second);
}

/* So that a file which goes from CRLF to LF is still itself. */
static struct slice without_line_end(struct slice line)
{
    line.length -= slice_ends_with(line, "\n");
    line.length -= slice_ends_with(line, "\r");
    return line;
}

enum status line_tally_make(struct slice text, struct line_tally *tally, struct error *error)
{
    struct text_part *parts =
        calloc(diff_count_lines(text) + text.length / PART_BYTES + 1, sizeof *parts);
    if (parts == NULL) {
        return fail_memory(error);
    }
    *tally = (struct line_tally){.parts = parts, .bytes = text.length};
    size_t count = 0;
    while (text.length > 0) {
        struct slice start = slice_upto(text, PART_BYTES);
        const struct slice part = diff_take_line(&start);
        text = slice_from(text, part.length);
        parts[count++] =
            (struct text_part){diff_hash_line(without_line_end(part)), (uint32_t)part.length};
    }
    qsort(parts, count, sizeof *parts, by_hash);
    for (size_t at = 0; at < count; at++) {
        if (tally->count > 0 && parts[tally->count - 1].hash == parts[at].hash) {
            parts[tally->count - 1].bytes += parts[at].bytes;
        } else {
            parts[tally->count++] = parts[at];
        }
    }
    parts = realloc(parts, (tally->count + 1) * sizeof *parts);
    tally->parts = parts == NULL ? tally->parts : parts;
    return STATUS_OK;
}

int line_tally_similarity(const struct line_tally *left, const struct line_tally *right)
{
    size_t shared = 0;
    for (size_t one = 0, other = 0; one < left->count && other < right->count;) {
        const struct text_part first = left->parts[one];
        const struct text_part second = right->parts[other];
        if (first.hash == second.hash) {
            shared += first.bytes < second.bytes ? first.bytes : second.bytes;
        }
        one += first.hash <= second.hash;
        other += first.hash >= second.hash;
    }
    const size_t larger = left->bytes > right->bytes ? left->bytes : right->bytes;
    return larger == 0 ? 0 : (int)(100 * shared / larger);
}
