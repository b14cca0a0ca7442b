/* What surrounds a method's own parameters: JSON-RPC, the revision, and the headers. */
#include "base/encoding.h"
#include "gateway/http/browser.h"
#include "gateway/mcp/server/post.h"

#define refusal(error, code, ...) (error_set((error), __VA_ARGS__), (code))

static bool is_loopback_origin(struct slice origin)
{
    static const char *const origins[] = {"http://localhost", "http://127.0.0.1", "http://[::1]"};
    for (size_t at = 0; at < COUNT_OF(origins); at++) {
        struct slice rest = slice_from(origin, strlen(origins[at]));
        if (slice_starts_with(origin, origins[at]) &&
            (rest.length == 0 || slice_starts_with(rest, ":"))) {
            return true;
        }
    }
    return false;
}

enum status mcp_check_origin(const struct request *request, struct error *error)
{
    TRY(browser_check_origin(request, error));

    /* A page whose name was rebound to this address sends an Origin that agrees with its Host. */
    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN);
    if (origin != NULL && request->parts->config->public_url == NULL &&
        !is_loopback_origin(slice_of(origin))) {
        return fail(error, STATUS_FORBIDDEN, "this Origin is neither `public_url` nor loopback");
    }
    return STATUS_OK;
}

static struct slice header_of(const struct request *request, const char *name)
{
    return slice_trim(slice_of(request_header(request, name)));
}

static bool header_says(const struct request *request, const char *name, struct slice expected)
{
    static const char opening[] = "=?base64?";
    static const char closing[] = "?=";
    struct slice value = header_of(request, name);
    struct slice inner = slice_from(value, strlen(opening));
    if (!slice_starts_with(value, opening) || !slice_ends_with(inner, closing)) {
        return request_header(request, name) != NULL && slice_equal(value, expected);
    }
    inner.length -= strlen(closing);
    AUTO_BUFFER struct buffer decoded = buffer_make(16 * KIB);
    struct error ignored;
    return base64_decode(inner, BASE64_STANDARD, &decoded, &ignored) == STATUS_OK &&
           slice_equal(buffer_slice(&decoded), expected);
}

struct slice mcp_requested_version(const struct request *request, const struct mcp_message *current)
{
    const json_t *version = mcp_meta(current->message, MCP_META_VERSION);
    if (version != NULL) {
        return json_slice(version);
    }
    struct slice header = header_of(request, MCP_HEADER_VERSION);
    return header.length == 0 ? slice_of(MCP_BATCH_VERSION) : header;
}

static int check_modern(const struct request *request, const json_t *message, struct error *error)
{
    const json_t *version = mcp_meta(message, MCP_META_VERSION);
    if (!json_is_string(version) || !json_is_object(mcp_meta(message, MCP_META_CAPABILITIES))) {
        return refusal(error, MCP_INVALID_PARAMS,
                       "params._meta must have " MCP_META_VERSION " and " MCP_META_CAPABILITIES);
    }
    const char *name = mcp_name_of(message);
    const char *wrong = NULL;
    if (!header_says(request, MCP_HEADER_VERSION, json_slice(version))) {
        wrong = MCP_HEADER_VERSION;
    } else if (!slice_is(json_slice(version), MCP_MODERN_VERSION)) {
        return refusal(error, MCP_UNSUPPORTED_VERSION, "this protocol version is not supported");
    } else if (!header_says(request, MCP_HEADER_METHOD, json_get_slice(message, "method"))) {
        wrong = MCP_HEADER_METHOD;
    } else if (name != NULL && !header_says(request, MCP_HEADER_NAME, slice_of(name))) {
        wrong = MCP_HEADER_NAME;
    }
    return wrong == NULL ? 0
                         : refusal(error, MCP_HEADER_MISMATCH,
                                   "the %s header is missing, or differs from the body", wrong);
}

static int check_shape(const json_t *message, struct error *error)
{
    if (!slice_is(json_get_slice(message, "jsonrpc"), "2.0") ||
        json_get_text(message, "method") == NULL) {
        return refusal(error, MCP_INVALID_REQUEST,
                       "a message is an object with \"jsonrpc\": \"2.0\" and a \"method\"");
    }
    if (json_object_get(message, "id") != NULL && mcp_id_of(message) == NULL) {
        return refusal(error, MCP_INVALID_REQUEST,
                       "\"id\" must be an integer, or a string of at most %d bytes", MCP_ID_LIMIT);
    }
    const json_t *params = json_object_get(message, "params");
    if (params != NULL && !json_is_object(params)) {
        return refusal(error, MCP_INVALID_REQUEST, "\"params\" must be an object");
    }
    return 0;
}

int mcp_open_envelope(const struct request *request, struct mcp_message *current,
                      struct error *error)
{
    const json_t *message = current->message;
    current->id = mcp_id_of(message);
    current->params = json_object_get(message, "params");
    int code = check_shape(message, error);
    if (code != 0) {
        return code;
    }
    struct slice version = mcp_requested_version(request, current);
    bool is_handshake = mcp_is_handshake_version(version);
    current->is_modern = (mcp_meta(message, MCP_META_VERSION) != NULL && !is_handshake) ||
                         slice_is(header_of(request, MCP_HEADER_VERSION), MCP_MODERN_VERSION) ||
                         slice_is(json_get_slice(message, "method"), "server/discover");
    if (!current->is_modern) {
        return is_handshake ? 0
                            : refusal(error, MCP_UNSUPPORTED_VERSION,
                                      "this protocol version is not supported");
    }
    const json_t *extensions =
        json_object_get(mcp_meta(message, MCP_META_CAPABILITIES), "extensions");
    current->takes_tasks = json_is_object(json_object_get(extensions, MCP_TASKS));
    return current->id == NULL ? 0 : check_modern(request, message, error);
}

json_t *mcp_response(const struct mcp_message *current, json_t *result)
{
    AUTO_JSON json_t *owned = result;
    if (current->is_modern && json_object_get(owned, "resultType") == NULL &&
        json_object_set_new(owned, "resultType", json_string("complete")) != 0) {
        return NULL;
    }
    return json_pack("{ss sO sO}", "jsonrpc", "2.0", "id", current->id, "result", owned);
}
