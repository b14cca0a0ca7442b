#include "gateway/auth/session.h"

#define fail_ended(error) \
    fail((error), STATUS_UNAUTHENTICATED, "this session has ended; sign in again")

enum status session_open(struct transaction *transaction, const struct sign_in_settings *settings,
                         struct sign_in *sign_in, struct error *error)
{
    TRY(ticket_secret_make(&sign_in->cookie, error));
    struct slice cookie = slice_of(sign_in->cookie.text);
    struct session *session = &sign_in->session;
    *session = (struct session){
        .is_open = true,
        .ticket = {.hash = hash_of(cookie),
                   .person = sign_in->person,
                   .method = sign_in->method,
                   .issued_record = sign_in->issued_record},
        .csrf_token = ticket_secret_derive(cookie, "csrf"),
    };
    TRY(store_ticket_drop(transaction->store, &sign_in->replaced, error));
    TRY(ticket_issue(transaction, TICKET_SESSION, settings->session_ms, &session->ticket, error));

    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss}", "method", SIGN_IN_METHOD_NAMES[sign_in->method], "expires_at",
                  clock_format(session->ticket.expires_ms).text),
        json_pack("{ss}", "address", sign_in->address.name),
    };
    if (sign_in->credential_record != 0) {
        TRY(json_put(entry.record, SIGN_IN_METHOD_NAMES[sign_in->method],
                     json_integer(sign_in->credential_record), error));
    }
    if (sign_in->issued_record != 0) {
        TRY(json_put(entry.record, "handed", json_integer(sign_in->issued_record), error));
    }
    return transaction_append(transaction, RECORD_SESSION_OPENED, sign_in->person.text, &entry,
                              error);
}

enum status session_log_refusal(struct transaction *transaction, const struct sign_in *sign_in,
                                const char *cause, int64_t unlogged, struct error *error)
{
    const char *subject = sign_in->person.text[0] == '\0' ? NULL : sign_in->person.text;
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss* sI}", "method", SIGN_IN_METHOD_NAMES[sign_in->method], "subject",
                  subject, "unlogged", (json_int_t)unlogged),
        json_pack("{ss ss}", "cause", cause, "address", sign_in->address.name),
    };
    return transaction_append(transaction, RECORD_SESSION_REFUSED, ACTOR_GATEWAY, &entry, error);
}

static enum status find(const struct transaction *transaction, const struct hash *hash,
                        struct store_ticket *ticket, struct error *error)
{
    enum status status = ticket_find(transaction, TICKET_SESSION, hash, ticket, error);
    if (status != STATUS_OK) {
        return status_is_fault(status) ? status : fail_ended(error);
    }
    const struct principal *person = snapshot_find(transaction->snapshot, ticket->person.text);
    bool outlived_token = ticket->method == SIGN_IN_TOKEN && person->token_record >= ticket->record;
    return outlived_token ? fail_ended(error) : STATUS_OK;
}

enum status session_find(const struct transaction *transaction,
                         const struct sign_in_settings *settings, struct slice cookie,
                         struct session *session, struct error *error)
{
    struct hash hash = hash_of(cookie);
    TRY(find(transaction, &hash, &session->ticket, error));
    if (!sign_in_offers(settings, (enum sign_in_method)session->ticket.method)) {
        return fail_ended(error);
    }
    session->is_open = true;
    session->csrf_token = ticket_secret_derive(cookie, "csrf");
    return STATUS_OK;
}

enum status session_confirm(const struct transaction *transaction, const struct session *session,
                            struct error *error)
{
    struct store_ticket ticket;
    return find(transaction, &session->ticket.hash, &ticket, error);
}

enum status session_close(struct transaction *transaction, const struct session *session,
                          struct error *error)
{
    TRY(session_confirm(transaction, session, error));
    TRY(store_ticket_drop(transaction->store, &session->ticket.hash, error));
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{sI}", "session", (json_int_t)session->ticket.record), json_object()};
    return transaction_append(transaction, RECORD_SESSION_CLOSED, session->ticket.person.text,
                              &entry, error);
}

bool session_is_fresh(const struct session *session, int64_t now_ms)
{
    return session->is_open && session->ticket.method != SIGN_IN_TOKEN &&
           now_ms - session->ticket.issued_ms < SESSION_FRESH_MS;
}

enum status session_check_fresh(const struct session *session, int64_t now_ms, struct error *error)
{
    if (session_is_fresh(session, now_ms)) {
        return STATUS_OK;
    }
    return fail(error, STATUS_FORBIDDEN,
                "this takes a sign-in within the last %s, and not by API token; sign in again",
                clock_format_span(SESSION_FRESH_MS).text);
}
