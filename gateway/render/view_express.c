#include "base/text.h"
#include "gateway/render/action.h"

static void append_timeline(struct buffer *out, const struct submission *submission)
{
    const struct express *express = &submission->express;
    const struct clock_text time = clock_format(express->time_ms);
    const struct json_written members[] = {
        {"record", .integer = express->record},
        {"at", .text = time.text},
        {"type", .text = RECORD_SUBMITTED},
        {"status", .text = ACTION_STATUS_NAMES[express->status]},
        {"by", .text = submission->agent->name},
    };
    buffer_append_byte(out, '[');
    json_append_members(out, members, COUNT_OF(members));
    buffer_append_byte(out, ']');
}

void render_append_express(struct buffer *out, const char *url, const struct submission *submission)
{
    const struct express *express = &submission->express;
    bool is_denied = express->status == ACTION_DENIED;
    AUTO_BUFFER struct buffer link = buffer_make(out->limit);
    AUTO_BUFFER struct buffer cause = buffer_make(out->limit);
    AUTO_BUFFER struct buffer timeline = buffer_make(out->limit);
    buffer_append_text(&link, url);
    buffer_append_text(&link, "/actions/");
    buffer_append_text(&link, submission->id.text);
    text_append_mended(&cause, slice_of(is_denied ? submission->decision.reason : NULL));
    append_timeline(&timeline, submission);
    if (link.fault != STATUS_OK || cause.fault != STATUS_OK || timeline.fault != STATUS_OK) {
        out->fault = STATUS_NO_MEMORY;
    }
    const struct slice null = slice_of("null");
    const struct slice none = slice_of("[]");
    const struct clock_text created = clock_format(id_time_ms(&submission->id));
    const struct clock_text expiry = clock_format(express->expires_ms);
    const struct json_written members[] = {
        {"id", .text = submission->id.text},
        {"created_at", .text = created.text},
        {"agent", .text = submission->agent->name},
        {"tool", .text = submission->asked.tool},
        {"args", .json = buffer_slice(&express->args)},
        {"reason", .text = submission->reason, .json = null},
        {"status", .text = ACTION_STATUS_NAMES[express->status]},
        {"gate", .text = ACTION_GATE_NAMES[GATE_RUN]},
        {"digest", .text = express->digest.text},
        {"enforcement", .text = POLICY_ENFORCEMENT_NAMES[submission->decision.enforcement]},
        {"url", .text = buffer_text(&link)},
        {"decision", .json = buffer_slice(&express->decision)},
        {"needs", .json = none},
        {"expires_at", .text = is_denied ? NULL : expiry.text, .json = null},
        {"votes", .json = none},
        {"changes", .json = none},
        {"result", .json = null},
        {is_denied ? "error" : NULL, .text = buffer_text(&cause)},
        {submission->conversation == NULL ? NULL : "conversation",
         .text = submission->conversation},
        {"timeline", .json = buffer_slice(&timeline)},
    };
    json_append_members(out, members, COUNT_OF(members));
}
