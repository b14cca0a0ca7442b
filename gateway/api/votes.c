/* Votes, and the challenges with which a passkey signs one. */
#include "approvals/model/grant_terms.h"
#include "approvals/model/quorum.h"
#include "approvals/queue/queue.h"
#include "gateway/api/actions.h"
#include "gateway/api/api.h"
#include "gateway/auth/auth.h"
#include "gateway/auth/credential_age.h"
#include "gateway/auth/passkeys.h"
#include "gateway/http/route.h"

#define DIGEST_LIMIT 128

struct voting {
    struct ballot ballot;
    enum status refusal; /* what stopped the vote before it came to the queue */
    struct error cause;
    json_t *challenge;
};

static void release_voting(void *state)
{
    struct voting *voting = state;
    json_decref(voting->ballot.grant);
    json_decref(voting->challenge);
}

/* NULL without memory. */
static struct voting *begin_voting(struct request *request, bool approves)
{
    struct voting *voting = request_make_state(request, sizeof *voting, release_voting);
    if (voting != NULL) {
        voting->ballot = (struct ballot){
            .action = request->parameters[0],
            .voter = request->caller_id.text,
            .approves = approves,
            .via = request->via,
        };
    }
    return voting;
}

static enum status reply(struct request *request, struct error *error)
{
    return api_reply_action(request, MHD_HTTP_OK, error);
}

/* Whether the vote is the voter's own, as far as that depends on the action. */
static enum status check_hand(struct transaction *transaction, const struct request *request,
                              const struct ballot *ballot, struct error *error)
{
    if (request->session.is_open) {
        TRY(session_confirm(transaction, &request->session, error));
    }
    if (ballot->assertion == NULL && request->issued_record == 0) {
        return STATUS_OK;
    }
    AUTO_ACTION struct action action = {0};
    TRY(queue_load(transaction, ballot->action, &action, error));
    const struct site *site = &request->parts->auth->site;
    return ballot->assertion != NULL
               ? passkeys_accept_vote(transaction, site, ballot, &action, error)
               : credential_age_check(transaction, &action, request->issued_record, error);
}

static enum status cast(struct transaction *transaction, void *context, struct error *error)
{
    struct request *request = context;
    struct voting *voting = request->state;
    if (voting->refusal == STATUS_OK) {
        voting->refusal = check_hand(transaction, request, &voting->ballot, &voting->cause);
    }
    if (voting->refusal == STATUS_OK) {
        return queue_vote(transaction, &voting->ballot, &request->action, error);
    }
    /* Nothing more can be taken from somebody who is shut out, so their refusals are logged only up
     * to a quota. */
    bool is_logged = voting->refusal == STATUS_UNAUTHENTICATED
                         ? auth_may_log(request->parts->auth, voting->ballot.voter)
                         : !status_is_fault(voting->refusal);
    if (is_logged) {
        TRY(queue_log_refusal(transaction, &voting->ballot, voting->cause.message, error));
    }
    *error = voting->cause;
    return voting->refusal;
}

typedef enum status ballot_reader(struct request *request, struct ballot *ballot,
                                  struct error *error);

/* Whatever is wrong with a vote, it goes to the writer, so that its refusal is logged. */
static enum status vote(struct request *request, bool approves, ballot_reader *read,
                        struct error *error)
{
    struct voting *voting = begin_voting(request, approves);
    if (voting == NULL) {
        return fail_memory(error);
    }
    voting->refusal = read(request, &voting->ballot, &voting->cause);
    if (status_is_fault(voting->refusal)) {
        *error = voting->cause;
        return voting->refusal;
    }
    voting->ballot.digest = json_get_text(request->json, "digest");
    voting->ballot.comment = json_get_text(request->json, "comment");
    json_t *assertion = json_object_get(request->json, "assertion");
    if (json_is_object(assertion)) {
        voting->ballot.assertion = assertion;
        voting->ballot.via = POLICY_VIA_PASSKEY;
    }
    return request_write(request, cast, reply, error);
}

static enum status read_grant(const struct request *request, struct ballot *ballot,
                              struct error *error)
{
    const json_t *offer = json_object_get(request->json, "grant");
    return json_is_object(offer) ? grant_terms_read(offer, &ballot->grant, error) : STATUS_OK;
}

static enum status read_approval(struct request *request, struct ballot *ballot,
                                 struct error *error)
{
    static const struct json_field fields[] = {
        {"digest", KIND_STRING, true, DIGEST_LIMIT},
        {"comment", KIND_TEXT, false, API_COMMENT_LIMIT},
        {"grant", KIND_OBJECT, false, 0},
        {"assertion", KIND_OBJECT, false, 0},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    return read_grant(request, ballot, error);
}

static enum status read_rejection(struct request *request, struct ballot *ballot,
                                  struct error *error)
{
    static const struct json_field fields[] = {
        {"digest", KIND_STRING, false, DIGEST_LIMIT},
        {"comment", KIND_TEXT, false, API_COMMENT_LIMIT},
        {"notes", KIND_ARRAY, false, 0},
        {"assertion", KIND_OBJECT, false, 0},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    ballot->notes = json_object_get(request->json, "notes");
    return STATUS_OK;
}

static enum status read_nothing(struct request *request, struct ballot *ballot, struct error *error)
{
    (void)ballot;
    return routes_refuse(request, error);
}

enum status api_approve(struct request *request, struct error *error)
{
    TRY(api_check_view(request, error));
    return vote(request, true, read_approval, error);
}

enum status api_reject(struct request *request, struct error *error)
{
    TRY(api_check_view(request, error));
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

static enum status check_hopeful(const struct transaction *transaction, const struct ballot *ballot,
                                 const struct action *action, struct error *error)
{
    const struct snapshot *snapshot = transaction->snapshot;
    const struct principal *voter = snapshot_find(snapshot, ballot->voter);
    if (action->status != ACTION_PENDING) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    ACTION_STATUS_NAMES[action->status]);
    }
    if (!slice_is(slice_of(ballot->digest), action->gates[action->gate].digest)) {
        return fail(error, STATUS_CONFLICT,
                    "the digest differs from this action's; read the action again");
    }
    return ballot->approves ? quorum_check_approval(snapshot, action, voter, ballot->via, error)
                            : quorum_check_voter(snapshot, action, voter, error);
}

/* Nobody should touch their key for a vote that cannot count. The vote itself is checked again. */
static enum status issue_challenge(struct transaction *transaction, void *context,
                                   struct error *error)
{
    struct request *request = context;
    struct voting *voting = request->state;
    TRY(queue_load(transaction, voting->ballot.action, &request->action, error));
    TRY(check_hopeful(transaction, &voting->ballot, &request->action, error));
    return passkeys_offer_vote(transaction, &request->parts->auth->site, &voting->ballot,
                               &request->action, &voting->challenge, error);
}

static enum status reply_challenge(struct request *request, struct error *error)
{
    const struct voting *voting = request->state;
    return request_reply_json(request, MHD_HTTP_OK, voting->challenge, error);
}

enum status api_challenge(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {
        {"digest", KIND_STRING, true, DIGEST_LIMIT},
        {"verdict", KIND_STRING, true, 0},
        {"grant", KIND_OBJECT, false, 0},
    };
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    struct slice verdict = json_get_slice(request->json, "verdict");
    bool approves = slice_is(verdict, "approve");
    if (!approves && !slice_is(verdict, "reject")) {
        return fail(error, STATUS_INVALID, "\"verdict\" is \"approve\" or \"reject\"");
    }
    struct voting *voting = begin_voting(request, approves);
    if (voting == NULL) {
        return fail_memory(error);
    }
    voting->ballot.via = POLICY_VIA_PASSKEY;
    voting->ballot.digest = json_get_text(request->json, "digest");
    TRY(read_grant(request, &voting->ballot, error));
    if (!approves && voting->ballot.grant != NULL) {
        return fail(error, STATUS_INVALID, "only an approval offers a \"grant\"");
    }
    return request_write(request, issue_challenge, reply_challenge, error);
}
