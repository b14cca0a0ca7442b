#include "gateway/http/download.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

#include "base/text.h"
#include "gateway/http/problem.h"

#define UNIT "bytes="
#define LONGEST_NAME 255

enum status download_range_parse(const char *header, int64_t size, struct download_range *range,
                                 struct error *error)
{
    *range = (struct download_range){0, size, size, false};
    if (header == NULL) {
        return STATUS_OK;
    }
    struct slice to = slice_trim(slice_from(slice_of(header), strlen(UNIT)));
    struct slice from;
    uint64_t first = 0;
    uint64_t last = INT64_MAX;
    if (strncasecmp(header, UNIT, strlen(UNIT)) != 0 || !slice_cut(&to, '-', &from) ||
        from.length + to.length == 0 ||
        (from.length > 0 && !slice_to_unsigned(from, INT64_MAX, &first)) ||
        (to.length > 0 && !slice_to_unsigned(to, INT64_MAX, &last)) || last < first) {
        return fail(error, STATUS_MALFORMED,
                    "\"Range\" must be one range, as in bytes=0-999, bytes=1000- or bytes=-500");
    }
    if (from.length == 0) {
        range->start = (int64_t)last < size ? size - (int64_t)last : 0;
    } else {
        range->start = (int64_t)first < size ? (int64_t)first : size;
        range->end = (int64_t)last < size ? (int64_t)last + 1 : size;
    }
    /* No range can name all of nothing. */
    range->is_partial = size > 0 || first > 0;
    return STATUS_OK;
}

enum status download_refuse_range(struct request *request, const struct download_range *range,
                                  struct error *error)
{
    struct error cause;
    error_set(&cause, "\"Range\" names none of its %" PRId64 " bytes", range->size);
    TRY(problem_reply_as(request, MHD_HTTP_RANGE_NOT_SATISFIABLE, cause.message, error));
    char text[32];
    snprintf(text, sizeof text, "bytes */%" PRId64, range->size);
    return request_add_header(request, MHD_HTTP_HEADER_CONTENT_RANGE, text, error);
}

enum status download_mark_range(struct request *request, const struct download_range *range,
                                struct error *error)
{
    TRY(request_add_header(request, MHD_HTTP_HEADER_ACCEPT_RANGES, "bytes", error));
    if (!range->is_partial) {
        return STATUS_OK;
    }
    request->code = MHD_HTTP_PARTIAL_CONTENT;
    char text[80];
    snprintf(text, sizeof text, "bytes %" PRId64 "-%" PRId64 "/%" PRId64, range->start,
             range->end - 1, range->size);
    return request_add_header(request, MHD_HTTP_HEADER_CONTENT_RANGE, text, error);
}

/* With `is_encoded`, as RFC 8187 has it. What could disguise or redirect a file becomes "_". */
static void append_name(struct buffer *out, struct slice name, bool is_encoded)
{
    while (name.length > 0) {
        uint32_t code_point = 0;
        size_t width = text_decode(name, &code_point);
        struct slice character = slice_upto(name, width == 0 ? 1 : width);
        if (text_is_name(character, 1, is_encoded ? "._-+" : "._-+ ,()@=[]")) {
            buffer_append(out, character);
        } else if (!is_encoded || width == 0 || text_is_hidden(code_point) ||
                   (width == 1 && strchr("/\\:\"", (int)code_point) != NULL)) {
            buffer_append_byte(out, '_');
        } else {
            for (size_t at = 0; at < width; at++) {
                buffer_printf(out, "%%%02X", (unsigned char)character.data[at]);
            }
        }
        name = slice_from(name, character.length);
    }
}

void download_append_disposition(struct buffer *out, struct slice name)
{
    name = text_prefix(name, LONGEST_NAME);
    buffer_append_text(out, "attachment; filename=\"");
    append_name(out, name, false);
    buffer_append_byte(out, '"');
    if (!text_is_name(name, LONGEST_NAME, "._-+")) {
        buffer_append_text(out, "; filename*=UTF-8''");
        append_name(out, name, true);
    }
}

enum status download_mark(struct request *request, struct slice name, struct error *error)
{
    AUTO_BUFFER struct buffer disposition = buffer_make(2 * KIB);
    download_append_disposition(&disposition, name);
    TRY(buffer_check(&disposition, error));
    TRY(request_add_header(request, MHD_HTTP_HEADER_CONTENT_DISPOSITION, disposition.data, error));
    /* An agent's HTML or SVG must never run as a page of this origin. */
    return request_add_header(request, "Content-Security-Policy", "sandbox; default-src 'none'",
                              error);
}
