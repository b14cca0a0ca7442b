/* `on_behalf_of`: the person for whom a call is made, and who therefore cannot approve it. */
#include "gateway/mcp/server/post.h"
#include "policy/plan/plan.h"
#include "policy/tool.h"

#define ARGUMENT "on_behalf_of"
#define META_KEY "assent/on_behalf_of"
#define NAME_LIMIT 255

/* Another server's tool may have an argument of this name, which is its own. */
static bool takes_argument(const char *tool)
{
    return tool_kind_of(tool) != TOOL_OTHER || plan_is_tool(tool) ||
           strcmp(tool, MCP_PLAN_TOOL) == 0;
}

enum status mcp_check_requester(const struct request *request, struct error *error)
{
    /* request_query() takes an empty value for none, and an unset variable would bar nobody. */
    const char *fixed = MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND,
                                                    MCP_QUERY_REQUESTER);
    return fixed == NULL || (fixed[0] != '\0' && strlen(fixed) <= NAME_LIMIT)
               ? STATUS_OK
               : fail(error, STATUS_INVALID,
                      "the " MCP_QUERY_REQUESTER " of the address must have 1 to %d bytes",
                      NAME_LIMIT);
}

enum status mcp_offer_requester(const struct request *request, json_t *definition,
                                struct error *error)
{
    if (request_query(request, MCP_QUERY_REQUESTER) != NULL ||
        !takes_argument(json_get_slice(definition, "name").data)) {
        return STATUS_OK;
    }
    return json_put(json_object_get(json_object_get(definition, "inputSchema"), "properties"),
                    ARGUMENT,
                    json_pack("{ss ss}", "type", "string", "description",
                              "The name or e-mail address of the person who asked you for this, if "
                              "you know it. They cannot approve it."),
                    error);
}

/* To drop one of two names would let that person approve, so they must agree. */
static enum status adopt(json_t *given, const char *where, json_t **name, struct error *error)
{
    if (given == NULL || json_is_null(given) ||
        (json_is_string(given) && json_slice(given).length == 0)) {
        return STATUS_OK;
    }
    if (!json_is_string(given) || json_string_length(given) > NAME_LIMIT) {
        return fail(error, STATUS_INVALID, "%s must be a string of at most %d bytes", where,
                    NAME_LIMIT);
    }
    if (*name == NULL) {
        *name = json_incref(given);
    }
    return json_same(*name, given)
               ? STATUS_OK
               : fail(error, STATUS_INVALID, "this call is made on behalf of \"%s\"; leave out %s",
                      json_string_value(*name), where);
}

enum status mcp_take_requester(struct request *request, const char *tool, json_t *args,
                               struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    const char *fixed = request_query(request, MCP_QUERY_REQUESTER);
    if (fixed != NULL) {
        TRY(json_yield(&current->on_behalf_of, json_string(fixed), error));
    }
    TRY(adopt(mcp_meta(current->message, META_KEY), "_meta[\"" META_KEY "\"]",
              &current->on_behalf_of, error));
    if (takes_argument(tool)) {
        TRY(adopt(json_object_get(args, ARGUMENT), "\"" ARGUMENT "\"", &current->on_behalf_of,
                  error));
        json_object_del(args, ARGUMENT);
    }
    return STATUS_OK;
}
