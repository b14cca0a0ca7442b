#include "gateway/render/long_output.h"

#include <inttypes.h>

#include "base/text.h"
#include "gateway/render/model_text.h"

#define TAIL_BYTES (8 * KIB)
#define PAGE_BYTES (32 * KIB)
#define LONGEST_ID 64

/* So that a text is never cut merely to save a few lines. */
#define SLACK_BYTES (8 * KIB)

struct part {
    const char *name;
    size_t head_bytes;

    /* What a run's result has beside a stream; NULL for the others. */
    const char *tail;
    const char *total;
    const char *encoded;
};

/* A file or a page was asked for in order to be read, so more of it is sent. */
static const struct part PARTS[] = {
    {"stdout", 8 * KIB, "stdout_tail", "stdout_bytes", "stdout_base64"},
    {"stderr", 8 * KIB, "stderr_tail", "stderr_bytes", "stderr_base64"},
    {.name = "content", .head_bytes = 48 * KIB},
    {.name = "content_base64", .head_bytes = 48 * KIB},
    {.name = "body", .head_bytes = 48 * KIB},
    {.name = "body_base64", .head_bytes = 48 * KIB},
};

static void begin_line(struct buffer *out)
{
    buffer_append_text(out, out->length == 0 || out->data[out->length - 1] == '\n' ? "" : "\n");
}

/* All that is known of the part. */
static enum status gather(const json_t *result, const struct part *part, struct buffer *out,
                          struct error *error)
{
    buffer_append(out, json_get_slice(result, part->name));
    if (part->tail != NULL && json_get_text(result, part->tail) != NULL) {
        begin_line(out);
        buffer_printf(out,
                      "[... It had %" PRId64 " bytes, which is over the output limit, so only its "
                      "start and its end were kept. For more, filter it with grep or sed. ...]\n",
                      json_get_integer(result, part->total));
        buffer_append(out, json_get_slice(result, part->tail));
    }
    return buffer_check(out, error);
}

/* At most `length` bytes: whole lines, unless that would lose half. */
static struct slice head_of(struct slice text, size_t length)
{
    struct slice head = text_prefix(text, length);
    const char *end = memrchr(head.data, '\n', head.length);
    return head.length < text.length && end != NULL && (size_t)(end - head.data) > length / 2
               ? slice_upto(head, (size_t)(end - head.data) + 1)
               : head;
}

static struct slice tail_of(struct slice text)
{
    struct slice tail = slice_from(text, text_prefix(text, text.length - TAIL_BYTES).length);
    const char *end = memchr(tail.data, '\n', TAIL_BYTES / 4);
    return end == NULL ? tail : slice_from(tail, (size_t)(end - tail.data) + 1);
}

static void append_way_on(struct buffer *out, const json_t *view, const struct part *part,
                          size_t offset, size_t bytes)
{
    begin_line(out);
    buffer_printf(out,
                  "[... %zu bytes are not shown here. To read on, call " LONG_OUTPUT_TOOL
                  " with {\"id\": \"%s\", \"part\": \"%s\", \"offset\": %zu} ...]\n",
                  bytes, json_get_slice(view, "id").data, part->name, offset);
}

static enum status shorten_part(const json_t *view, json_t *result, const struct part *part,
                                struct error *error)
{
    AUTO_BUFFER struct buffer whole = buffer_make(MODEL_TEXT_LIMIT);
    TRY(gather(result, part, &whole, error));
    struct slice text = buffer_slice(&whole);
    AUTO_BUFFER struct buffer shortened = buffer_make(MODEL_TEXT_LIMIT);
    if (text.length > part->head_bytes + TAIL_BYTES + SLACK_BYTES) {
        struct slice head = head_of(text, part->head_bytes);
        struct slice tail = tail_of(text);
        buffer_append(&shortened, head);
        append_way_on(&shortened, view, part, head.length, text.length - head.length - tail.length);
        buffer_append(&shortened, tail);
        TRY(buffer_check(&shortened, error));
        text = buffer_slice(&shortened);
    }
    if (part->tail != NULL) {
        json_object_del(result, part->tail);
        json_object_del(result, part->encoded);
    }
    return json_put(result, part->name, json_from_bytes(text), error);
}

static bool has_part(const json_t *view, const struct part *part)
{
    return !slice_is(json_get_slice(view, "enforcement"), "caller") &&
           json_get_text(json_object_get(view, "result"), part->name) != NULL;
}

/* The result's notice tells of those that were refused. The view shares `hosts` with the action. */
static enum status count_requests(json_t *view, struct error *error)
{
    json_t *hosts = json_object_get(view, "hosts");
    const json_t *requests = json_object_get(hosts, "requests");
    if (requests == NULL) {
        return STATUS_OK;
    }
    int64_t count = json_get_integer(hosts, "requests_more");
    for (size_t at = 0; at < json_array_size(requests); at++) {
        int64_t times = json_get_integer(json_array_get(requests, at), "count");
        count += times > 1 ? times : 1;
    }
    AUTO_JSON json_t *copy = json_pack("{}");
    if (json_object_update(copy, hosts) != 0) {
        return fail_memory(error);
    }
    json_object_del(copy, "requests");
    TRY(json_put(copy, "requests_more", json_integer(count), error));
    return json_put(view, "hosts", TAKE(copy), error);
}

enum status long_output_shorten(json_t *view, struct error *error)
{
    TRY(count_requests(view, error));
    const json_t *steps = json_object_get(view, "steps");
    for (size_t at = 0; at < json_array_size(steps); at++) {
        TRY(long_output_shorten(json_object_get(json_array_get(steps, at), "action"), error));
    }
    for (const struct part *part = PARTS; part < PARTS + COUNT_OF(PARTS); part++) {
        if (!has_part(view, part)) {
            continue;
        }
        /* The view shares its result with the action. */
        AUTO_JSON json_t *copy = json_object();
        if (json_object_update(copy, json_object_get(view, "result")) != 0) {
            return fail_memory(error);
        }
        TRY(shorten_part(view, copy, part, error));
        TRY(json_put(view, "result", TAKE(copy), error));
    }
    return STATUS_OK;
}

json_t *long_output_schema(void)
{
    return json_pack(
        "{ss s{s{ss ss} s{ss ss} s{ss ss}} s[s] sb}", "type", "object", "properties", "id", "type",
        "string", "description", "The action's id, which starts with act_.", "part", "type",
        "string", "description", "To read on in a long output: which one, such as stdout.",
        "offset", "type", "integer", "description", "The byte of that part to begin at.",
        "required", "id", "additionalProperties", false);
}

enum status long_output_check(const json_t *args, struct error *error)
{
    static const struct json_field fields[] = {{"id", KIND_STRING, true, LONGEST_ID},
                                               {"part", KIND_STRING, false, LONGEST_ID},
                                               {"offset", KIND_INTEGER, false, 0}};
    TRY(json_check_fields(args, fields, COUNT_OF(fields), error));
    int64_t offset = json_get_integer(args, "offset");
    return offset == 0 || (offset > 0 && json_get_text(args, "part") != NULL)
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "\"offset\" is 0 or more, and needs a \"part\"");
}

enum status long_output_page(const json_t *view, const json_t *args, json_t **text,
                             struct error *error)
{
    const struct part *part = PARTS;
    while (part < PARTS + COUNT_OF(PARTS) && !slice_is(json_get_slice(args, "part"), part->name)) {
        part++;
    }
    if (part == PARTS + COUNT_OF(PARTS) || !has_part(view, part)) {
        return fail(error, STATUS_INVALID, "the result of %s has no part \"%s\"",
                    json_get_slice(view, "id").data, json_get_slice(args, "part").data);
    }
    AUTO_BUFFER struct buffer whole = buffer_make(MODEL_TEXT_LIMIT);
    TRY(gather(json_object_get(view, "result"), part, &whole, error));
    size_t asked = (size_t)json_get_integer(args, "offset");
    if (asked > whole.length) {
        return fail(error, STATUS_INVALID, "its %s has only %zu bytes", part->name, whole.length);
    }
    size_t offset = text_prefix(buffer_slice(&whole), asked).length;
    struct slice rest = slice_from(buffer_slice(&whole), offset);
    struct slice shown = head_of(rest, PAGE_BYTES);
    AUTO_BUFFER struct buffer page = buffer_make(2 * PAGE_BYTES);
    buffer_append(&page, shown);
    if (shown.length < rest.length) {
        append_way_on(&page, view, part, offset + shown.length, rest.length - shown.length);
    }
    TRY(buffer_check(&page, error));
    return json_yield(text, json_from_bytes(buffer_slice(&page)), error);
}
