#include "sandbox/egress/inspect/chunks.h"

#include <ctype.h>

#include "base/http_header.h"

#define MOST_SIZE_DIGITS 16

static enum status read_size(struct chunks *chunks, struct slice line, struct error *error)
{
    char digits[MOST_SIZE_DIGITS + 1] = {0};
    size_t count = 0;
    while (count < line.length && count < MOST_SIZE_DIGITS &&
           isxdigit((unsigned char)line.data[count])) {
        digits[count] = line.data[count];
        count++;
    }
    struct slice extensions = slice_trim(slice_from(line, count));
    if (count == 0 || (extensions.length > 0 && !slice_starts_with(extensions, ";"))) {
        return fail(error, STATUS_MALFORMED, "a chunk's size is not a number");
    }
    chunks->left = strtoull(digits, NULL, 16);
    chunks->stage = chunks->left > 0 ? CHUNKS_DATA : CHUNKS_TRAILERS;
    return STATUS_OK;
}

static enum status read_line(struct chunks *chunks, struct slice line, struct error *error)
{
    if (!slice_ends_with(line, "\r") || !header_value_is_valid(slice_upto(line, line.length - 1))) {
        return fail(error, STATUS_MALFORMED, "a line of the chunked body is malformed");
    }
    line.length--;
    if (chunks->stage == CHUNKS_SIZE) {
        return read_size(chunks, line, error);
    }
    if (chunks->stage == CHUNKS_DATA_END) {
        chunks->stage = CHUNKS_SIZE;
        return line.length == 0 ? STATUS_OK
                                : fail(error, STATUS_MALFORMED, "a chunk is longer than its size");
    }
    chunks->stage = line.length == 0 ? CHUNKS_ENDED : CHUNKS_TRAILERS;
    return STATUS_OK;
}

enum status chunks_take(struct chunks *chunks, struct slice *input, size_t most, struct slice *data,
                        struct error *error)
{
    *data = slice_of("");
    while (chunks->stage != CHUNKS_DATA && chunks->stage != CHUNKS_ENDED) {
        struct slice rest = *input;
        struct slice line;
        bool is_whole = slice_cut(&rest, '\n', &line);
        if (chunks->framing_bytes + line.length > CHUNKS_FRAMING_LIMIT) {
            return fail(error, STATUS_MALFORMED,
                        "a chunk's extensions, or the trailers, are over %zu bytes",
                        CHUNKS_FRAMING_LIMIT);
        }
        if (!is_whole) {
            return STATUS_OK;
        }
        chunks->framing_bytes += line.length + 1;
        *input = rest;
        TRY(read_line(chunks, line, error));
    }
    if (chunks->stage == CHUNKS_DATA) {
        *data = slice_upto(*input, chunks->left < most ? chunks->left : most);
        *input = slice_from(*input, data->length);
        chunks->left -= data->length;
        chunks->framing_bytes = 0;
        chunks->stage = chunks->left > 0 ? CHUNKS_DATA : CHUNKS_DATA_END;
    }
    return STATUS_OK;
}
