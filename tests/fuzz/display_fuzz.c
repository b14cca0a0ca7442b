/*
 * What makes an agent's bytes fit to be read: a line that names the reader, and then its text.
 * Summary lines, hidden characters, and the lines of a diff in a terminal or a card.
 */
#include "approvals/model/action.h"
#include "approvals/model/summary_line.h"
#include "gateway/render/diff_lines.h"
#include "gateway/render/redact.h"
#include "tests/fuzz/fuzz.h"

static void insist_harmless(struct slice shown, const char *allowed)
{
    insist(text_is_valid(shown));
    insist(!fuzz_contains(shown, "\xE2\x80\xAE") && !fuzz_contains(shown, "\xC2\x9B"));
    for (size_t at = 0; at < shown.length; at++) {
        unsigned char byte = (unsigned char)shown.data[at];
        insist((byte >= ' ' && byte != 0x7F) || strchr(allowed, byte) != NULL);
    }
}

static void sum_up(const char *tool, json_t *args)
{
    struct error error;
    const struct snapshot snapshot = {0};
    struct audit_entry submitted = {0};
    const struct action action = {
        .tool = tool, .agent = "", .args = args, .entries = {.items = &submitted, .count = 1}};
    AUTO_REDACTOR struct redactor redactor = {0};
    AUTO_BUFFER struct buffer lines = buffer_make(2 * SUMMARY_LINE_LIMIT);
    insist_ok(summary_line_append(&lines, &snapshot, &action, NULL, &error));
    insist_ok(redactor_learn(&redactor, args, &error));
    insist_ok(redact_summary_line(&redactor, &snapshot, &action, &lines, &error));
    insist_harmless(buffer_slice(&lines), "\t");
    fuzz_reach();
}

/* Lines: a tool, and its arguments. Whatever they are, there is one line for them. */
static void check_summary(struct slice text)
{
    struct error error;
    AUTO_JSON json_t *tool = json_from_bytes(fuzz_next_line(&text));
    AUTO_JSON json_t *args = NULL;
    if (accepted(json_parse_strict(text, &args, &error)) && json_is_object(args)) {
        sum_up(json_string_value(tool), args);
    }
}

/* Lines: a request's URL, and then its body. */
static void check_request(struct slice text)
{
    json_t *url = json_from_bytes(fuzz_next_line(&text));
    AUTO_JSON json_t *args = json_pack("{so so}", "url", url, "body", json_from_bytes(text));
    sum_up("http_request", args);
}

static void check_hidden(struct slice text)
{
    AUTO_BUFFER struct buffer shown = buffer_make(FUZZ_OUTPUT_LIMIT);
    text_append_visible(&shown, text, TEXT_ONE_LINE);
    text_append_visible(&shown, text_clip(text, text.length / 2), TEXT_ONE_LINE);
    insist_harmless(buffer_slice(&shown), "\t");
    text_append_visible(&shown, text, TEXT_MANY_LINES);
    text_append_visible_file(&shown, text);
    insist_harmless(buffer_slice(&shown), "\t\n");
    fuzz_reach();
}

static void append_line(void *lines, const struct diff_line *line)
{
    buffer_append(lines, slice_make(&line->sign, line->sign != 0));
    text_append_visible(lines, line->text, line->layout);
    buffer_append_text(lines, line->has_odd_return ? "<U+000D>\n" : "\n");
}

static void read_diff(struct slice text, size_t piece_length, struct buffer *lines)
{
    struct error error;
    AUTO_DIFF_READER struct diff_reader reader = {.visit = append_line, .context = lines};
    for (; text.length > 0; text = slice_from(text, piece_length)) {
        insist_ok(diff_reader_feed(&reader, slice_upto(text, piece_length), &error));
    }
    insist_ok(diff_reader_finish(&reader, &error));
}

/* However a diff is cut into pieces, it has the same lines. */
static void check_diff(struct slice text)
{
    AUTO_BUFFER struct buffer whole = buffer_make(FUZZ_OUTPUT_LIMIT);
    AUTO_BUFFER struct buffer cut = buffer_make(FUZZ_OUTPUT_LIMIT);
    read_diff(text, text.length, &whole);
    read_diff(text, 1 + text.length % 7, &cut);
    insist(slice_equal(buffer_slice(&whole), buffer_slice(&cut)));
    insist_harmless(buffer_slice(&whole), "\t\n");
    if (whole.length > 0) {
        fuzz_reach();
    }
}

void fuzz_one(struct slice input)
{
    static const struct fuzz_reader readers[] = {
        {"summary", check_summary},
        {"request", check_request},
        {"hidden", check_hidden},
        {"diff", check_diff},
    };
    fuzz_named_reader(input, readers, COUNT_OF(readers));
}
