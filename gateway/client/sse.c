#include "gateway/client/sse.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct sse_reader sse_reader_make(size_t limit_bytes)
{
    return (struct sse_reader){
        .line = buffer_make(limit_bytes + strlen(BYTE_ORDER_MARK "data: ")),
        .data = buffer_make(limit_bytes),
    };
}

void sse_reader_release(struct sse_reader *reader)
{
    buffer_release(&reader->line);
    buffer_release(&reader->data);
}

enum status sse_fault(const struct sse_reader *reader)
{
    return reader->line.fault != STATUS_OK ? reader->line.fault : reader->data.fault;
}

/* True if a line has ended: at a CR, an LF, or the two together, perhaps in different chunks. */
static bool read_line(struct sse_reader *reader, struct slice *rest)
{
    if (reader->is_after_cr && slice_starts_with(*rest, "\n")) {
        *rest = slice_from(*rest, 1);
    }
    size_t length = 0;
    while (length < rest->length && rest->data[length] != '\r' && rest->data[length] != '\n') {
        length++;
    }
    bool has_ended = length < rest->length;
    reader->is_after_cr = has_ended && rest->data[length] == '\r';
    buffer_append(&reader->line, slice_upto(*rest, length));
    *rest = slice_from(*rest, length + 1);
    return has_ended && reader->line.fault == STATUS_OK;
}

/* A comment is a field without a name. */
static void take_field(struct sse_reader *reader, struct slice line)
{
    struct slice name;
    slice_cut(&line, ':', &name);
    if (slice_is(name, "data")) {
        if (reader->has_data) {
            buffer_append_byte(&reader->data, '\n');
        } else {
            buffer_truncate(&reader->data, 0);
        }
        buffer_append(&reader->data, slice_from(line, slice_starts_with(line, " ") ? 1 : 0));
        reader->has_data = true;
    }
}

bool sse_next(struct sse_reader *reader, struct slice *rest, struct slice *data)
{
    while (rest->length > 0 && sse_fault(reader) == STATUS_OK && read_line(reader, rest)) {
        struct slice line = buffer_slice(&reader->line);
        if (reader->line_count++ == 0 && slice_starts_with(line, BYTE_ORDER_MARK)) {
            line = slice_from(line, strlen(BYTE_ORDER_MARK));
        }
        take_field(reader, line);
        buffer_truncate(&reader->line, 0);
        if (line.length == 0 && reader->has_data) {
            reader->has_data = false;
            *data = buffer_slice(&reader->data);
            return true;
        }
    }
    return false;
}
