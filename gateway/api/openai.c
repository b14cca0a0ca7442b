#include "gateway/api/openai.h"

#include "base/text.h"
#include "gateway/api/api.h"
#include "gateway/api/common/action_view.h"
#include "gateway/api/common/services.h"
#include "gateway/http/server.h"
#include "gateway/render/long_output.h"
#include "gateway/tools/catalog.h"

#define OPENAI_LONGEST_NAME 64

enum format {
    FORMAT_PLAIN,
    FORMAT_CHAT,
    FORMAT_RESPONSES
};

static const char *const FORMAT_NAMES[] = {"plain", "openai", "openai-responses"};

static json_t *definition_of(const json_t *tool, enum format format)
{
    json_t *name = json_object_get(tool, "name");
    json_t *description = json_object_get(tool, "description");
    json_t *schema = json_object_get(tool, "inputSchema");
    if (format == FORMAT_CHAT) {
        return json_pack("{ss s{sO sO* sO*}}", "type", "function", "function", "name", name,
                         "description", description, "parameters", schema);
    }
    /* Here strict is the default, and it allows no optional argument. */
    return json_pack("{ss sO sO* sO? sb}", "type", "function", "name", name, "description",
                     description, "parameters", schema, "strict", false);
}

enum status api_list_tools(struct request *request, struct error *error)
{
    const char *asked = request_query(request, "format");
    int format = asked == NULL
                     ? FORMAT_PLAIN
                     : text_index_of(slice_of(asked), FORMAT_NAMES, COUNT_OF(FORMAT_NAMES));
    if (format < 0) {
        return fail(error, STATUS_INVALID, "\"format\" must be plain, openai or openai-responses");
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    AUTO_JSON json_t *tools = NULL;
    TRY(request_read(request, &transaction, error));
    TRY(catalog_list(request->services->upstreams, &request->services->state->config->secrets,
                     snapshot_profile_of(request->snapshot, request->caller),
                     CATALOG_GATEWAY_TOOLS | CATALOG_CALLER_TOOLS, &tools, error));

    bool is_short = false;
    TRY(api_read_output_form(request, &is_short, error));
    TRY(is_short ? json_push(tools,
                             json_pack("{ss ss so}", "name", LONG_OUTPUT_TOOL, "description",
                                       "Read on in a long output, of which you got only a part.",
                                       "inputSchema", long_output_schema()),
                             error)
                 : STATUS_OK);

    AUTO_JSON json_t *reply = json_pack("{s[] s[]}", "tools", "omitted");
    for (size_t at = 0; at < json_array_size(tools); at++) {
        json_t *tool = json_array_get(tools, at);
        json_t *name = json_object_get(tool, "name");
        /* One name that OpenAI does not take would fail every request that lists it. */
        if (format != FORMAT_PLAIN && !text_is_name(json_slice(name), OPENAI_LONGEST_NAME, "_-")) {
            TRY(json_push(json_object_get(reply, "omitted"), json_incref(name), error));
        } else {
            TRY(json_push(json_object_get(reply, "tools"),
                          format == FORMAT_PLAIN ? json_incref(tool)
                                                 : definition_of(tool, (enum format)format),
                          error));
        }
    }
    return request_reply_json(request, MHD_HTTP_OK, reply, error);
}

/* A model that has no arguments to give may write nothing at all. */
static enum status read_arguments(const json_t *function, json_t **args, struct error *error)
{
    if (json_get_text(function, "arguments") == NULL) {
        return fail(error, STATUS_INVALID, "\"arguments\" must be a string that holds JSON");
    }
    struct slice text = json_get_slice(function, "arguments");
    if (slice_trim(text).length == 0) {
        return json_yield(args, json_object(), error);
    }
    enum status status = json_parse_strict(text, args, error);
    if (status != STATUS_OK) {
        return fail_within(error, status_is_fault(status) ? status : STATUS_INVALID,
                           "\"arguments\"");
    }
    return json_is_object(*args)
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "\"arguments\" must hold a JSON object");
}

/* What the APIs and their clients put on a call, and what means nothing here. */
static const char *const ENVELOPE[] = {
    "type", "id",        "call_id", "index",     "status",          "function",
    "name", "arguments", "caller",  "namespace", "parsed_arguments"};

/* Any other member stays, to be checked as a field of the submission. */
static enum status unwrap(const struct policy_profile *profile, json_t *call,
                          const json_t *function, struct error *error)
{
    const char *name = json_get_text(function, "name");
    if (name == NULL) {
        return fail(error, STATUS_INVALID, "the tool call has no function \"name\"");
    }
    AUTO_JSON json_t *args = NULL;
    AUTO_JSON json_t *reason = NULL;
    TRY(read_arguments(function, &args, error));
    TRY(catalog_take_reason(profile, name, args, &reason, error));
    if (reason != NULL && json_get_text(call, "reason") == NULL) {
        TRY(json_put(call, "reason", TAKE(reason), error));
    }
    TRY(json_put(call, "tool", json_string(name), error));
    TRY(json_put(call, "args", TAKE(args), error));
    for (size_t at = 0; at < COUNT_OF(ENVELOPE); at++) {
        json_object_del(call, ENVELOPE[at]);
    }
    return STATUS_OK;
}

enum status openai_read_call(const struct policy_profile *profile, json_t **body,
                             struct error *error)
{
    json_t *call = *body;
    if (json_object_get(call, "type") == NULL || json_object_get(call, "tool") != NULL ||
        json_object_get(call, "args") != NULL) {
        return STATUS_OK;
    }
    struct slice type = json_get_slice(call, "type");
    if (!slice_is(type, "function") && !slice_is(type, "function_call")) {
        return fail(error, STATUS_INVALID, "a tool call's \"type\" is function or function_call");
    }
    TRY(unwrap(profile, call, slice_is(type, "function") ? json_object_get(call, "function") : call,
               error));

    /* Read again as a whole, so that it is held to the limits of any other body. */
    AUTO_BUFFER struct buffer text = buffer_make(HTTP_BODY_LIMIT);
    json_append(&text, call);
    TRY(buffer_check(&text, error));
    json_decref(TAKE(*body));
    return json_parse_strict(buffer_slice(&text), body, error);
}
