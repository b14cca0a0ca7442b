#include "gateway/tools/catalog.h"

#include "gateway/mcp/client/upstream.h"
#include "gateway/render/profile_text.h"
#include "policy/plan/plan.h"

#define MOST_ARGUMENTS 6
#define DESCRIPTION_LIMIT (16 * MIB)

struct argument {
    const char *name;
    const char *type; /* NULL: any JSON */
    bool is_required;
    const char *description;
};

static const struct built_in {
    const char *name;
    bool only_reads;
    const char *description;
    struct argument arguments[MOST_ARGUMENTS + 1];
} BUILT_INS[] = {
    {"execute_python",
     false,
     "Run a Python program in a sandbox, in the folder /workspace. Print what you want to "
     "see. Files saved in /tmp/artifacts, such as charts, come back with the result.",
     {{"code", "string", true, "The program."},
      {"interpreter", "string", false,
       "A name of your choice. Calls with the same name share their variables, as in a notebook: a "
       "last expression is printed, and open figures come back."}}},
    {"shell",
     false,
     "Run a bash command line in a fresh sandbox, in the folder /workspace. Each command in the "
     "line is decided alone, and the strictest result holds. Files saved in /tmp/artifacts come "
     "back with the result.",
     {{"command", "string", true, "The command line."},
      {"cwd", "string", false, "The folder to run it in, relative to the workspace."}}},
    {"read_file", true, "Read a file.", {{"path", "string", true, "Relative to the workspace."}}},
    {"list_files",
     true,
     "List a folder.",
     {{"path", "string", false, "Relative to the workspace, which is the default."}}},
    {"write_file",
     false,
     "Create or replace a file, and any missing folders. Give content or content_base64.",
     {{"path", "string", true, "Relative to the workspace."},
      {"content", "string", false, "The whole new text."},
      {"content_base64", "string", false, "The bytes, for a file that is not text."}}},
    {"http_request",
     false,
     "Send an HTTP request, with at most one of body, json and form. The gateway adds the "
     "credentials that it holds for the host.",
     {{"url", "string", true, "An http or https URL."},
      {"method", "string", false, "GET by default."},
      {"headers", "object", false, "Names and their values, as strings."},
      {"body", "string", false, "Sent as it is."},
      {"json", NULL, false, "Sent as JSON."},
      {"form", "object", false, "Sent as a URL-encoded form."}}},
};

static const struct argument REASON = {
    "reason", "string", false, "Why you need this, in a sentence, for the person who approves it."};

static const struct built_in *find_built_in(const char *name)
{
    for (size_t at = 0; at < COUNT_OF(BUILT_INS); at++) {
        if (strcmp(BUILT_INS[at].name, name) == 0) {
            return &BUILT_INS[at];
        }
    }
    return NULL;
}

static enum status add_argument(json_t *schema, const struct argument *argument,
                                struct error *error)
{
    TRY(json_put(
        json_object_get(schema, "properties"), argument->name,
        json_pack("{ss* ss}", "type", argument->type, "description", argument->description),
        error));
    return argument->is_required
               ? json_push(json_object_get(schema, "required"), json_string(argument->name), error)
               : STATUS_OK;
}

static enum status define_built_in(const struct built_in *tool, bool is_callers,
                                   json_t **definition, struct error *error)
{
    TRY(json_yield(definition,
                   json_pack("{ss ss s{ss s{} s[] sb} s{sb}}", "name", tool->name, "description",
                             is_callers ? "" : tool->description, "inputSchema", "type", "object",
                             "properties", "required", "additionalProperties", is_callers,
                             "annotations", "readOnlyHint", tool->only_reads),
                   error));
    json_t *schema = json_object_get(*definition, "inputSchema");
    for (const struct argument *argument = tool->arguments; argument->name != NULL; argument++) {
        TRY(add_argument(schema, argument, error));
    }
    return add_argument(schema, &REASON, error);
}

/* Adds the definition, with the profile's rules after its own words, if the agent can use it. */
static enum status offer(const struct policy_profile *profile, json_t *definition, bool is_callers,
                         json_t *tools, struct error *error)
{
    const char *name = json_get_slice(definition, "name").data;
    enum policy_enforcement enforcement = POLICY_ENFORCED_BY_SANDBOX;
    if (!policy_offers_tool(profile, name, &enforcement) ||
        (enforcement == POLICY_ENFORCED_BY_CALLER) != is_callers ||
        policy_usual_effect(profile, name) == POLICY_DENY) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer text = buffer_make(DESCRIPTION_LIMIT);
    buffer_append(&text, json_get_slice(definition, "description"));
    if (is_callers) {
        buffer_printf(&text, "Ask to run %s, which runs on your side once authorized.", name);
    }
    profile_text_append(&text, profile, name);
    TRY(buffer_check(&text, error));
    TRY(json_put(definition, "description", json_from_bytes(slice_trim(buffer_slice(&text))),
                 error));
    return json_push(tools, json_incref(definition), error);
}

static enum status offer_gateway_tools(struct upstreams *upstreams,
                                       const struct policy_profile *profile, json_t *tools,
                                       struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(BUILT_INS); at++) {
        AUTO_JSON json_t *definition = NULL;
        TRY(define_built_in(&BUILT_INS[at], false, &definition, error));
        TRY(offer(profile, definition, false, tools, error));
    }
    AUTO_JSON json_t *upstream = NULL;
    TRY(upstreams_list_tools(upstreams, &upstream, error));
    for (size_t at = 0; at < json_array_size(upstream); at++) {
        TRY(offer(profile, json_array_get(upstream, at), false, tools, error));
    }
    return STATUS_OK;
}

static enum status offer_caller_tools(const struct policy_profile *profile, json_t *tools,
                                      struct error *error)
{
    AUTO_STRINGS struct string_list patterns = {0};
    TRY(policy_caller_tools(profile, &patterns, error));
    for (size_t at = 0; at < patterns.count; at++) {
        const char *name = patterns.items[at];
        if (strpbrk(name, "*?") != NULL) {
            continue;
        }
        const struct built_in *namesake = find_built_in(name);
        AUTO_JSON json_t *definition = NULL;
        if (namesake != NULL) {
            TRY(define_built_in(namesake, true, &definition, error));
        } else {
            TRY(json_yield(&definition,
                           json_pack("{ss s{ss s{} sb}}", "name", name, "inputSchema", "type",
                                     "object", "properties", "additionalProperties", true),
                           error));
        }
        TRY(offer(profile, definition, true, tools, error));
    }
    return STATUS_OK;
}

enum status catalog_list(struct upstreams *upstreams, const struct policy_profile *profile,
                         unsigned parts, json_t **tools, struct error *error)
{
    TRY(json_yield(tools, json_array(), error));
    if (profile != NULL && (parts & CATALOG_GATEWAY_TOOLS) != 0) {
        TRY(offer_gateway_tools(upstreams, profile, *tools, error));
    }
    if (profile != NULL && (parts & CATALOG_CALLER_TOOLS) != 0) {
        TRY(offer_caller_tools(profile, *tools, error));
    }
    return STATUS_OK;
}

enum status catalog_take_reason(const char *tool, json_t *args, json_t **reason,
                                struct error *error)
{
    json_t *given = json_object_get(args, REASON.name);
    if (given == NULL || (find_built_in(tool) == NULL && !plan_is_tool(tool))) {
        return STATUS_OK;
    }
    if (json_is_string(given) && json_string_length(given) <= CATALOG_REASON_LIMIT) {
        *reason = json_incref(given);
    } else if (!json_is_null(given)) {
        return fail(error, STATUS_INVALID, "\"reason\" must be a string of at most %zu bytes",
                    CATALOG_REASON_LIMIT);
    }
    json_object_del(args, REASON.name);
    return STATUS_OK;
}
