/* A search as a CSV file (RFC 4180), made as the client reads it. */
#include <inttypes.h>

#include "base/text.h"
#include "gateway/api/actions.h"
#include "gateway/api/activity.h"
#include "gateway/api/api.h"
#include "gateway/http/stream.h"
#include "gateway/render/summary.h"

#define ALLOWANCE_PER_PIECE 20000

/* Without it, Excel reads the file in a legacy encoding. */
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

static const char *const COLUMNS[] = {
    "id",     "created_at",  "agent",  "tool",        "summary",     "reason",
    "status", "effect",      "rules",  "approved_by", "rejected_by", "decided_at",
    "url",    "http_status", "voters", "parent",
};

struct download {
    struct stream stream;
    struct search search;
};

static void release_download(void *state)
{
    stream_release(&((struct download *)state)->stream);
}

static bool starts_formula(struct slice text)
{
    /* Also in their full-width forms, which some spreadsheets convert. */
    static const char *const marks[] = {"=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20"};
    while (slice_starts_with(text, " ") || slice_starts_with(text, "\"")) {
        text = slice_from(text, 1);
    }
    for (size_t at = 0; at < COUNT_OF(marks); at++) {
        if (slice_starts_with(text, marks[at])) {
            return true;
        }
    }
    return false;
}

/*
 * Where the list separator is a semicolon, a spreadsheet splits the line there, whatever the quotes
 * say. So what follows one is guarded like the start of a cell.
 */
static enum status append_cell(struct buffer *out, struct slice text, struct error *error)
{
    AUTO_BUFFER struct buffer visible = buffer_make(AUDIT_RECORD_LIMIT);
    text_append_visible(&visible, text, TEXT_ONE_LINE);
    TRY(buffer_check(&visible, error));
    buffer_append_byte(out, '"');
    for (size_t at = 0; at < visible.length; at++) {
        if ((at == 0 || visible.data[at - 1] == ';') &&
            starts_formula(slice_from(buffer_slice(&visible), at))) {
            buffer_append_byte(out, '\'');
        }
        if (visible.data[at] == '"') {
            buffer_append_byte(out, '"');
        }
        buffer_append_byte(out, visible.data[at]);
    }
    buffer_append_byte(out, '"');
    return STATUS_OK;
}

static enum status put_joined(json_t *row, const char *column, const struct string_list *words,
                              struct error *error)
{
    AUTO_BUFFER struct buffer text = buffer_make(AUDIT_RECORD_LIMIT);
    for (size_t at = 0; at < words->count; at++) {
        buffer_printf(&text, "%s%s", at == 0 ? "" : " ", words->items[at]);
    }
    TRY(buffer_check(&text, error));
    return json_put(row, column, json_from_bytes(buffer_slice(&text)), error);
}

/* Names alone in two columns, and in a third how each came to be there. */
static enum status put_voters(json_t *row, struct error *error)
{
    AUTO_STRINGS struct string_list approvers = {0};
    AUTO_STRINGS struct string_list rejecters = {0};
    AUTO_BUFFER struct buffer words = buffer_make(AUDIT_RECORD_LIMIT);
    size_t at = 0;
    json_t *voter = NULL;
    json_array_foreach (json_object_get(row, "voters"), at, voter) {
        struct slice name = json_get_slice(voter, "user");
        struct slice how = json_get_slice(voter, "how");
        bool approves = slice_is(json_get_slice(voter, "verdict"), "approve");
        TRY(string_list_include(approves ? &approvers : &rejecters, name, error));
        buffer_printf(&words, "%s%s %s%s%s", at == 0 ? "" : ", ", name.data,
                      approves ? "approved" : "rejected",
                      slice_is(how, "grant")  ? " by a grant given on "
                      : slice_is(how, "plan") ? " by a vote on the plan "
                                              : " directly",
                      json_get_slice(voter, "through").data);
    }
    TRY(buffer_check(&words, error));
    TRY(put_joined(row, "approved_by", &approvers, error));
    TRY(put_joined(row, "rejected_by", &rejecters, error));
    return json_put(row, "voters", json_from_bytes(buffer_slice(&words)), error);
}

/* The time of the last vote that ended a wait; empty if none did. */
static const char *decided_at(const struct action *action)
{
    const char *time = "";
    for (size_t at = 0; at < action->entries.count; at++) {
        const struct audit_entry *entry = &action->entries.items[at];
        if (audit_entry_is(entry, RECORD_VOTED) &&
            action_status_parse(json_get_slice(entry->record, "status")) != ACTION_PENDING) {
            time = json_get_slice(entry->record, "time").data;
        }
    }
    return time;
}

static enum status append_cells(struct buffer *out, const json_t *row, struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(COLUMNS); at++) {
        TRY(append_cell(out, json_get_slice(row, COLUMNS[at]), error));
        buffer_append_text(out, at + 1 < COUNT_OF(COLUMNS) ? "," : "\r\n");
    }
    return buffer_check(out, error);
}

static enum status append_row(struct buffer *out, const struct viewer *viewer,
                              const struct transaction *transaction,
                              const struct search_match *match, size_t *read_bytes,
                              struct error *error)
{
    AUTO_ACTION_HEADER struct action_header header = {0};
    AUTO_JSON json_t *row = NULL;
    AUTO_STRINGS struct string_list rules = {0};
    TRY(action_header_load(transaction->store, match->record, ACTION_HEADER_BRIEF, &header, error));
    *read_bytes += header.request_bytes;
    TRY(render_summary(viewer, transaction, &header, &row, error));
    TRY(json_to_strings(json_object_get(row, "rules"), &rules, error));
    TRY(put_joined(row, "rules", &rules, error));
    TRY(put_voters(row, error));
    TRY(json_put(row, "decided_at", json_string(decided_at(&header.action)), error));
    TRY(json_put(row, "url", json_sprintf("%s/actions/%s", viewer->url, match->id.text), error));
    if (header.action.http_status != 0) {
        TRY(json_put(row, "http_status", json_sprintf("%d", header.action.http_status), error));
    }
    return append_cells(out, row, error);
}

/* A last row with no id, so that the file cannot pass for all that ever matched. */
static enum status append_erased(struct buffer *out, int64_t count, struct error *error)
{
    AUTO_JSON json_t *row = NULL;
    TRY(json_yield(&row,
                   json_pack("{so}", "summary",
                             json_sprintf("%" PRId64 " erased action%s could not be searched.",
                                          count, count == 1 ? "" : "s")),
                   error));
    return append_cells(out, row, error);
}

static enum status fill(struct request *request, struct error *error)
{
    struct download *download = request->state;
    struct stream *stream = &download->stream;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(stream_read(request, &transaction, error));
    const struct viewer viewer = api_viewer(request);
    download->search.allowance = ALLOWANCE_PER_PIECE;
    size_t read_bytes = 0;
    while (stream->piece.length < STREAM_PIECE_BYTES && read_bytes < API_ARGUMENT_BYTES_READ) {
        const struct search_match *match = NULL;
        TRY(search_next(&transaction, &download->search, &match, error));
        if (match == NULL) {
            stream->has_ended = download->search.is_complete;
            break;
        }
        TRY(append_row(&stream->piece, &viewer, &transaction, match, &read_bytes, error));
    }
    return stream->has_ended && download->search.erased > 0
               ? append_erased(&stream->piece, download->search.erased, error)
               : STATUS_OK;
}

enum status api_list_as_csv(struct request *request, struct error *error)
{
    struct download *download = request_make_state(request, sizeof *download, release_download);
    if (download == NULL) {
        return fail_memory(error);
    }
    TRY(api_read_search(request, &download->search, error));
    TRY(stream_start(request, &download->stream, "text/csv; charset=utf-8", fill, error));
    struct buffer *head = &download->stream.piece;
    buffer_append_text(head, BYTE_ORDER_MARK);
    for (size_t at = 0; at < COUNT_OF(COLUMNS); at++) {
        buffer_printf(head, "%s%s", COLUMNS[at], at + 1 < COUNT_OF(COLUMNS) ? "," : "\r\n");
    }
    return request_add_header(request, MHD_HTTP_HEADER_CONTENT_DISPOSITION,
                              "attachment; filename=\"assent-actions.csv\"", error);
}
