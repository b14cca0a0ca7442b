#include "gateway/render/diff_lines.h"

#include "base/json.h"

#define LARGEST_CHANGE (1024 * MIB)
#define HELD_BYTES (16 * MIB) /* past this, the lines of a change are given without the rest */

/* The lines of one side of a change, each with its sign and its end. */
struct side {
    struct slice lines;
    const json_t *by_look; /* how each line looks, to the line; NULL if none has hidden parts */
};

void diff_reader_release(struct diff_reader *reader)
{
    buffer_release(&reader->partial);
    buffer_release(&reader->removed);
    buffer_release(&reader->added);
}

/* Without its sign and its LF. */
static struct slice content_of(struct slice line)
{
    return slice_from(slice_upto(line, line.length - slice_ends_with(line, "\n")), 1);
}

static void append_look(struct buffer *look, struct slice text)
{
    buffer_reset(look);
    for (size_t width = 0; text.length > 0; text = slice_from(text, width)) {
        uint32_t code_point = 0;
        width = text_decode(text, &code_point);
        if (width == 0 || code_point == '\t' || !text_is_hidden(code_point)) {
            width += width == 0;
            buffer_append(look, slice_upto(text, width));
        }
    }
}

static enum status index_by_look(struct slice lines, json_t **by_look, struct error *error)
{
    AUTO_BUFFER struct buffer look = buffer_make(LARGEST_CHANGE);
    TRY(json_yield(by_look, json_object(), error));
    while (lines.length > 0) {
        struct slice text = content_of(text_take_line(&lines));
        append_look(&look, text);
        TRY(buffer_check(&look, error));
        if (json_object_setn_new_nocheck(*by_look, buffer_text(&look), look.length,
                                         json_stringn_nocheck(text.data, text.length)) != 0) {
            return fail_memory(error);
        }
    }
    return STATUS_OK;
}

static bool has_lookalike(struct slice text, const struct side *other)
{
    if (other->by_look == NULL) {
        return false;
    }
    AUTO_BUFFER struct buffer look = buffer_make(LARGEST_CHANGE);
    append_look(&look, text);
    const json_t *alike = json_object_getn(other->by_look, buffer_text(&look), look.length);
    return look.fault != STATUS_OK || (alike != NULL && !slice_equal(json_slice(alike), text));
}

static void give_remark(const struct diff_reader *reader, struct slice line)
{
    reader->visit(reader->context, &(struct diff_line){.text = text_of_file_line(line, false),
                                                       .layout = TEXT_MANY_LINES});
}

static void give_side(struct diff_reader *reader, struct slice lines, struct side other,
                      bool is_added)
{
    uint64_t *number = is_added ? &reader->new_number : &reader->old_number;
    while (lines.length > 0) {
        struct slice line = text_take_line(&lines);
        struct slice counterpart = text_take_line(&other.lines);
        if (slice_starts_with(line, "\\")) {
            give_remark(reader, line);
            continue;
        }
        struct diff_line given = {line.data[0],
                                  is_added ? 0 : *number,
                                  is_added ? *number : 0,
                                  content_of(line),
                                  content_of(counterpart),
                                  TEXT_EXACT,
                                  false};
        if (!has_lookalike(given.text, &other)) {
            given.text = text_of_file_line(slice_from(line, 1), *number == 1);
            given.counterpart = text_of_file_line(slice_from(counterpart, 1), *number == 1);
            given.layout = TEXT_MANY_LINES;
            given.has_odd_return = reader->has_seen[0] && slice_ends_with(line, "\r\n");
        }
        reader->visit(reader->context, &given);
        ++*number;
    }
}

static bool is_plain_ascii(struct slice lines)
{
    for (size_t at = 0; at < lines.length; at++) {
        if ((unsigned char)lines.data[at] >= 0x80 || lines.data[at] == '\r') {
            return false;
        }
    }
    return true;
}

static enum status give_change(struct diff_reader *reader, struct error *error)
{
    TRY(buffer_check(&reader->removed, error));
    TRY(buffer_check(&reader->added, error));
    struct slice removed = buffer_slice(&reader->removed);
    struct slice added = buffer_slice(&reader->added);
    AUTO_JSON json_t *removed_looks = NULL;
    AUTO_JSON json_t *added_looks = NULL;
    if (removed.length > 0 && added.length > 0 &&
        !(is_plain_ascii(removed) && is_plain_ascii(added))) {
        TRY(index_by_look(removed, &removed_looks, error));
        TRY(index_by_look(added, &added_looks, error));
    }
    give_side(reader, removed, (struct side){added, added_looks}, false);
    give_side(reader, added, (struct side){removed, removed_looks}, true);
    buffer_reset(&reader->removed);
    buffer_reset(&reader->added);
    return STATUS_OK;
}

static void give_context(struct diff_reader *reader, struct slice line)
{
    struct diff_line given = {.sign = ' ', .layout = TEXT_MANY_LINES};
    given.text = text_of_file_line(slice_from(line, 1), reader->new_number == 1);
    given.old_number = reader->old_number++;
    given.new_number = reader->new_number++;
    reader->visit(reader->context, &given);
}

static void begin_hunk(struct diff_reader *reader, struct slice line)
{
    const char *plus = memchr(line.data, '+', line.length);
    reader->old_number = strtoull(line.data + strlen("@@ -"), NULL, 10);
    reader->new_number = plus == NULL ? 0 : strtoull(plus + 1, NULL, 10);
    reader->is_in_heading = false;
    give_remark(reader, line);
}

/* The line is followed by a NUL. What stands outside hunks, the file's heading has said already. */
static enum status take(struct diff_reader *reader, struct slice line, struct error *error)
{
    reader->is_in_heading |= slice_starts_with(line, "diff --git ") ||
                             (!reader->has_begun && slice_starts_with(line, "--- "));
    reader->has_begun = true;
    int sign = reader->is_in_heading ? 0 : line.data[0];
    bool is_holding = reader->removed.length + reader->added.length > 0;
    bool is_changed = sign == '+' || sign == '-' || (sign == '\\' && is_holding);
    bool joins_added = sign == '+' || (sign == '\\' && reader->added.length > 0);
    struct buffer *side = joins_added ? &reader->added : &reader->removed;
    if (!is_changed || (sign == '-' && reader->added.length > 0) ||
        (sign != '\\' && side->length > HELD_BYTES)) {
        TRY(give_change(reader, error));
        reader->has_seen[0] = reader->has_seen[1] = false;
    }
    if (sign == '+' || sign == '-' || sign == ' ') {
        reader->has_seen[slice_ends_with(line, "\r\n")] = true;
    } else if (sign == '\\' && !slice_ends_with(buffer_slice(side), "\r\n")) {
        reader->has_seen[0] = false; /* that LF was the diff's own */
    }
    if (is_changed) {
        buffer_append(side, line);
    } else if (sign == ' ') {
        give_context(reader, line);
    } else if (slice_starts_with(line, "@@ -")) {
        begin_hunk(reader, line);
    } else if (!reader->is_in_heading) {
        give_remark(reader, line);
    }
    return STATUS_OK;
}

enum status diff_reader_feed(struct diff_reader *reader, struct slice bytes, struct error *error)
{
    reader->partial.limit = reader->removed.limit = reader->added.limit = LARGEST_CHANGE;
    while (bytes.length > 0) {
        struct slice piece = text_take_line(&bytes);
        buffer_append(&reader->partial, piece);
        TRY(buffer_check(&reader->partial, error));
        if (slice_ends_with(piece, "\n")) {
            TRY(take(reader, buffer_slice(&reader->partial), error));
            buffer_reset(&reader->partial);
        }
    }
    return STATUS_OK;
}

enum status diff_reader_finish(struct diff_reader *reader, struct error *error)
{
    TRY(diff_reader_feed(reader, slice_of(reader->partial.length > 0 ? "\n" : ""), error));
    return give_change(reader, error);
}
