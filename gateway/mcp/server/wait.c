/* A call waits for its action: silently, or on a stream of progress if the client asked for one. */
#include <stdio.h>

#include "base/clock.h"
#include "gateway/api/common/action_view.h"
#include "gateway/http/body_quota.h"
#include "gateway/mcp/server/post.h"

#define PROGRESS_STEP_MS 500 /* each pause is this much longer than the last */
#define LONGEST_PAUSE_MS (5 * SECOND_MS)
#define TASK_AFTER_MS 500 /* a shorter run is not worth a task */
#define MOST_SUCCESSORS 100

struct mcp_handle mcp_handle_of(const struct mcp_message *current, const struct id *action)
{
    struct mcp_handle handle;
    snprintf(handle.text, sizeof handle.text, "%s%s", action->text,
             current->has_joined ? MCP_JOINED_ENDING : "");
    return handle;
}

void mcp_read_handle(struct mcp_message *current, struct slice handle)
{
    current->has_joined = slice_ends_with(handle, MCP_JOINED_ENDING);
    handle.length -= current->has_joined ? strlen(MCP_JOINED_ENDING) : 0;
    if (!slice_copy_into(handle, current->action.text, sizeof current->action.text)) {
        current->action = (struct id){0};
    }
}

enum status mcp_load_action(struct request *request, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_load_action(request, &transaction, current->action.text, error));
    for (int hops = 0; request->action.superseded_by != NULL && hops < MOST_SUCCESSORS; hops++) {
        current->action = id_from(request->action.superseded_by);
        in_flight_follow(&current->in_flight, &current->action, false);
        TRY(api_load_action(request, &transaction, current->action.text, error));
    }
    return api_ends_wait(&transaction, &request->action, &current->ends_wait, error);
}

/* Loads the action, and gives a version of its topic from before that. */
static enum status look(struct request *request, uint64_t *version, struct error *error)
{
    const struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    struct id watched;
    do {
        watched = current->action;
        *version = waiters_version(request->parts->waiters, watched.text);
        TRY(mcp_load_action(request, error));
    } while (!id_is(&watched, current->action.text));
    return STATUS_OK;
}

static enum status append_event(struct buffer *out, json_t *message, struct error *error)
{
    AUTO_JSON json_t *owned = message;
    buffer_append_text(out, "event: message\ndata: ");
    json_append(out, owned);
    buffer_append_text(out, "\n\n");
    return owned == NULL ? fail_memory(error) : buffer_check(out, error);
}

static enum status append_progress(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    struct mcp_message *current = &post->current;
    AUTO_JSON json_t *view = NULL;
    TRY(api_render_action(request, &view, error));
    json_t *text = NULL;
    TRY(mcp_describe_status(request, view, &text, error));
    return append_event(&post->stream.piece,
                        json_pack("{ss ss s{sO sI so}}", "jsonrpc", "2.0", "method",
                                  "notifications/progress", "params", "progressToken",
                                  mcp_meta(current->message, "progressToken"), "progress",
                                  (json_int_t)++current->progress, "message", text),
                        error);
}

static enum status fill_or_fail(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    struct mcp_message *current = &post->current;
    struct stream *stream = &post->stream;
    TRY(look(request, &stream->version, error));
    if (in_flight_is_abandoned(&current->in_flight)) {
        stream->has_ended = true;
        return STATUS_OK;
    }
    int64_t now_ms = clock_steady_ms();
    if (current->ends_wait || now_ms >= post->until_ms) {
        json_t *result = NULL;
        TRY(mcp_describe_result(request, &result, error));
        current->is_answered = stream->has_ended = true;
        TRY(append_event(&stream->piece, mcp_response(current, result), error));
        return body_quota_count_reply(request, stream->piece.length, error);
    }
    TRY(append_progress(request, error));
    action_release(&request->action);
    int64_t pause_ms = current->progress * PROGRESS_STEP_MS;
    int64_t next_ms = now_ms + (pause_ms < LONGEST_PAUSE_MS ? pause_ms : LONGEST_PAUSE_MS);
    stream->topic = current->action.text;
    stream->until_ms = next_ms < post->until_ms ? next_ms : post->until_ms;
    return STATUS_OK;
}

/* The stream has begun, so a failure can only be told within it. */
static enum status fill(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    struct error cause;
    if (fill_or_fail(request, &cause) == STATUS_OK) {
        return STATUS_OK;
    }
    post->current.is_answered = post->stream.has_ended = true;
    buffer_release(&post->stream.piece);
    return append_event(&post->stream.piece,
                        mcp_error(post->current.id, MCP_INTERNAL_ERROR, cause.message, NULL),
                        error);
}

static enum status start_stream(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    struct error words;
    error_set(&words,
              "No result yet: the gateway is stopping. Once it is back, call " MCP_WAIT_TOOL
              " with {\"id\": \"%s\"}.",
              mcp_handle_of(&post->current, &post->current.action).text);
    post->last_words = buffer_make(16 * KIB);
    TRY(append_event(&post->last_words,
                     mcp_response(&post->current, mcp_text_result(slice_of(words.message), true)),
                     error));
    TRY(stream_start(request, &post->stream, "text/event-stream", fill, error));
    post->stream.piece.limit = MCP_MESSAGE_LIMIT;
    post->stream.last_words = buffer_slice(&post->last_words);
    return STATUS_OK;
}

static bool wants_stream(const struct request *request)
{
    const struct mcp_post *post = request->state;
    const char *accepted = request_header(request, MHD_HTTP_HEADER_ACCEPT);
    return post->responses == NULL && !post->current.takes_tasks &&
           mcp_is_id(mcp_meta(post->current.message, "progressToken")) && accepted != NULL &&
           strstr(accepted, "text/event-stream") != NULL;
}

static enum status make_result(struct request *request, struct error *error)
{
    return mcp_describe_result(request, &((struct mcp_post *)request->state)->current.result,
                               error);
}

static enum status send_result(struct request *request, struct error *error)
{
    return mcp_answer(request, TAKE(((struct mcp_post *)request->state)->current.result), error);
}

static enum status answer(struct request *request, struct error *error)
{
    struct mcp_message *current = &((struct mcp_post *)request->state)->current;
    current->is_answered = true;
    if (current->takes_tasks && !current->ends_wait) {
        TRY(mcp_describe_task(request, &current->result, error));
        TRY(json_put(current->result, "resultType", json_string("task"), error));
    } else if (json_array_size(json_object_get(request->action.result, "artifacts")) > 0) {
        return request_work(request, make_result, send_result, error);
    } else {
        TRY(make_result(request, error));
    }
    return send_result(request, error);
}

enum status mcp_await(struct request *request, struct error *error)
{
    struct mcp_post *post = request->state;
    struct mcp_message *current = &post->current;
    uint64_t version = 0;
    TRY(look(request, &version, error));
    if (in_flight_is_abandoned(&current->in_flight)) {
        return mcp_say_nothing(request, error);
    }
    int64_t now_ms = clock_steady_ms();
    int64_t until_ms = post->until_ms;
    enum action_status status = request->action.status;
    if (current->takes_tasks) {
        current->task_after_ms =
            current->task_after_ms == 0 ? now_ms + TASK_AFTER_MS : current->task_after_ms;
        until_ms = status == ACTION_PENDING ? now_ms : current->task_after_ms;
    }
    if (current->ends_wait || request->waiter.is_over || now_ms >= until_ms) {
        return answer(request, error);
    }
    /* Thousands may wait at once, so each keeps as little as it can. */
    action_release(&request->action);
    return wants_stream(request)
               ? start_stream(request, error)
               : request_wait(request, current->action.text, version, until_ms, mcp_await, error);
}
