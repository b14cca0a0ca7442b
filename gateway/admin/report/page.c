#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "gateway/admin/report/report.h"

FILE_EMBED(page_style, "gateway/admin/report/page.css")

static const char *const TITLES[REPORT_SECTION_COUNT] = {
    [REPORT_BROKEN_RULES] = "Broken rules",
    [REPORT_EXCEPTIONS] = "Exceptions",
    [REPORT_APPROVALS] = "Who approved what",
    [REPORT_DENIALS] = "Denials and rejections",
    [REPORT_GRANTS] = "Grants",
    [REPORT_POLICY] = "Policy changes",
    [REPORT_PEOPLE] = "Changes of agents and people",
};

/* The only way by which anything from the export reaches the page. */
static void append_text(struct buffer *out, struct slice text)
{
    AUTO_BUFFER struct buffer visible = buffer_make(out->limit);
    text_append_visible(&visible, text, TEXT_MANY_LINES);
    out->fault = visible.fault == STATUS_OK ? out->fault : visible.fault;
    for (size_t at = 0; at < visible.length; at++) {
        char byte = visible.data[at];
        if (strchr("<>&\"'", byte) != NULL) {
            buffer_printf(out, "&#%d;", byte);
        } else {
            buffer_append_byte(out, byte);
        }
    }
}

static void append_period(struct buffer *out, const struct audit_range *period)
{
    buffer_printf(out, "from %s ",
                  period->from_ms == 0 ? "the start of the log"
                                       : clock_format(period->from_ms).text);
    buffer_printf(out, "to %s",
                  period->to_ms == 0 ? "the export" : clock_format(period->to_ms).text);
}

static void append_verdict(struct buffer *out, const struct verify_report *verified)
{
    const int64_t *counts = verified->tally.counts;
    bool is_kept = counts[REPLAY_DISAGREED] == 0;
    buffer_printf(out,
                  "<p class=\"verdict%s\"><b>%s</b><br>Integrity: all %" PRId64
                  " records of the export are as they were signed.<br>"
                  "Replay of the whole log: %" PRId64 " actions agreed, %" PRId64
                  " disagreed. Not checked in full: %" PRId64 " erased, %" PRId64
                  " withheld, %" PRId64 " by another evaluator.</p>\n",
                  is_kept ? "" : " broken",
                  is_kept ? "The replay found no broken rule."
                          : "The replay found broken rules. Elsewhere on this page, an action that "
                            "broke one counts only as far as its last sound record.",
                  verified->records, counts[REPLAY_AGREED], counts[REPLAY_DISAGREED],
                  counts[REPLAY_ERASED], counts[REPLAY_WITHHELD], counts[REPLAY_OTHER_EVALUATOR]);
}

/* `columns` ends in NULL. */
static void append_tally(struct buffer *out, const char *heading, const char *const *columns,
                         json_t *table)
{
    buffer_printf(out, "<table class=\"totals\"><thead><tr><th>%s</th>", heading);
    for (const char *const *column = columns; *column != NULL; column++) {
        buffer_printf(out, "<th>%s</th>", *column);
    }
    buffer_append_text(out, "</tr></thead>\n");
    const char *name = NULL;
    json_t *row = NULL;
    json_object_foreach (table, name, row) {
        buffer_append_text(out, "<tr><td>");
        append_text(out, slice_of(name));
        for (const char *const *column = columns; *column != NULL; column++) {
            buffer_printf(out, "</td><td>%" PRId64, json_get_integer(row, *column));
        }
        buffer_append_text(out, "</td></tr>\n");
    }
    buffer_append_text(out, "</table>\n");
}

static void append_total(struct buffer *out, const char *name, int64_t count)
{
    if (count > 0) {
        buffer_printf(out, "<tr><td>%s</td><td>%" PRId64 "</td></tr>\n", name, count);
    }
}

static void append_totals(struct buffer *out, const struct report *report)
{
    int64_t total = 0;
    buffer_append_text(out, "<h2>Totals</h2>\n<table class=\"totals\"><thead><tr><th>Status at the "
                            "export</th><th>actions</th></tr></thead>\n");
    for (int status = ACTION_PENDING; status < ACTION_STATUS_COUNT; status++) {
        total += report->statuses[status];
        int64_t http_errors = status == ACTION_SUCCEEDED ? report->http_errors : 0;
        append_total(out, ACTION_STATUS_NAMES[status], report->statuses[status] - http_errors);
        append_total(out, "HTTP error", http_errors);
    }
    buffer_printf(out, "<tr><th>All</th><th>%" PRId64 "</th></tr></table>\n", total);
    append_tally(out, "Agent", (const char *[]){"submitted", "held", "denied", NULL},
                 report->agents);
    append_tally(out, "Approver", (const char *[]){"approved", "rejected", NULL}, report->voters);
}

static void append_section(struct buffer *out, const struct report *report,
                           enum report_section section)
{
    int64_t count = report->row_counts[section];
    if (count == 0 && section == REPORT_BROKEN_RULES) {
        return;
    }
    buffer_printf(out, "<h2>%s (%" PRId64 ")</h2>\n", TITLES[section], count);
    if (count == 0) {
        buffer_append_text(out, "<p>None in this period.</p>\n");
        return;
    }
    if (count > REPORT_MOST_ROWS) {
        buffer_printf(
            out,
            "<p><b>Only the first %d are listed. Choose a shorter period for the rest.</b></p>\n",
            REPORT_MOST_ROWS);
    }
    buffer_append_text(out,
                       "<table class=\"rows\"><thead><tr><th>Record</th><th>Time</th><th>Who</th>"
                       "<th>What</th><th>Action</th><th>Details</th></tr></thead>\n");
    size_t index = 0;
    json_t *row = NULL;
    json_array_foreach (report->rows[section], index, row) {
        buffer_printf(out, "<tr><td>%" PRId64, (int64_t)json_integer_value(json_array_get(row, 0)));
        for (size_t at = 1; at < json_array_size(row); at++) {
            buffer_append_text(out, "</td><td>");
            append_text(out, json_slice(json_array_get(row, at)));
        }
        buffer_append_text(out, "</td></tr>\n");
    }
    buffer_append_text(out, "</table>\n");
}

void report_append_page(struct buffer *out, const struct report *report,
                        const struct verify_report *verified)
{
    buffer_printf(
        out,
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
        "'unsafe-inline'\">\n"
        "<title>Assent audit report</title>\n<style>\n%s</style></head><body>\n<h1>Assent audit "
        "report</h1>\n<p>",
        page_style().data);
    append_text(out, slice_of(verified->signer.name));
    buffer_append_text(out, ", ");
    append_period(out, &report->period);
    buffer_append_text(out, ". The export holds content ");
    append_period(out, &verified->range);
    buffer_append_text(out, ". Times are in UTC.</p>\n");
    append_verdict(out, verified);
    append_totals(out, report);
    for (int section = 0; section < REPORT_SECTION_COUNT; section++) {
        append_section(out, report, (enum report_section)section);
    }
    AUTO_BUFFER struct buffer key = buffer_make(KIB);
    audit_key_append(&key, &verified->signer);
    buffer_append_text(
        out,
        "<h2>Its evidence</h2>\n<p>This page is not signed. It was made from the export with this "
        "key and checkpoint, and <code>assent audit report</code> makes it again.</p>\n<pre>");
    append_text(out, buffer_slice(&key));
    buffer_append_text(out, "\n\n");
    append_text(out, slice_of(verified->checkpoint));
    buffer_append_text(out, "</pre>\n</body></html>\n");
}
