/* The handlers that move an action on without a vote: cancelling, and a caller tool's two steps. */
#include "approvals/queue/queue.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"

static enum status reply(struct request *request, struct error *error)
{
    return api_reply_action(request, MHD_HTTP_OK, error);
}

static enum status cancel(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    return queue_cancel(transaction, request->parameters[0], request->caller_id.text,
                        json_get_text(request->json, "comment"), &request->action, error);
}

enum status api_cancel(struct request *request, struct error *error)
{
    TRY(api_check_view(request, error));
    static const struct json_field fields[] = {{"comment", KIND_TEXT, false, API_COMMENT_LIMIT}};
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    return request_write(request, cancel, reply, error);
}

static enum status claim(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    return queue_claim(transaction, request->parameters[0], request->caller_id.text,
                       &request->action, error);
}

enum status api_claim(struct request *request, struct error *error)
{
    TRY(request_parse(request, NULL, 0, error));
    return request_write(request, claim, reply, error);
}

static enum status report(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    return queue_report(transaction, request->parameters[0], request->caller_id.text, request->json,
                        &request->action, error);
}

/* The whole body is the result, in whatever shape the caller's tool gives. */
enum status api_report(struct request *request, struct error *error)
{
    TRY(json_parse_result(buffer_slice(&request->body), &request->json, error));
    return request_write(request, report, reply, error);
}
