#include "gateway/mcp/client/http_headers.h"

#include "base/encoding.h"
#include "base/http_header.h"
#include "base/text.h"

#define LINE_LIMIT (16 * KIB)
#define PARAMETER_NAME_LIMIT 128
#define ENCODED_OPENING "=?base64?"

static bool travels_plain(struct slice text)
{
    for (size_t at = 0; at < text.length; at++) {
        if (text.data[at] < ' ' || text.data[at] > '~') {
            return false;
        }
    }
    return text.length > 0 && slice_trim(text).length == text.length &&
           !slice_starts_with(text, ENCODED_OPENING);
}

/* The text is an agent's or a server's, so whatever could end the line goes in base64. */
static void append_value(struct buffer *line, struct slice text)
{
    if (travels_plain(text)) {
        buffer_append(line, text);
    } else {
        buffer_append_text(line, ENCODED_OPENING);
        base64_append(line, text, BASE64_STANDARD);
        buffer_append_text(line, "?=");
    }
}

static enum status add_parameter(struct buffer *headers, struct slice name, const json_t *value,
                                 struct error *error)
{
    if (!text_is_name(name, PARAMETER_NAME_LIMIT, HEADER_TOKEN_MARKS) ||
        !(json_is_string(value) || json_is_number(value) || json_is_boolean(value))) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer line = buffer_make(LINE_LIMIT);
    buffer_printf(&line, "Mcp-Param-%.*s: ", SLICE_PRINT(name));
    if (!json_is_string(value)) {
        json_append_canonical(&line, value);
    } else {
        append_value(&line, json_slice(value));
    }
    buffer_append_byte(&line, '\n');
    enum status status = buffer_check(&line, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "a header");
    }
    buffer_append(headers, buffer_slice(&line));
    return buffer_check(headers, error);
}

static enum status add_parameters(struct buffer *headers, const json_t *schema,
                                  const json_t *arguments, struct error *error)
{
    const char *key = NULL;
    json_t *property = NULL;
    json_object_foreach (json_object_get(schema, "properties"), key, property) {
        const json_t *value = json_object_get(arguments, key);
        TRY(add_parameter(headers, json_get_slice(property, "x-mcp-header"), value, error));
        TRY(add_parameters(headers, property, value, error));
    }
    return STATUS_OK;
}

enum status mcp_http_headers_append(const struct mcp_connection *connection, const char *session,
                                    const json_t *message, const json_t *schema,
                                    struct buffer *headers, struct error *error)
{
    buffer_append_text(headers, "Accept: application/json, text/event-stream\n");
    if (message != NULL) {
        buffer_append_text(headers, "Content-Type: application/json\n");
    }
    TRY(header_append(headers, "MCP-Protocol-Version", slice_of(connection->version), error));
    TRY(header_append(headers, "Mcp-Session-Id", slice_of(session), error));
    const struct upstream_pairs *configured = &connection->owner->settings->headers;
    for (size_t at = 0; at < configured->count; at++) {
        TRY(header_append(headers, configured->items[at].name,
                          slice_of(configured->items[at].value.text), error));
    }
    if (!connection->is_modern) {
        return STATUS_OK;
    }
    const json_t *params = json_object_get(message, "params");
    TRY(header_append(headers, "Mcp-Method", slice_of(json_get_text(message, "method")), error));
    if (json_get_text(params, "name") != NULL) {
        buffer_append_text(headers, "Mcp-Name: ");
        append_value(headers, json_get_slice(params, "name"));
        buffer_append_byte(headers, '\n');
        TRY(buffer_check(headers, error));
    }
    return add_parameters(headers, schema, json_object_get(params, "arguments"), error);
}
