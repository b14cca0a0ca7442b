#include "gateway/mcp/protocol.h"

#include "base/text.h"

const char *const MCP_VERSIONS[5] = {MCP_MODERN_VERSION, "2025-11-25", "2025-06-18",
                                     MCP_BATCH_VERSION, "2024-11-05"};

bool mcp_is_handshake_version(struct slice version)
{
    return text_index_of(version, MCP_VERSIONS, COUNT_OF(MCP_VERSIONS)) > 0;
}

bool mcp_is_id(const json_t *value)
{
    return json_is_integer(value) ||
           (json_is_string(value) && json_string_length(value) <= MCP_ID_LIMIT);
}

json_t *mcp_id_of(const json_t *message)
{
    json_t *id = json_object_get(message, "id");
    return mcp_is_id(id) ? id : NULL;
}

json_t *mcp_meta(const json_t *message, const char *key)
{
    return json_object_get(json_object_get(json_object_get(message, "params"), "_meta"), key);
}

const char *mcp_name_of(const json_t *message)
{
    struct slice method = json_get_slice(message, "method");
    const json_t *params = json_object_get(message, "params");
    if (slice_is(method, "tools/call")) {
        return json_get_text(params, "name");
    }
    bool names_task = slice_is(method, "tasks/get") || slice_is(method, "tasks/update") ||
                      slice_is(method, "tasks/cancel");
    return names_task ? json_get_text(params, "taskId") : NULL;
}

json_t *mcp_error(json_t *id, enum mcp_code code, const char *message, json_t *data)
{
    return json_pack("{ss sO? s{si ss so*}}", "jsonrpc", "2.0", "id", id, "error", "code",
                     (int)code, "message", message, "data", data);
}
