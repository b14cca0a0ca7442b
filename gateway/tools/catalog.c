#include "gateway/tools/catalog.h"

#include "gateway/mcp/client/upstream.h"
#include "gateway/render/profile_text.h"
#include "gateway/render/secrets_text.h"
#include "policy/plan/plan.h"
#include "policy/tool.h"

#define DESCRIPTION_LIMIT (16 * MIB)

static const struct tool_argument REASON = {
    .field = {"reason", KIND_STRING, false, 0},
    .description = "Why you need this, in a sentence, for the person who approves it."};

/* NULL for any JSON. */
static const char *schema_type_of(unsigned kinds)
{
    switch (kinds) {
    case KIND_STRING:
        return "string";
    case KIND_INTEGER:
        return "integer";
    case KIND_NUMBER:
        return "number";
    case KIND_BOOLEAN:
        return "boolean";
    case KIND_OBJECT:
        return "object";
    default:
        return NULL;
    }
}

static enum status add_argument(json_t *schema, const struct tool_argument *argument,
                                struct error *error)
{
    TRY(json_put(json_object_get(schema, "properties"), argument->field.name,
                 json_pack("{ss* ss}", "type", schema_type_of(argument->field.kinds), "description",
                           argument->description),
                 error));
    if (argument->field.kinds == KIND_ARRAY) {
        /* Some models' APIs refuse a list that does not say of what. Ours are all of paths. */
        json_t *list = json_object_get(json_object_get(schema, "properties"), argument->field.name);
        TRY(json_put(list, "type", json_string("array"), error));
        TRY(json_put(list, "items", json_pack("{ss}", "type", "string"), error));
    }
    return argument->field.required ? json_push(json_object_get(schema, "required"),
                                                json_string(argument->field.name), error)
                                    : STATUS_OK;
}

static enum status define_built_in(const struct tool *tool, bool is_callers, json_t **definition,
                                   struct error *error)
{
    TRY(json_yield(definition,
                   json_pack("{ss ss s{ss s{} s[] sb} s{sb}}", "name", tool->name, "description",
                             is_callers ? "" : tool->description, "inputSchema", "type", "object",
                             "properties", "required", "additionalProperties", is_callers,
                             "annotations", "readOnlyHint", tool->reach == TOOL_READS),
                   error));
    json_t *schema = json_object_get(*definition, "inputSchema");
    for (const struct tool_argument *argument = tool->arguments; argument->field.name != NULL;
         argument++) {
        if (argument->description != NULL && !(is_callers && argument->is_ours_only)) {
            TRY(add_argument(schema, argument, error));
        }
    }
    return add_argument(schema, &REASON, error);
}

/* Adds the definition, with the profile's rules after its own words, if the agent can use it. */
static enum status offer(const struct secrets *secrets, const struct policy_profile *profile,
                         json_t *definition, bool is_callers, json_t *tools, struct error *error)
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
    if (!is_callers && (tool_of(name)->reach & TOOL_RUNS_CODE) != 0) {
        secrets_text_append(&text, secrets, profile);
    }
    TRY(buffer_check(&text, error));
    TRY(json_put(definition, "description", json_from_bytes(slice_trim(buffer_slice(&text))),
                 error));
    return json_push(tools, json_incref(definition), error);
}

static enum status offer_gateway_tools(struct upstreams *upstreams, const struct secrets *secrets,
                                       const struct policy_profile *profile, json_t *tools,
                                       struct error *error)
{
    for (size_t at = 0; at < COUNT_OF(TOOLS); at++) {
        AUTO_JSON json_t *definition = NULL;
        TRY(define_built_in(&TOOLS[at], false, &definition, error));
        TRY(offer(secrets, profile, definition, false, tools, error));
    }
    AUTO_JSON json_t *upstream = NULL;
    TRY(upstreams_list_tools(upstreams, &upstream, error));
    for (size_t at = 0; at < json_array_size(upstream); at++) {
        TRY(offer(secrets, profile, json_array_get(upstream, at), false, tools, error));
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
        const struct tool *namesake = tool_enforced(name, POLICY_ENFORCED_BY_CALLER);
        AUTO_JSON json_t *definition = NULL;
        if (namesake->kind != TOOL_OTHER) {
            TRY(define_built_in(namesake, true, &definition, error));
        } else {
            TRY(json_yield(&definition,
                           json_pack("{ss s{ss s{} sb}}", "name", name, "inputSchema", "type",
                                     "object", "properties", "additionalProperties", true),
                           error));
        }
        TRY(offer(NULL, profile, definition, true, tools, error));
    }
    return STATUS_OK;
}

enum status catalog_list(struct upstreams *upstreams, const struct secrets *secrets,
                         const struct policy_profile *profile, unsigned parts, json_t **tools,
                         struct error *error)
{
    TRY(json_yield(tools, json_array(), error));
    if (profile != NULL && (parts & CATALOG_GATEWAY_TOOLS) != 0) {
        TRY(offer_gateway_tools(upstreams, secrets, profile, *tools, error));
    }
    if (profile != NULL && (parts & CATALOG_CALLER_TOOLS) != 0) {
        TRY(offer_caller_tools(profile, *tools, error));
    }
    return STATUS_OK;
}

enum status catalog_take_reason(const struct policy_profile *profile, const char *tool,
                                json_t *args, json_t **reason, struct error *error)
{
    json_t *given = json_object_get(args, REASON.field.name);
    if (given == NULL ||
        (tool_in_profile(profile, tool)->kind == TOOL_OTHER && !plan_is_tool(tool))) {
        return STATUS_OK;
    }
    if (json_is_string(given) && json_string_length(given) <= CATALOG_REASON_LIMIT) {
        *reason = json_incref(given);
    } else if (!json_is_null(given)) {
        return fail(error, STATUS_INVALID, "\"reason\" must be a string of at most %zu bytes",
                    CATALOG_REASON_LIMIT);
    }
    json_object_del(args, REASON.field.name);
    return STATUS_OK;
}
