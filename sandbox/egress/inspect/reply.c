#include "sandbox/egress/inspect/reply.h"

#include <ctype.h>

#include "base/http_header.h"
#include "base/text.h"

#define OUTPUT_LIMIT (64 * MIB)
#define HTTP_NO_CONTENT 204
#define HTTP_NOT_MODIFIED 304

/* What a server's headers say of its body and its connection. */
struct survey {
    struct buffer hop_names;
    struct slice length;
    bool is_chunked;
    bool is_packed;
    const char *flaw;
};

static void survey_release(struct survey *survey)
{
    buffer_release(&survey->hop_names);
}

struct reply reply_make(const struct scrubber *scrubber)
{
    return (struct reply){
        .out = buffer_make(OUTPUT_LIMIT),
        .scrubbing = SCRUB_STREAM_OF(scrubber),
        .scrubbed = buffer_make(OUTPUT_LIMIT),
    };
}

void reply_release(struct reply *reply)
{
    buffer_release(&reply->out);
    scrub_stream_release(&reply->scrubbing);
    buffer_release(&reply->scrubbed);
}

bool reply_is_scrubbed(const struct reply *reply)
{
    return reply->scrubbing.scrubber != NULL;
}

/* Gives each header one line, which starts with LF. */
static void unfold(struct slice lines, struct buffer *unfolded)
{
    while (lines.length > 0) {
        struct slice line;
        slice_cut(&lines, '\n', &line);
        bool goes_on = line.length > 0 && isblank((unsigned char)line.data[0]);
        buffer_append_text(unfolded, goes_on ? " " : "\n");
        buffer_append(unfolded, slice_trim(line));
    }
}

/* Passes over what is no header, as clients do. */
static bool next_field(struct slice *lines, struct slice *name, struct slice *value)
{
    while (lines->length > 0) {
        slice_cut(lines, '\n', value);
        if (slice_cut(value, ':', name) && text_is_name(*name, name->length, HEADER_TOKEN_MARKS) &&
            header_value_is_valid(*value)) {
            *value = slice_trim(*value);
            return true;
        }
    }
    return false;
}

/* libcurl would leave such a body packed or in chunks, where no scrubber finds a secret. */
static bool has_unclear_framing(struct slice lines)
{
    static const char NAMES[] = "content-encoding, content-length, transfer-encoding";
    for (struct slice value, name; slice_cut(&lines, '\n', &value);) {
        slice_cut(&value, ':', &name);
        if (header_value_lists(slice_of(NAMES), slice_trim(name)) &&
            (slice_trim(name).length < name.length || !header_value_is_valid(slice_trim(value)) ||
             (lines.length > 0 && isblank((unsigned char)lines.data[0])))) {
            return true;
        }
    }
    return false;
}

static void survey_codings(struct slice codings, struct survey *survey)
{
    while (codings.length > 0) {
        struct slice coding;
        slice_cut(&codings, ',', &coding);
        coding = slice_trim(coding);
        if (coding.length == 0 || header_value_lists(slice_of("identity, none"), coding)) {
            continue;
        }
        survey->is_packed = true;
        if (!header_value_lists(slice_of("gzip, x-gzip, deflate, br, zstd"), coding)) {
            survey->flaw = "a Content-Encoding that cannot be undone, so secrets cannot be removed";
        }
    }
}

static void survey_fields(struct slice lines, bool unpacks, struct survey *survey)
{
    uint64_t number = 0;
    for (struct slice name, value; next_field(&lines, &name, &value);) {
        if (header_text_is(name, "connection")) {
            buffer_printf(&survey->hop_names, "%.*s,", SLICE_PRINT(value));
        } else if (header_text_is(name, "content-encoding") && unpacks) {
            survey_codings(value, survey);
        } else if (header_text_is(name, "transfer-encoding")) {
            if (survey->is_chunked || !header_text_is(value, "chunked")) {
                survey->flaw = "a Transfer-Encoding other than chunked";
            }
            survey->is_chunked = true;
        } else if (header_text_is(name, "content-length")) {
            if (!slice_to_unsigned(value, INT64_MAX, &number) ||
                (survey->length.length > 0 && !slice_equal(survey->length, value))) {
                survey->flaw = "a Content-Length that is not one number";
            }
            survey->length = value;
        }
    }
}

/* Alt-Svc would send the client to a port or protocol that is closed to it. */
static bool is_passed_on(const struct reply *reply, const struct survey *survey, struct slice name)
{
    static const char UNTRUE_ONCE_SCRUBBED[] = "content-encoding, accept-ranges";
    return !header_is_of_one_hop(name) &&
           !header_value_lists(buffer_slice(&survey->hop_names), name) &&
           !header_value_lists(slice_of("content-length, alt-svc"), name) &&
           !(reply_is_scrubbed(reply) && header_value_lists(slice_of(UNTRUE_ONCE_SCRUBBED), name));
}

static enum reply_framing framing_of(const struct reply *reply, const struct request_head *request,
                                     long status, const struct survey *survey)
{
    if (strcmp(request->method, "HEAD") == 0 || status == HTTP_NO_CONTENT ||
        status == HTTP_NOT_MODIFIED) {
        return REPLY_BODILESS;
    }
    if (!survey->is_chunked && survey->length.length > 0 &&
        (!reply_is_scrubbed(reply) || slice_is(survey->length, "0"))) {
        return REPLY_SIZED;
    }
    return request->is_http_1_0 ? REPLY_UNTIL_CLOSE : REPLY_CHUNKED;
}

static enum status append_clean(struct reply *reply, struct slice text, struct error *error)
{
    if (reply_is_scrubbed(reply)) {
        return scrub(reply->scrubbing.scrubber, text, SIZE_MAX, &reply->out, error);
    }
    buffer_append(&reply->out, text);
    return STATUS_OK;
}

static enum status append_status_line(struct reply *reply,
                                      const struct http_client_response *response,
                                      struct error *error)
{
    struct slice phrase = buffer_slice(&response->status_line);
    struct slice skipped;
    slice_cut(&phrase, ' ', &skipped);
    slice_cut(&phrase, ' ', &skipped);
    buffer_printf(&reply->out, "HTTP/1.1 %ld ", response->status);
    TRY(header_value_is_valid(phrase) ? append_clean(reply, phrase, error) : STATUS_OK);
    buffer_append_text(&reply->out, "\r\n");
    return STATUS_OK;
}

static enum status append_fields(struct reply *reply, struct slice lines,
                                 const struct survey *survey, struct error *error)
{
    AUTO_BUFFER struct buffer passed = buffer_make(OUTPUT_LIMIT);
    for (struct slice name, value; next_field(&lines, &name, &value);) {
        if (is_passed_on(reply, survey, name)) {
            buffer_printf(&passed, "%.*s: %.*s\r\n", SLICE_PRINT(name), SLICE_PRINT(value));
        }
    }
    TRY(buffer_check(&passed, error));
    return append_clean(reply, buffer_slice(&passed), error);
}

enum status reply_begin(struct reply *reply, const struct request_head *request,
                        const struct http_client_response *response, bool is_last,
                        struct error *error)
{
    AUTO_BUFFER struct buffer lines = buffer_make(OUTPUT_LIMIT);
    CLEANUP(survey_release) struct survey survey = {.hop_names = buffer_make(OUTPUT_LIMIT)};
    unfold(buffer_slice(&response->header_lines), &lines);
    TRY(buffer_check(&lines, error));
    survey_fields(buffer_slice(&lines), reply_is_scrubbed(reply), &survey);
    TRY(buffer_check(&survey.hop_names, error));
    if (has_unclear_framing(buffer_slice(&response->header_lines))) {
        survey.flaw = "a folded or malformed header on its body's length or coding";
    }
    if (survey.flaw != NULL) {
        return fail(error, STATUS_UNAVAILABLE, "the server's reply has %s", survey.flaw);
    }
    enum reply_framing framing = framing_of(reply, request, response->status, &survey);
    TRY(append_status_line(reply, response, error));
    TRY(append_fields(reply, buffer_slice(&lines), &survey, error));
    if (framing == REPLY_SIZED ||
        (framing == REPLY_BODILESS && survey.length.length > 0 && !survey.is_packed)) {
        buffer_printf(&reply->out, "Content-Length: %.*s\r\n", SLICE_PRINT(survey.length));
    }
    buffer_printf(&reply->out, "%s%s\r\n",
                  framing == REPLY_CHUNKED ? "Transfer-Encoding: chunked\r\n" : "",
                  is_last ? "Connection: close\r\n" : "");
    TRY(buffer_check(&reply->out, error));
    reply->framing = framing;
    return STATUS_OK;
}

static enum status append_framed(struct reply *reply, struct slice bytes, struct error *error)
{
    if (reply->framing == REPLY_CHUNKED && bytes.length > 0) {
        buffer_printf(&reply->out, "%zx\r\n", bytes.length);
        buffer_append(&reply->out, bytes);
        buffer_append_text(&reply->out, "\r\n");
    } else if (reply->framing != REPLY_BODILESS) {
        buffer_append(&reply->out, bytes);
    }
    return buffer_check(&reply->out, error);
}

enum status reply_add(struct reply *reply, struct slice bytes, struct error *error)
{
    if (!reply_is_scrubbed(reply)) {
        return append_framed(reply, bytes, error);
    }
    buffer_reset(&reply->scrubbed);
    TRY(scrub_stream_write(&reply->scrubbing, bytes, &reply->scrubbed, error));
    return append_framed(reply, buffer_slice(&reply->scrubbed), error);
}

enum status reply_end(struct reply *reply, struct error *error)
{
    if (reply_is_scrubbed(reply)) {
        buffer_reset(&reply->scrubbed);
        TRY(scrub_stream_end(&reply->scrubbing, &reply->scrubbed, error));
        TRY(append_framed(reply, buffer_slice(&reply->scrubbed), error));
    }
    buffer_append_text(&reply->out, reply->framing == REPLY_CHUNKED ? "0\r\n\r\n" : "");
    return buffer_check(&reply->out, error);
}
