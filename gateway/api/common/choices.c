#include "gateway/api/common/choices.h"

#include "approvals/model/grant_pattern.h"
#include "approvals/model/grant_terms.h"
#include "approvals/model/quorum.h"
#include "approvals/queue/grants.h"
#include "approvals/queue/recheck.h"
#include "approvals/queue/transition.h"
#include "gateway/auth/auth.h"
#include "gateway/auth/credential_age.h"
#include "gateway/auth/passkeys.h"

struct chooser {
    const struct request *request;
    const struct transaction *transaction;
    const struct action *action;
    const struct principal *person;
    bool approves_at_all;
    enum policy_via via; /* of their approval */
};

/* Refuses as the route would. If it does not, it may add to `choice`. */
typedef enum status choice_check(struct chooser *chooser, json_t *choice, struct error *error);

static enum status check_waiting(const struct chooser *chooser, struct error *error)
{
    const struct action *action = chooser->action;
    if (action->status != ACTION_PENDING) {
        return fail(error, STATUS_CONFLICT, "the action is %s, not pending",
                    ACTION_STATUS_NAMES[action->status]);
    }
    bool has_expired = false;
    TRY(transition_has_expired(chooser->transaction, action, &has_expired, error));
    return has_expired ? fail(error, STATUS_CONFLICT, "the action has expired") : STATUS_OK;
}

static enum status check_way(const struct chooser *chooser, bool approves, enum policy_via via,
                             struct error *error)
{
    const struct transaction *transaction = chooser->transaction;
    const struct request *request = chooser->request;
    const struct action *action = chooser->action;
    TRY(approves ? quorum_check_approval(transaction->snapshot, action, chooser->person, via, error)
                 : quorum_check_voter(transaction->snapshot, action, chooser->person, error));
    return via == POLICY_VIA_PASSKEY
               ? passkeys_check_usable(transaction, &request->parts->auth->site, chooser->person,
                                       action, error)
               : credential_age_check(transaction, action, request->issued_record, error);
}

/* A passkey is needed where a vote without one would be refused, or would count for less. */
static enum status check_vote(const struct chooser *chooser, bool approves, json_t *choice,
                              struct error *error)
{
    TRY(check_waiting(chooser, error));
    const struct snapshot *snapshot = chooser->transaction->snapshot;
    enum policy_via via = chooser->request->via;
    struct error unsigned_cause;
    enum status plain = check_way(chooser, approves, via, &unsigned_cause);
    enum status with_passkey = check_way(chooser, approves, POLICY_VIA_PASSKEY, error);
    bool passkey_counts_more =
        approves && quorum_gain(snapshot, chooser->action, chooser->person, POLICY_VIA_PASSKEY) >
                        quorum_gain(snapshot, chooser->action, chooser->person, via);
    if (status_is_fault(with_passkey) ||
        (plain != STATUS_OK && with_passkey != STATUS_OK && passkey_counts_more)) {
        return with_passkey;
    }
    if (status_is_fault(plain) || (plain != STATUS_OK && with_passkey != STATUS_OK)) {
        *error = unsigned_cause;
        return plain;
    }
    bool is_needed = plain != STATUS_OK || passkey_counts_more;
    return with_passkey != STATUS_OK
               ? STATUS_OK
               : json_put(choice, "passkey", json_string(is_needed ? "needed" : "optional"), error);
}

static enum status check_approve(struct chooser *chooser, json_t *choice, struct error *error)
{
    TRY(check_vote(chooser, true, choice, error));
    enum status status = recheck_outline(chooser->transaction, chooser->action, error);
    if (status != STATUS_OK) {
        return fail_within(error, status, "the action is stale");
    }
    chooser->approves_at_all = true;
    chooser->via = slice_is(json_get_slice(choice, "passkey"), "needed") ? POLICY_VIA_PASSKEY
                                                                         : chooser->request->via;
    return STATUS_OK;
}

static enum status check_reject(struct chooser *chooser, json_t *choice, struct error *error)
{
    return check_vote(chooser, false, choice, error);
}

static enum status check_edit(struct chooser *chooser, json_t *choice, struct error *error)
{
    (void)choice;
    const struct transaction *transaction = chooser->transaction;
    TRY(check_waiting(chooser, error));
    TRY(queue_check_editable(chooser->action, error));
    TRY(queue_check_editor(transaction->snapshot, chooser->action, chooser->person, error));
    return credential_age_check(transaction, chooser->action, chooser->request->issued_record,
                                error);
}

static bool could_grant(const struct chooser *chooser, json_t *terms)
{
    const struct vote vote = {.user = chooser->person->id.text,
                              .approves = true,
                              .gate = chooser->action->gate,
                              .via = chooser->via,
                              .grant = terms};
    return quorum_could_grant(chooser->transaction->snapshot, chooser->action, &vote);
}

static enum status check_grant(struct chooser *chooser, json_t *choice, struct error *error)
{
    const struct action *action = chooser->action;
    if (!chooser->approves_at_all) {
        return fail(error, STATUS_FORBIDDEN, "a grant comes with an approval");
    }
    AUTO_JSON json_t *new_terms = NULL;
    TRY(json_yield(&new_terms, json_object(), error));
    TRY(grants_check_offer(chooser->transaction, action, new_terms, error));
    for (size_t at = 0; at < action->vote_count; at++) {
        json_t *offered = action->votes[at].grant;
        if (offered != NULL && could_grant(chooser, offered)) {
            TRY(json_put(choice, "offer", grant_terms_to_offer(offered), error));
        }
    }
    if (!could_grant(chooser, new_terms)) {
        return json_object_get(choice, "offer") != NULL
                   ? STATUS_OK
                   : fail(error, STATUS_CONFLICT,
                          "a grant takes a whole quorum, and an earlier approval gave none");
    }
    json_t *match = NULL;
    TRY(grant_pattern_suggest(action, &match, error));
    TRY(match == NULL ? STATUS_OK : json_put(choice, "match", match, error));
    return json_put(choice, "new_terms", json_true(), error);
}

static enum status check_cancel(struct chooser *chooser, json_t *choice, struct error *error)
{
    (void)choice;
    TRY(queue_check_cancel(chooser->transaction->snapshot, chooser->action, chooser->person,
                           error));
    return chooser->action->is_stopping
               ? fail(error, STATUS_CONFLICT, "it has been asked to stop already")
               : STATUS_OK;
}

enum status api_put_choices(const struct request *request, json_t *view, struct error *error)
{
    /* "grant" goes by what "approve" found. */
    static const struct {
        const char *name;
        choice_check *check;
    } rows[] = {{"approve", check_approve},
                {"reject", check_reject},
                {"edit", check_edit},
                {"grant", check_grant},
                {"cancel", check_cancel}};

    if (request->caller->kind != PRINCIPAL_USER || action_status_is_final(request->action.status)) {
        return STATUS_OK;
    }
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(transaction_begin_reading(request->parts->ledger, &transaction, error));
    struct chooser chooser = {
        .request = request,
        .transaction = &transaction,
        .action = &request->action,
        .person = snapshot_find(transaction.snapshot, request->caller_id.text),
    };
    json_t *choices = json_object();
    TRY(json_put(view, "choices", choices, error));
    for (size_t at = 0; at < COUNT_OF(rows); at++) {
        AUTO_JSON json_t *choice = NULL;
        TRY(json_yield(&choice, json_pack("{sb}", "allowed", true), error));
        enum status status = rows[at].check(&chooser, choice, error);
        TRY(status_is_fault(status) ? status : STATUS_OK);
        TRY(json_put(choices, rows[at].name,
                     status == STATUS_OK ? TAKE(choice)
                                         : json_pack("{sb so}", "allowed", false, "because",
                                                     json_from_bytes(slice_of(error->message))),
                     error));
    }
    return STATUS_OK;
}
