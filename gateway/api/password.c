/* Setting one's own password. */
#include "gateway/auth/password.h"

#include "gateway/api/api.h"
#include "gateway/api/session.h"
#include "gateway/auth/oidc_users.h"
#include "gateway/auth/ways_in.h"

struct changing {
    struct sign_in attempt; /* a wrong `current` is throttled and logged as a sign-in is */
    struct password_rights rights;
    bool is_proven;
    struct store_password replacement;
};

static enum status judge(const struct transaction *transaction,
                         const struct sign_in_settings *settings, const struct session *session,
                         bool requirements_current, struct error *error)
{
    TRY(sign_in_check_offered(settings, SIGN_IN_PASSWORD, error));
    if (oidc_users_include(snapshot_find(transaction->snapshot, session->ticket.person.text))) {
        return fail(error, STATUS_FORBIDDEN, "you sign in by single sign-on, and have no password");
    }
    return requirements_current ? STATUS_OK : ways_in_check_adding(transaction, session, error);
}

enum status api_password_rights(const struct transaction *transaction,
                                const struct sign_in_settings *settings,
                                const struct session *session, struct password_rights *rights,
                                struct error *error)
{
    TRY(store_password_read(transaction->store, session->ticket.person.text, &rights->stored,
                            error));
    /* An invite or a passkey is how a forgotten password is replaced. */
    int64_t method = session->ticket.method;
    bool is_recovery = (method == SIGN_IN_INVITE || method == SIGN_IN_PASSKEY) &&
                       session_is_fresh(session, transaction->now_ms);
    rights->requirements_current = rights->stored.hash[0] != '\0' && !is_recovery;
    rights->verdict =
        judge(transaction, settings, session, rights->requirements_current, &rights->cause);
    if (status_is_fault(rights->verdict)) {
        *error = rights->cause;
        return rights->verdict;
    }
    return STATUS_OK;
}

static enum status hash_replacement(struct request *request, struct error *error)
{
    struct changing *changing = request->state;
    changing->is_proven = !changing->rights.requirements_current;
    if (changing->rights.requirements_current) {
        TRY(password_match(json_get_slice(request->json, "current"), &changing->rights.stored,
                           &changing->is_proven, error));
    }
    return changing->is_proven ? password_hash(json_get_slice(request->json, "password"),
                                               &changing->replacement, error)
                               : STATUS_OK;
}

static enum status store_replacement(struct transaction *transaction, void *context,
                                     struct error *error)
{
    struct request *request = context;
    struct changing *changing = request->state;
    const struct store_ticket *session = &request->session.ticket;
    if (!changing->is_proven) {
        enum status status = fail(error, STATUS_FORBIDDEN, "the current password is wrong");
        return auth_refuse(request->parts->auth, transaction, &changing->attempt, status, error);
    }
    /* Any other change of the password meanwhile has ended this session. */
    TRY(session_confirm(transaction, &request->session, error));
    if (!changing->rights.requirements_current) {
        TRY(ways_in_check_adding(transaction, &request->session, error));
    }
    changing->replacement.issued_record = session->issued_record;
    TRY(store_password_put(transaction->store, session->person.text, &changing->replacement,
                           error));
    TRY(ticket_revoke_all(transaction, TICKET_SESSION, session->person.text, session, error));
    TRY(ticket_revoke_all(transaction, TICKET_INVITE, session->person.text, NULL, error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{sI}", "session", (json_int_t)session->record), json_object()};
    return transaction_append(transaction, RECORD_PASSWORD_SET, session->person.text, &entry,
                              error);
}

/* Only a guess counts against the name, so strangers' guesses cannot block a recovery. */
static const char *throttled_name(const struct request *request)
{
    const struct changing *changing = request->state;
    return changing->rights.requirements_current ? request->caller->name : NULL;
}

static enum status confirm(struct request *request, struct error *error)
{
    const struct changing *changing = request->state;
    auth_refund_try(request->parts->auth, &changing->attempt.address, throttled_name(request));
    AUTO_JSON json_t *nothing = json_object();
    return request_reply_json(request, MHD_HTTP_OK, nothing, error);
}

static enum status replace(struct request *request, struct error *error)
{
    return request_write(request, store_replacement, confirm, error);
}

static enum status check_rights(struct request *request, struct password_rights *rights,
                                struct error *error)
{
    AUTO_TRANSACTION struct transaction transaction = {0};
    TRY(request_read(request, &transaction, error));
    TRY(api_password_rights(&transaction, request->parts->auth->settings, &request->session, rights,
                            error));
    if (rights->verdict != STATUS_OK) {
        *error = rights->cause;
        return rights->verdict;
    }
    if (rights->requirements_current && json_get_text(request->json, "current") == NULL) {
        return fail(error, STATUS_FORBIDDEN,
                    "send your current password as \"current\", or sign in with a passkey or an "
                    "invite link");
    }
    return STATUS_OK;
}

enum status api_set_password(struct request *request, struct error *error)
{
    static const struct json_field fields[] = {
        {"password", KIND_STRING, true, PASSWORD_LIMIT},
        {"current", KIND_STRING, false, PASSWORD_LIMIT},
    };
    struct auth *auth = request->parts->auth;
    TRY(browser_check_session(request, error));
    TRY(request_parse(request, fields, COUNT_OF(fields), error));
    struct changing *changing = request_make_state(request, sizeof *changing, NULL);
    if (changing == NULL) {
        return fail_memory(error);
    }
    TRY(check_rights(request, &changing->rights, error));
    TRY(password_check_strength(json_get_slice(request->json, "password"), request->caller->name,
                                error));
    changing->attempt = browser_sign_in(request, SIGN_IN_PASSWORD);
    changing->attempt.person = request->caller_id;
    TRY(auth_take_try(auth, &changing->attempt.address, throttled_name(request),
                      &request->retry_after_ms, error));
    return browser_work(request, &auth->hashing, hash_replacement, replace, error);
}
