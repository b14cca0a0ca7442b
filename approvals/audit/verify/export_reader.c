#include "approvals/audit/verify/export_reader.h"

#include <inttypes.h>

#include "base/encoding.h"
#include "base/text.h"

#define PAYLOAD_NAME_LIMIT 64
#define PAYLOADS_FILE "payloads.jsonl"

enum status export_reader_open(const char *folder, struct export_reader *reader,
                               struct error *error)
{
    TRY(line_reader_open(folder, "records.jsonl", AUDIT_RECORD_LIMIT, &reader->records, error));
    return line_reader_open(folder, PAYLOADS_FILE, AUDIT_LINE_LIMIT, &reader->payloads, error);
}

void export_reader_release(struct export_reader *reader)
{
    line_reader_release(&reader->records);
    line_reader_release(&reader->payloads);
}

void export_reader_seek(struct export_reader *reader, struct export_place place)
{
    line_reader_seek(&reader->records, place.records);
    line_reader_seek(&reader->payloads, place.payloads);
    reader->place = place;
    reader->has_payload = false;
}

/* In canonical form a payload's line can be cut up from its end, without parsing its data. */
struct payload_line {
    struct slice quoted_data;
    char name[PAYLOAD_NAME_LIMIT + 1];
    struct audit_payload payload;
};

/* Moves what follows the last `mark` into `tail`, and leaves what stands before it. */
static bool cut_tail(struct slice *line, const char *mark, struct slice *tail)
{
    const char *comma = memrchr(line->data, ',', line->length);
    if (comma == NULL) {
        return false;
    }
    *tail = slice_from(*line, (size_t)(comma - line->data));
    line->length -= tail->length;
    bool has_mark = slice_starts_with(*tail, mark);
    *tail = slice_from(*tail, strlen(mark));
    return has_mark;
}

static bool cut_ending(struct slice *text, const char *ending)
{
    bool has_it = slice_ends_with(*text, ending);
    text->length -= has_it ? strlen(ending) : 0;
    return has_it;
}

static enum status cut_payload(struct slice line, int64_t number, struct payload_line *cut,
                               struct error *error)
{
    struct slice salt;
    struct slice digits;
    struct slice name;
    uint64_t record = 0;
    if (!cut_ending(&line, "\"}") || !cut_tail(&line, ",\"salt\":\"", &salt) ||
        !cut_tail(&line, ",\"record\":", &digits) || !cut_ending(&line, "\"") ||
        !cut_tail(&line, ",\"name\":\"", &name) || !slice_starts_with(line, "{\"data\":\"") ||
        !hex_decode(salt, cut->payload.salt, sizeof cut->payload.salt) ||
        !slice_to_unsigned(digits, JSON_LARGEST_INTEGER, &record) ||
        (digits.length > 1 && digits.data[0] == '0') ||
        !text_is_name(name, PAYLOAD_NAME_LIMIT, "_-.")) {
        return fail(error, STATUS_MALFORMED,
                    PAYLOADS_FILE ":%" PRId64 ": the line is not a payload in RFC 8785 form",
                    number);
    }
    slice_copy_into(name, cut->name, sizeof cut->name);
    cut->quoted_data = slice_from(line, strlen("{\"data\":"));
    cut->payload.name = cut->name;
    cut->payload.record = (int64_t)record;
    return STATUS_OK;
}

static enum status read_ahead(struct export_reader *reader, struct error *error)
{
    struct line_reader *payloads = &reader->payloads;
    TRY(line_reader_next(payloads, &reader->has_payload, error));
    struct payload_line cut = {0};
    TRY(reader->has_payload
            ? cut_payload(buffer_slice(&payloads->line), payloads->place.number, &cut, error)
            : STATUS_OK);
    reader->payload_record = cut.payload.record;
    return STATUS_OK;
}

static void append_line(struct buffer *text, const struct line_reader *lines)
{
    buffer_append(text, buffer_slice(&lines->line));
    buffer_append_byte(text, '\n');
}

enum status export_reader_next(struct export_reader *reader, struct buffer *text,
                               struct error *error)
{
    int64_t index = reader->records.place.number;
    bool has_record = false;
    TRY(line_reader_next(&reader->records, &has_record, error));
    TRY(reader->has_payload ? STATUS_OK : read_ahead(reader, error));
    if (!has_record) {
        return STATUS_OK;
    }
    append_line(text, &reader->records);
    reader->place.records = reader->records.place;
    for (size_t count = 0; reader->has_payload && reader->payload_record <= index; count++) {
        if (reader->payload_record < index || count == AUDIT_MOST_PAYLOADS) {
            return fail(error, STATUS_INVALID,
                        PAYLOADS_FILE ":%" PRId64 " is repeated or out of order",
                        reader->payloads.place.number);
        }
        append_line(text, &reader->payloads);
        reader->place.payloads = reader->payloads.place;
        TRY(read_ahead(reader, error));
    }
    return buffer_check(text, error);
}

/* Each value has one spelling, so that no two readers can take a line differently. */
static enum status check_spelling(const struct buffer *canonical, struct slice line,
                                  struct error *error)
{
    TRY(canonical->fault == STATUS_TOO_LARGE ? STATUS_OK : buffer_check(canonical, error));
    return canonical->fault == STATUS_OK && slice_equal(buffer_slice(canonical), line)
               ? STATUS_OK
               : fail(error, STATUS_MALFORMED, "the line is not in RFC 8785 form");
}

/* Data as we write it has no control characters, so \" and \\ are its only escapes. */
static bool unquote_plainly(struct slice quoted, struct buffer *data)
{
    if (quoted.length < 2 || quoted.data[quoted.length - 1] != '"') {
        return false;
    }
    const char *end = quoted.data + quoted.length - 1;
    char *room = buffer_extend(data, quoted.length);
    size_t length = 0;
    for (const char *next = quoted.data + 1; room != NULL && next < end; next++) {
        bool is_escaped = *next == '\\';
        next += is_escaped;
        if (next == end || (unsigned char)*next < ' ' ||
            is_escaped != (*next == '"' || *next == '\\')) {
            return false;
        }
        room[length++] = *next;
    }
    buffer_truncate(data, length);
    return room != NULL && text_is_valid(buffer_slice(data));
}

static enum status unquote(struct slice quoted, struct buffer *data, struct error *error)
{
    if (unquote_plainly(quoted, data)) {
        return STATUS_OK;
    }
    AUTO_JSON json_t *string = NULL;
    TRY(json_parse_stored(quoted, &string, error));
    buffer_reset(data);
    json_append_canonical(data, string);
    TRY(check_spelling(data, quoted, error));
    buffer_reset(data);
    buffer_append(data, json_slice(string));
    return buffer_check(data, error);
}

static enum status attach(struct payload_line *cut, bool is_thorough, struct audit_entry *entry,
                          struct error *error)
{
    static const char *const seldom_needed[] = {"decision", "result", "withheld", "definition"};
    AUTO_BUFFER struct buffer data = buffer_make(cut->quoted_data.length);
    TRY(unquote(cut->quoted_data, &data, error));
    cut->payload.data = buffer_slice(&data);
    if (is_thorough ||
        text_index_of(slice_of(cut->name), seldom_needed, COUNT_OF(seldom_needed)) < 0) {
        return audit_entry_attach(entry, &cut->payload, error);
    }
    TRY(audit_entry_check_payload(entry, &cut->payload, error));
    return json_put(entry->contents, cut->name, json_null(), error);
}

enum status export_parse(struct slice text, struct export_place place, bool is_thorough,
                         struct audit_entry *entry, struct error *error)
{
    struct slice line;
    slice_cut(&text, '\n', &line);
    TRY(audit_entry_parse(line, entry, error));
    AUTO_BUFFER struct buffer canonical = buffer_make(line.length);
    json_append_canonical(&canonical, entry->record);
    TRY(check_spelling(&canonical, line, error));
    if (audit_entry_index(entry) != place.records.number) {
        return fail(error, STATUS_INVALID, "record %" PRId64 " stands in its place",
                    audit_entry_index(entry));
    }
    char last_name[PAYLOAD_NAME_LIMIT + 1] = "";
    for (int64_t number = place.payloads.number + 1; slice_cut(&text, '\n', &line); number++) {
        struct payload_line cut = {0};
        TRY(cut_payload(line, number, &cut, error));
        if (strcmp(cut.name, last_name) <= 0) {
            return fail(error, STATUS_INVALID,
                        PAYLOADS_FILE ":%" PRId64 " is repeated or out of order", number);
        }
        memcpy(last_name, cut.name, sizeof last_name);
        enum status status = attach(&cut, is_thorough, entry, error);
        if (status != STATUS_OK) {
            return fail_within(error, status, PAYLOADS_FILE ":%" PRId64, number);
        }
    }
    return STATUS_OK;
}
