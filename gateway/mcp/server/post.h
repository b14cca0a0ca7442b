/* One POST to /mcp, as the files of the server share it. It is the request's state. */
#pragma once

#include "gateway/http/stream.h"
#include "gateway/mcp/protocol.h"
#include "gateway/mcp/server/in_flight.h"
#include "gateway/pipeline/pipeline.h"
#include "gateway/render/long_output.h"

#define MCP_WAIT_TOOL LONG_OUTPUT_TOOL
#define MCP_PLAN_TOOL "assent_plan"
#define MCP_PERMISSIONS_TOOL "assent_permissions"

/*
 * A client waits by an action's id. A call that has joined gets the id with this ending, so that
 * later answers can say so although nothing is stored about it.
 */
#define MCP_JOINED_ENDING ".joined"

struct mcp_handle {
    char text[sizeof(struct id) + sizeof MCP_JOINED_ENDING];
};

/* The message that is being answered. Its JSON is borrowed from the request's. */
struct mcp_message {
    json_t *message;
    json_t *id;
    json_t *params;
    bool is_modern;
    bool takes_tasks;

    /* For what concerns an action. */
    struct id action;
    bool has_joined; /* an earlier call made it */
    struct in_flight in_flight;
    struct pipeline_call *call; /* until it is recorded */
    enum policy_enforcement enforcement;
    json_t *reason;
    json_t *on_behalf_of;
    enum status outcome; /* of what was handed over; its cause is the POST's */
    json_t *result;      /* made on a worker */
    int64_t task_after_ms;
    int64_t progress;
    bool ends_wait; /* its action, as last loaded: see api_ends_wait() */
    bool is_answered;
};

struct mcp_post {
    struct request *request;
    int64_t until_ms; /* on clock_steady_ms(); the calls of a batch share it */
    struct mcp_message current;
    struct error cause;
    struct stream stream;
    struct buffer last_words;

    json_t *responses; /* NULL unless the body is a batch */
    size_t next_in_batch;
};

/* server.c. Each finishes the message, and the step must then return. */

/* Takes over the result. */
MUST_CHECK enum status mcp_answer(struct request *request, json_t *result, struct error *error);

/* Takes over `data`, which may be NULL. */
MUST_CHECK enum status mcp_refuse(struct request *request, enum mcp_code code, const char *message,
                                  json_t *data, struct error *error);

/* For a notification, or a request that was cancelled. */
MUST_CHECK enum status mcp_say_nothing(struct request *request, struct error *error);

/* envelope.c */

/* STATUS_FORBIDDEN if a page of another origin sent the request. */
MUST_CHECK enum status mcp_check_origin(const struct request *request, struct error *error);

/* Reads the current message and the headers. Gives 0, or the code for what `error` then says. */
int mcp_open_envelope(const struct request *request, struct mcp_message *current,
                      struct error *error);

/* The version that the request asks for. */
struct slice mcp_requested_version(const struct request *request,
                                   const struct mcp_message *current);

/* A new response around the result, which it takes over. NULL without memory. */
json_t *mcp_response(const struct mcp_message *current, json_t *result);

/* tools.c */
request_step mcp_list_tools, mcp_call_tool;

/* requester.c */

/* STATUS_INVALID if the address names a requester, and that is no name. */
MUST_CHECK enum status mcp_check_requester(const struct request *request, struct error *error);

/* Adds the argument to one of our own tools, unless the address has settled it. */
MUST_CHECK enum status mcp_offer_requester(const struct request *request, json_t *definition,
                                           struct error *error);

/* Sets the message's `on_behalf_of` from the address, `_meta` and the argument, which it removes.
 */
MUST_CHECK enum status mcp_take_requester(struct request *request, const char *tool, json_t *args,
                                          struct error *error);

/* finish.c */
void mcp_release_call(struct mcp_message *current);

/* Frees what the message holds, and withdraws the action of a call that was cancelled. */
void mcp_finish(struct mcp_post *post);

/* wait.c */

/* Waits for the message's action, and answers with its result, a task, or that it is still open. */
request_step mcp_await;

/* Loads the message's action into `request->action`, or the one that has taken its place. */
MUST_CHECK enum status mcp_load_action(struct request *request, struct error *error);

/* What the client is to wait by, for this action. */
struct mcp_handle mcp_handle_of(const struct mcp_message *current, const struct id *action);

/* Sets the message's `action` and `has_joined` from such a text. */
void mcp_read_handle(struct mcp_message *current, struct slice handle);

/* tasks.c */
request_step mcp_get_task, mcp_update_task, mcp_cancel_task;

/* `request->action` as a task, without its result. */
MUST_CHECK enum status mcp_describe_task(const struct request *request, json_t **task,
                                         struct error *error);

/* result.c */

/* A new tool result of one text. NULL without memory. */
json_t *mcp_text_result(struct slice text, bool is_error);

/* Where an action stands, from its view, as a new string. */
MUST_CHECK enum status mcp_describe_status(const struct request *request, const json_t *view,
                                           json_t **text, struct error *error);

/* Names `request->action` in the `_meta` of a result or a task. */
MUST_CHECK enum status mcp_put_meta(const struct request *request, const json_t *view,
                                    json_t *result, struct error *error);

/* `request->action` as a tool result. Reads its images, so it belongs on a worker. */
MUST_CHECK enum status mcp_describe_result(const struct request *request, json_t **result,
                                           struct error *error);
