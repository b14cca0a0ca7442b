/* An action as the result of a tool call. */
#include "base/file.h"
#include "base/text.h"
#include "gateway/api/common/action_view.h"
#include "gateway/api/common/services.h"
#include "gateway/cluster/blob_store.h"
#include "gateway/mcp/server/post.h"
#include "gateway/render/model_text.h"
#include "gateway/render/outcome.h"

/* In base64 this is 5 MB, the most that common models take. */
#define IMAGE_LIMIT (3840 * KIB)
#define IMAGES_LIMIT (6 * MIB)

static const char JOINED[] =
    "Joined: this call made no action of its own. An identical call was already open, and both get "
    "the answer of that one action, which runs at most once. If you meant it to happen twice, call "
    "again after this one has ended.";

static const struct mcp_message *message_of(const struct request *request)
{
    return &((const struct mcp_post *)request->state)->current;
}

static json_t *text_item(struct slice text)
{
    return json_pack("{ss so}", "type", "text", "text", json_from_bytes(text));
}

json_t *mcp_text_result(struct slice text, bool is_error)
{
    return json_pack("{s[o] sb}", "content", text_item(text), "isError", is_error);
}

enum status mcp_describe_status(const struct request *request, const json_t *view, json_t **text,
                                struct error *error)
{
    AUTO_BUFFER struct buffer words = buffer_make(MODEL_TEXT_LIMIT);
    model_text_status(&words, view);
    if (message_of(request)->has_joined) {
        buffer_printf(&words, "\n%s", JOINED);
    }
    TRY(buffer_check(&words, error));
    return json_yield(text, json_from_bytes(buffer_slice(&words)), error);
}

static enum status read_artifact(const struct request *request, const char *name,
                                 struct buffer *bytes, struct error *error)
{
    if (name[0] == '.' || !text_is_name(slice_of(name), NAME_MAX, "._-")) {
        return fail(error, STATUS_CORRUPT, "that is not an artifact's name");
    }
    AUTO_CLOSE int fd = -1;
    TRY(blob_store_open(request->services->state, request->action.id.text, name, &fd, error));
    return file_read_fd(fd, bytes, error);
}

/* An image that is too large, or is no longer stored, is named in the text like any artifact. */
static enum status push_images(const struct request *request, json_t *content, struct error *error)
{
    static const char *const types[] = {"image/png", "image/jpeg", "image/gif", "image/webp"};
    size_t room = IMAGES_LIMIT;
    size_t index = 0;
    json_t *artifact = NULL;
    json_array_foreach (json_object_get(request->action.result, "artifacts"), index, artifact) {
        int type = text_index_of(json_get_slice(artifact, "media_type"), types, COUNT_OF(types));
        AUTO_BUFFER struct buffer bytes = buffer_make(room < IMAGE_LIMIT ? room : IMAGE_LIMIT);
        struct error ignored;
        if (type < 0 || read_artifact(request, json_get_slice(artifact, "name").data, &bytes,
                                      &ignored) != STATUS_OK) {
            continue;
        }
        room -= bytes.length;
        TRY(json_push(content,
                      json_pack("{ss so ss}", "type", "image", "data",
                                json_from_base64_of(buffer_slice(&bytes)), "mimeType", types[type]),
                      error));
    }
    return STATUS_OK;
}

static enum status narrate(const struct request *request, const json_t *view, json_t **result,
                           struct error *error)
{
    const struct action *action = &request->action;
    struct error advice;
    error_set(&advice, "To wait for its result, call " MCP_WAIT_TOOL " with {\"id\": \"%s\"}.",
              mcp_handle_of(message_of(request), &action->id).text);
    AUTO_BUFFER struct buffer text = buffer_make(MODEL_TEXT_LIMIT);
    model_text_action(&text, view, advice.message);
    TRY(buffer_check(&text, error));

    /* What is still open counts as an error, so that no program takes it for done. */
    bool is_done = outcome_is_success(view) || action->status == ACTION_AUTHORIZED;
    TRY(json_yield(result, mcp_text_result(buffer_slice(&text), !is_done), error));
    return action->enforcement == POLICY_ENFORCED_BY_SANDBOX
               ? push_images(request, json_object_get(*result, "content"), error)
               : STATUS_OK;
}

/* An upstream server's own result, to which only word of an edit is added. */
static enum status pass_on(const struct action *action, const json_t *view, json_t **result,
                           struct error *error)
{
    TRY(json_yield(result, json_deep_copy(action->result), error));
    json_object_del(*result, "resultType");
    if (action->editor == NULL) {
        return STATUS_OK;
    }
    AUTO_BUFFER struct buffer text = buffer_make(MODEL_TEXT_LIMIT);
    model_text_edit(&text, view);
    TRY(buffer_check(&text, error));
    return json_push(json_object_get(*result, "content"), text_item(buffer_slice(&text)), error);
}

enum status mcp_put_meta(const struct request *request, const json_t *view, json_t *result,
                         struct error *error)
{
    const struct action *action = &request->action;
    if (!json_is_object(json_object_get(result, "_meta"))) {
        TRY(json_put(result, "_meta", json_object(), error));
    }
    return json_put(json_object_get(result, "_meta"), "assent/action",
                    json_pack("{ss ss ss so* ss*}", "id", action->id.text, "status",
                              ACTION_STATUS_NAMES[action->status], "url",
                              json_get_slice(view, "url").data, "joined",
                              message_of(request)->has_joined ? json_true() : NULL, "warning",
                              json_get_text(view, "warning")),
                    error);
}

enum status mcp_describe_result(const struct request *request, json_t **result, struct error *error)
{
    const struct action *action = &request->action;
    AUTO_JSON json_t *view = NULL;
    TRY(api_render_action(request, &view, error));
    bool is_upstreams = action->enforcement == POLICY_ENFORCED_BY_GATEWAY &&
                        json_is_array(json_object_get(action->result, "content"));
    AUTO_JSON json_t *made = NULL;
    TRY(long_output_shorten(view, error));
    TRY(is_upstreams ? pass_on(action, view, &made, error) : narrate(request, view, &made, error));
    /* A server may give nothing but this, and clients that know the tool's schema insist on it. */
    const json_t *structured = json_object_get(action->result, "structuredContent");
    if (!is_upstreams && action->enforcement == POLICY_ENFORCED_BY_GATEWAY && structured != NULL) {
        TRY(json_put(made, "structuredContent", json_deep_copy(structured), error));
    }
    /* As an item of its own, so that the first is still exactly the tool's output. */
    if (message_of(request)->has_joined) {
        TRY(json_push(json_object_get(made, "content"), text_item(slice_of(JOINED)), error));
    }
    TRY(mcp_put_meta(request, view, made, error));
    *result = TAKE(made);
    return STATUS_OK;
}
