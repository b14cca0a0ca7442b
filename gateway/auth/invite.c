#include "gateway/auth/invite.h"

#include "approvals/queue/admin.h"
#include "approvals/store/marks.h"
#include "gateway/auth/oidc_users.h"

enum status invite_make(struct transaction *transaction, const struct sign_in_settings *settings,
                        struct invite *invite, struct error *error)
{
    const struct principal *person = NULL;
    TRY(admin_find_principal(transaction->snapshot, PRINCIPAL_USER, invite->name, &person, error));
    TRY(sign_in_check_offered(settings, SIGN_IN_INVITE, error));
    if (principal_standing(person)->disabled) {
        return fail(error, STATUS_CONFLICT, "%s is disabled; enable them first", person->name);
    }
    if (oidc_users_include(person)) {
        return fail(error, STATUS_CONFLICT, "%s signs in by single sign-on", person->name);
    }
    TRY(ticket_secret_make(&invite->code, error));
    bool is_handed = strcmp(invite->actor, ACTOR_OPERATOR) != 0;
    struct store_ticket ticket = {
        .hash = hash_of(slice_of(invite->code.text)),
        .person = person->id,
        .issued_record = is_handed ? transaction->head.size : 0,
    };
    TRY(ticket_issue(transaction, TICKET_INVITE, settings->invite_ms, &ticket, error));
    TRY(store_mark_write(transaction->store, store_mark_of(MARK_INVITED, person->id.text).text,
                         transaction->head.size, error));
    invite->expires_ms = ticket.expires_ms;
    AUTO_ENTRY struct audit_entry entry = {
        json_pack("{ss ss}", "subject", person->id.text, "expires_at",
                  clock_format(ticket.expires_ms).text),
        json_object(),
    };
    return transaction_append(transaction, RECORD_USER_INVITED, invite->actor, &entry, error);
}

void invite_append_link(struct buffer *out, const char *gateway_url, const struct invite *invite)
{
    buffer_printf(out, "%s/sign-in#invite=%s", gateway_url, invite->code.text);
}

enum status invite_redeem(struct transaction *transaction, struct slice code,
                          struct sign_in *sign_in, struct error *error)
{
    struct hash hash = hash_of(code);
    struct store_ticket ticket = {0};
    enum status status = ticket_spend(transaction, TICKET_INVITE, &hash, &ticket, error);
    sign_in->person = ticket.person;
    if (status == STATUS_NOT_FOUND) {
        return fail(error, STATUS_UNAUTHENTICATED,
                    "this invite link has been used or has expired; ask for a new one");
    }
    sign_in->credential_record = ticket.record;
    sign_in->issued_record = ticket.issued_record;
    return status;
}
