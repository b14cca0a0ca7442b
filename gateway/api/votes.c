/* The handlers that move an action on: votes, cancelling, and a caller tool's claim and result. */
#include "approvals/grant_terms.h"
#include "approvals/queue.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/http/routes.h"

#define DIGEST_LIMIT 128

struct voting {
    struct ballot ballot;
    enum status refusal; /* what stopped the vote before it came to the queue */
    struct error cause;
};

static void release_voting(void *state)
{
    json_decref(((struct voting *)state)->ballot.grant);
}

static enum status reply(struct request *request, struct error *error)
{
    return api_reply_action(request, MHD_HTTP_OK, error);
}

static enum status cast(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    const struct voting *voting = request->state;
    if (voting->refusal == STATUS_OK) {
        return queue_vote(transaction, &voting->ballot, &request->action, error);
    }
    TRY(queue_log_refusal(transaction, &voting->ballot, voting->cause.message, error));
    *error = voting->cause;
    return voting->refusal;
}

typedef enum status ballot_reader(struct request *request, struct ballot *ballot,
                                  struct error *error);

/* Whatever is wrong with a vote, it goes to the writer, so that its refusal is logged. */
static enum status vote(struct request *request, bool approves, ballot_reader *read,
                        struct error *error)
{
    struct voting *voting = request_make_state(request, sizeof *voting, release_voting);
    if (voting == NULL) {
        return fail_memory(error);
    }
    voting->ballot = (struct ballot){
        .action = request->parameters[0],
        .voter = request->caller_id.text,
        .approves = approves,
        .via = request->via,
    };
    voting->refusal = read(request, &voting->ballot, &voting->cause);
    if (status_is_fault(voting->refusal)) {
        *error = voting->cause;
        return voting->refusal;
    }
    voting->ballot.digest = json_get_text(request->json, "digest");
    voting->ballot.comment = json_get_text(request->json, "comment");
    return request_write(request, cast, reply, error);
}

static enum status read_approval(struct request *request, struct ballot *ballot,
                                 struct error *error)
{
    static const struct json_field fields[] = {
        {"digest", KIND_STRING, true, DIGEST_LIMIT},
        {"comment", KIND_STRING, false, API_COMMENT_LIMIT},
        {"grant", KIND_OBJECT, false, 0},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    const json_t *offer = json_object_get(request->json, "grant");
    return json_is_object(offer) ? grant_terms_read(offer, &ballot->grant, error) : STATUS_OK;
}

static enum status read_rejection(struct request *request, struct ballot *ballot,
                                  struct error *error)
{
    (void)ballot;
    static const struct json_field fields[] = {
        {"digest", KIND_STRING, false, DIGEST_LIMIT},
        {"comment", KIND_STRING, false, API_COMMENT_LIMIT},
    };
    return request_parse(request, fields, COUNT_OF(fields), error);
}

static enum status read_nothing(struct request *request, struct ballot *ballot, struct error *error)
{
    (void)ballot;
    return routes_refuse(request, error);
}

enum status api_approve(struct request *request, struct error *error)
{
    return vote(request, true, read_approval, error);
}

enum status api_reject(struct request *request, struct error *error)
{
    return vote(request, false, read_rejection, error);
}

enum status api_refuse_approval(struct request *request, struct error *error)
{
    return vote(request, true, read_nothing, error);
}

enum status api_refuse_rejection(struct request *request, struct error *error)
{
    return vote(request, false, read_nothing, error);
}

static enum status cancel(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    return queue_cancel(transaction, request->parameters[0], request->caller_id.text,
                        json_get_text(request->json, "comment"), &request->action, error);
}

enum status api_cancel(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {{"comment", KIND_STRING, false, API_COMMENT_LIMIT}};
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
    TRY(json_parse_strict(buffer_slice(&request->body), &request->json, error));
    return request_write(request, report, reply, error);
}
